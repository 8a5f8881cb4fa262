#include "core/runtime/store.hpp"
#include <algorithm>
#include <atomic>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <vector>
#include "core/error.hpp"
#include "core/runtime/devices.hpp"
#include "core/runtime/environment.hpp"
#include "core/runtime/log.hpp"

namespace tandem {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t key_digits = 16;
constexpr std::string_view partial_extension = ".partial";

/// The project's own folder within the one that a variable names, or else within `fallback`.
fs::path folder_from(const char* variable, const fs::path& fallback) {
    const fs::path given = environment::text(variable);
    const fs::path& parent = given.empty() ? fallback : given;
    return parent.empty() ? parent : parent / "tandem";
}

fs::path in_home(std::string_view path) {
    const fs::path home = environment::text("HOME");
    return home.empty() ? home : home / path;
}

/// A small file still takes a block of the disk.
std::uintmax_t space_taken(std::uintmax_t bytes) {
    return std::max<std::uintmax_t>(bytes, 4096);
}

struct File {
    fs::path path;
    fs::file_time_type used;
    std::uintmax_t bytes;
    bool is_partial;
};

/// Only the files that a store writes, since the folder may hold others.
std::vector<File> list_files(const fs::path& folder, std::string_view extension) {
    std::vector<File> files;
    if (folder.empty() || !fs::exists(folder)) return files;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        const bool is_partial = name.ends_with(partial_extension);
        if (name.find_first_not_of("0123456789abcdef") != key_digits) continue;
        if (!is_partial && name.substr(key_digits) != extension) continue;
        // Another process may have removed it since it was listed.
        std::error_code error;
        const std::uintmax_t bytes = entry.file_size(error);
        if (!error)
            files.push_back({entry.path(), entry.last_write_time(error), bytes, is_partial});
    }
    return files;
}

void replace_file(const fs::path& path, std::string_view contents) {
    // A process id would not do: hosts and containers that share a disk repeat them.
    std::random_device random;
    const fs::path partial =
        fmt::format("{}.{:08x}{:08x}{}", path.string(), random(), random(), partial_extension);
    std::ofstream file(partial, std::ios::binary);
    file << contents;
    file.close();
    std::error_code error;
    if (file.fail()) {
        error.assign(errno != 0 ? errno : EIO, std::generic_category());
    } else {
        fs::rename(partial, path, error);
    }
    if (!error) return;
    std::error_code ignored;
    fs::remove(partial, ignored);
    throw fs::filesystem_error("cannot write", path, error);
}

void warn_once(const fs::path& folder, const std::system_error& error) {
    static std::atomic<bool> has_warned = false;
    log(has_warned.exchange(true) ? LogLevel::detail : LogLevel::warning,
        "cannot write to {} ({}), so the next process will repeat some of this one's work",
        folder.string(), error.code().message());
}

/// Listing a folder is slow, so it is done at a process's first write and then only now and again.
bool is_time_to_list(const fs::path& store, std::uintmax_t written, std::uintmax_t interval) {
    static std::mutex mutex;
    static std::map<fs::path, std::uintmax_t> written_since_listing;
    const std::scoped_lock lock(mutex);
    std::uintmax_t& total = written_since_listing.try_emplace(store, interval).first->second;
    total += written;
    if (total <= interval) return false;
    total = 0;
    return true;
}

std::string header_of(const SealedEntry& entry, std::string_view payload) {
    return fmt::format("{} {:016x} {} {:016x}\n", entry.format, entry.key, payload.size(),
                       digest(payload));
}

}  // namespace

std::uint64_t digest(std::string_view bytes) {
    std::uint64_t state = 0xcbf29ce484222325;
    for (const char byte : bytes)
        state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return state;
}

Store Store::kernels() {
    constexpr int64_t most_mebibytes = int64_t{1} << 40;
    const int64_t mebibytes =
        std::min(environment::integer("TANDEM_CACHE_LIMIT_MB").value_or(1024), most_mebibytes);
    Store store = kept_kernels();
    store.limits_.total_bytes = static_cast<std::uintmax_t>(mebibytes) << 20U;
    if (environment::flag("MIOPEN_DISABLE_CACHE") == true || mebibytes == 0) store.folder_.clear();
    return store;
}

