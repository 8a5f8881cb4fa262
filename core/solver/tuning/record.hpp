// What was measured for one problem on one device, and its form in a file. docs/tuning.md gives the
// format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "core/solver/shortlist.hpp"

namespace tandem {

struct Record {
    static constexpr int version = 1;

    struct Result {
        SolverId solver = 0;
        Config config;
        float milliseconds = 0;
        bool is_tuned = false;

        bool operator==(const Result&) const = default;
    };

    std::string device;
    std::string problem;
    std::vector<Result> results;
    std::vector<SolverId> rejected;  ///< Solvers whose output a search found wrong.

    bool operator==(const Record&) const = default;

    [[nodiscard]] std::string to_text() const;

    /// Nothing, if the text is damaged, too long or of another version.
    static std::optional<Record> from_text(std::string_view text);

    /// Whether a later version of the library wrote this text.
    static bool is_newer(std::string_view text);
};

class Store;

/// A problem's record on disk, and how it bears on the problem's shortlist.
class RecordFile {
public:
    RecordFile(const Queue& queue, const Problem& problem);

    /// Gives candidates the configurations and times of the system's record and, over it, the
    /// user's. What this version's solvers no longer offer is ignored.
    void load_into(Shortlist& shortlist) const;

    /// Both leave alone a record that a later version wrote.
    void save(const Shortlist& shortlist) const;
    void remove() const;

private:
    [[nodiscard]] std::optional<Record> read(const Store& store) const;
    [[nodiscard]] bool is_newer(const Store& store) const;

    const DeviceFacts& device_;
    const Problem& problem_;
    Record blank_;
    std::uint64_t key_;
};

}  // namespace tandem
