#include "backend_opencl/pocl.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <boost/compute/command_queue.hpp>
#include <boost/compute/platform.hpp>

#include "core/runtime/stack.hpp"

namespace tandem::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* cache_variable = "POCL_CACHE_DIR";

/// Where PoCL will look.
fs::path cache_folder() {
    if (const char* named = std::getenv(cache_variable)) return named;
    const char* caches = std::getenv("XDG_CACHE_HOME");
    if (caches != nullptr && *caches != '\0') return fs::path(caches) / "pocl/kcache";
    const char* home = std::getenv("HOME");
    return fmt::format("{}/pocl/kcache", home != nullptr ? home + std::string("/.cache") : "/tmp");
}

/// Whether the folder is there or can be made, on a file system that may hold programs.
bool can_hold_programs(const fs::path& wanted) {
    std::error_code error;
    fs::path folder = fs::absolute(wanted, error);
    while (folder.has_relative_path() && !fs::exists(folder, error)) folder = folder.parent_path();
    // Permissions do not say what a file system will refuse.
    std::string trial = folder / "tandem-XXXXXX";
    if (error || mkdtemp(trial.data()) == nullptr) return false;
    rmdir(trial.c_str());
    struct statvfs mount{};
    return statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0;
}

/// The user's processes share one folder, unless someone else could have put programs in it.
std::string private_folder_in(const char* parent) {
    std::string folder = fmt::format("{}/tandem-pocl-{}", parent, geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    struct stat found{};
    const bool is_private = lstat(folder.c_str(), &found) == 0 && found.st_uid == geteuid() &&
                            (found.st_mode & (S_IFMT | ACCESSPERMS)) == (S_IFDIR | S_IRWXU);
    if (is_private) return folder;
    folder += "-XXXXXX";
    return mkdtemp(folder.data()) != nullptr ? folder : "";
}

std::size_t measure_stack(const compute::context& context, const compute::device& device) {
    struct Report {
        std::size_t* bytes;
    };
    std::size_t bytes = 0;
    Report report{&bytes};
    compute::command_queue queue(context, device);
    queue.enqueue_native_kernel(
        [](void* copy) { *static_cast<Report*>(copy)->bytes = free_stack_bytes(); }, &report,
        sizeof(report), 0, nullptr, nullptr);
    queue.finish();
    return bytes;
}

}  // namespace

bool is_pocl(const compute::device& device) {
    return device.platform().name() == "Portable Computing Language";
}

bool provide_pocl_cache() {
    if (can_hold_programs(cache_folder())) return true;
    const char* temporary = std::getenv("TMPDIR");
    for (const char* parent : {temporary, "/tmp", "/var/tmp", "/dev/shm"}) {
        if (parent == nullptr || !can_hold_programs(parent)) continue;
        const std::string folder = private_folder_in(parent);
        if (!folder.empty()) return setenv(cache_variable, folder.c_str(), /*replace=*/1) == 0;
    }
    return false;
}

std::size_t pocl_stack_bytes(const compute::context& context, const compute::device& device) {
    static const std::size_t bytes = measure_stack(context, device);
    return bytes;
}

}  // namespace tandem::opencl