Store Store::kept_kernels() {
    return {folder_from("MIOPEN_CUSTOM_CACHE_DIR", in_home(".cache/miopen")),
            ".kernel",
            {max_kernel_bytes, 0}};
}

Store Store::records() {
    return {folder_from("MIOPEN_USER_DB_PATH", in_home(".config/miopen")),
            ".json",
            {max_record_bytes, std::uintmax_t{128} << 20U}};
}

Store Store::system_records() {
    return {folder_from("MIOPEN_SYSTEM_DB_PATH", fs::path(library_folder()) / "../share/miopen/db"),
            ".json",
            {max_record_bytes, 0}};
}

Store Store::verdicts() const {
    return {folder_, ".verdict", {max_record_bytes, limits_.total_bytes / 16}};
}

std::optional<std::string> Store::read(std::uint64_t key) const {
    if (folder_.empty()) return std::nullopt;
    const fs::path path = path_of(key);
    // Only a regular file has a size, so this never waits on a pipe.
    std::error_code error;
    const std::uintmax_t bytes = fs::file_size(path, error);
    if (error || bytes > limits_.entry_bytes) return std::nullopt;

    // If the entry is replaced meanwhile, this reads a part of it at worst, which counts as damage.
    std::string contents(bytes, '\0');
    if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) {
        return std::nullopt;
    }
    if (limits_.total_bytes > 0) fs::last_write_time(path, fs::file_time_type::clock::now(), error);
    return contents;
}

void Store::write(std::uint64_t key, std::string_view contents) const {
    if (folder_.empty() || contents.size() > limits_.entry_bytes) return;
    try {
        fs::create_directories(folder_);
        replace_file(path_of(key), contents);
        make_room(contents.size());
    } catch (const std::system_error& error) {
        warn_once(folder_, error);
    }
}

void Store::remove(std::uint64_t key) const {
    try {
        if (!folder_.empty()) fs::remove(path_of(key));
    } catch (const std::system_error& error) {
        warn_once(folder_, error);
    }
}

Store::Usage Store::usage() const {
    Usage usage;
    for (const File& file : list_files(folder_, extension_)) {
        usage.entries += file.is_partial ? 0 : 1;
        usage.bytes += file.bytes;
    }
    return usage;
}

void Store::clear() const {
    for (const File& file : list_files(folder_, extension_)) fs::remove(file.path);
}

fs::path Store::path_of(std::uint64_t key) const {
    return folder_ / fmt::format("{:0{}x}{}", key, key_digits, extension_);
}

/// Leaves free as much as this process may write before it looks again.
void Store::make_room(std::size_t written_bytes) const {
    const std::uintmax_t margin = limits_.total_bytes / 8;
    if (!is_time_to_list(folder_ / extension_, space_taken(written_bytes), margin)) return;

    std::vector<File> files = list_files(folder_, extension_);
    std::ranges::sort(files, std::greater{}, &File::used);
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
    std::uintmax_t total = 0;
    for (const File& file : files) {
        total += space_taken(file.bytes);
        const bool is_abandoned = file.is_partial && file.used < long_ago;
        if (is_abandoned || total > limits_.total_bytes - margin) fs::remove(file.path);
    }
}

std::optional<std::string> SealedEntry::read(const Store& store) const {
    const std::optional<std::string> contents = store.read(key);
    if (!contents) return std::nullopt;
    if (const auto payload = decode(*contents)) return std::string(*payload);
    log(LogLevel::info, "the cache's entry {:016x} is damaged, and will be made again", key);
    return std::nullopt;
}

void SealedEntry::write(const Store& store, std::string_view payload) const {
    store.write(key, encode(payload));
}

std::string SealedEntry::encode(std::string_view payload) const {
    return header_of(*this, payload).append(payload);
}

// The header is compared with the one that the payload should have, so no number in it is trusted.
std::optional<std::string_view> SealedEntry::decode(std::string_view contents) const {
    if (contents.size() > Store::max_kernel_bytes) return std::nullopt;
    const std::size_t line_end = contents.find('\n');
    if (line_end == std::string_view::npos) return std::nullopt;
    const std::string_view payload = contents.substr(line_end + 1);
    if (!contents.starts_with(header_of(*this, payload))) return std::nullopt;
    return payload;
}

}  // namespace tandem
