// A problem's tuning record on disk, and how it bears on the problem's shortlist.
#pragma once

#include "core/solver/shortlist.hpp"
#include "core/solver/tuning/record.hpp"

namespace tandem {

class Store;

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
