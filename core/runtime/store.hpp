// A folder of entries, one file each, that any number of processes share without a lock. An entry
// is written under a temporary name and then renamed, so a reader sees all of it or none. Locks on
// network disks fail or hang, and a process that dies with one blocks all others.
//
// Nothing is flushed to the disk, so after a power cut a file may hold anything: readers check.
// Trouble with the folder never fails a call.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace tandem {

/// FNV-1a. It names entries and detects damage; it is no defence against someone who can write to
/// the folder.
std::uint64_t digest(std::string_view bytes);

class Store {
public:
    struct Usage {
        std::size_t entries = 0;
        std::uintmax_t bytes = 0;
    };

    /// Where the environment says at the moment. A store without a folder holds nothing.
    static Store kernels();
    /// The same, even while the cache is switched off, for a user who asks about what it holds.
    static Store kept_kernels();
    static Store records();
    /// Records that an administrator has installed, which are only read.
    static Store system_records();

    static constexpr std::size_t max_kernel_bytes = std::size_t{64} << 20;
    static constexpr std::size_t max_record_bytes = std::size_t{64} << 10;

    /// The self-check's verdicts on a store's kernels, which lie in the same folder.
    [[nodiscard]] Store verdicts() const;

    [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

    /// Nothing, if the entry is missing, unreadable or too large.
    [[nodiscard]] std::optional<std::string> read(std::uint64_t key) const;
    /// Makes room by removing the entries that were read or written longest ago.
    void write(std::uint64_t key, std::string_view contents) const;
    void remove(std::uint64_t key) const;

    /// usage() and clear() serve a user who asked, so they do fail if the folder cannot be used.
    [[nodiscard]] Usage usage() const;
    void clear() const;

private:
    struct Limits {
        std::size_t entry_bytes;
        std::uintmax_t total_bytes;  ///< 0 for a store that is only read.
    };

    Store(std::filesystem::path folder, std::string_view extension, Limits limits)
        : folder_(std::move(folder)), extension_(extension), limits_(limits) {}

    [[nodiscard]] std::filesystem::path path_of(std::uint64_t key) const;
    void make_room(std::size_t written_bytes) const;

    std::filesystem::path folder_;
    std::string_view extension_;
    Limits limits_;
};

/// An entry behind a header line that shows any damage, since a driver may crash on a damaged
/// binary. docs/tuning.md gives the format.
struct SealedEntry {
    static constexpr std::string_view kernel_format = "tandem kernel 1";
    static constexpr std::string_view verdict_format = "tandem verdict 1";

    /// The payload, if it is there and intact.
    [[nodiscard]] std::optional<std::string> read(const Store& store) const;
    void write(const Store& store, std::string_view payload) const;

    /// Between a payload and the contents of its file.
    [[nodiscard]] std::string encode(std::string_view payload) const;
    [[nodiscard]] std::optional<std::string_view> decode(std::string_view contents) const;

    std::string_view format;
    std::uint64_t key;
};

}  // namespace tandem
