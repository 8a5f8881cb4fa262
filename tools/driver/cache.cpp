#include "driver/cache.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "driver/library.hpp"
#include "driver/printable.hpp"

namespace tandem::driver {
namespace {

constexpr std::array<std::pair<std::string_view, tandemCache_t>, 2> caches{
    {{"kernels", tandemCacheKernels}, {"records", tandemCacheRecords}}};

}  // namespace

void show_caches() {
    fmt::print("{:8} {:>7} {:>12}  {}\n", "cache", "entries", "size", "folder");
    for (const auto& [name, cache] : caches) {
        const char* folder = nullptr;
        std::size_t entries = 0;
        std::size_t bytes = 0;
        client::check(tandemGetCacheUsage(cache, &folder, &entries, &bytes));
        fmt::print("{:8} {:7} {:8.1f} MiB  {}\n", name, entries,
                   static_cast<double>(bytes) / (1 << 20),
                   *folder == '\0' ? "none" : printable(folder));
    }
}

void clear_caches(std::string_view which) {
    for (const auto& [name, cache] : caches) {
        if (which == name || which == "all") client::check(tandemClearCache(cache));
    }
}

void require_writable_records() {
    constexpr std::string_view advice = "set MIOPEN_USER_DB_PATH to a folder that you can write";
    const char* folder = nullptr;
    client::check(tandemGetCacheUsage(tandemCacheRecords, &folder, nullptr, nullptr));
    if (*folder == '\0') {
        throw std::runtime_error(fmt::format("there is no folder for tuning records; {}", advice));
    }
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (!error && access(folder, W_OK) != 0) error.assign(errno, std::generic_category());
    if (error) {
        throw std::runtime_error(fmt::format("cannot keep tuning records in {}: {}; {}", folder,
                                             error.message(), advice));
    }
}

}  // namespace tandem::driver
