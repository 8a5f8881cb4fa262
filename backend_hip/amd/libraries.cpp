#include "backend_hip/amd/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>
#include <optional>
#include <sstream>
#include <vector>

#include "backend_hip/amd/release.hpp"
#include "core/error.hpp"

namespace tandem::hip {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr std::string_view runtime_stem = "libamdhip64";

/// The process's libraries whose names start with the stem, in the order of their loading.
Paths loaded(std::string_view stem) {
    Paths paths;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
            static_cast<Paths*>(list)->emplace_back(library->dlpi_name);
            return 0;
        },
        &paths);
    std::erase_if(
        paths, [&](const fs::path& path) { return !path.filename().native().starts_with(stem); });
    return paths;
}

/// The library's files in a folder: those of the given major versions, then one without a version.
Paths files_in(const fs::path& folder, std::string_view stem, std::initializer_list<int> majors) {
    Paths paths;
    for (const int major : majors) paths.push_back(folder / fmt::format("{}.so.{}", stem, major));
    paths.push_back(folder / fmt::format("{}.so", stem));
    std::error_code unreadable;
    std::erase_if(paths, [&](const fs::path& path) { return !fs::exists(path, unreadable); });
    return paths;
}

/// The first library that loads and has the symbol. Adds the loader's complaints to `causes`.
std::optional<Library> first_with(const char* symbol, const Paths& paths, std::string& causes) {
    for (const fs::path& path : paths) {
        void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        link_map* file = nullptr;
        if (handle != nullptr && dlsym(handle, symbol) != nullptr &&
            dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&file)) == 0) {
            return Library{file->l_name, handle};
        }
        causes += fmt::format("{}{}", causes.empty() ? "" : "; ", dlerror());
    }
    return std::nullopt;
}

/// The folders that the user names come before the loader's own, whichever has the later release.
Paths installed_runtimes() {
    Paths folders;
    const char* const search_path = secure_getenv("LD_LIBRARY_PATH");
    std::istringstream names(search_path != nullptr ? search_path : "");
    for (std::string name; std::getline(names, name, ':');) {
        if (!name.empty()) folders.emplace_back(name);
    }
    const char* const chosen_root = secure_getenv("ROCM_PATH");
    for (const char* root : {chosen_root, "/opt/rocm"}) {
        if (root == nullptr || *root == '\0') continue;
        folders.insert(folders.end(), {fs::path(root) / "lib", fs::path(root) / "lib64"});
    }
    for (const fs::path& folder : folders) {
        if (Paths files = files_in(folder, runtime_stem, {7, 6, 5}); !files.empty()) return files;
    }
    return {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"};
}

struct Runtime {
    Library library;
    bool is_programs;
};

Runtime find_runtime() {
    const Paths programs = loaded(runtime_stem);
    std::string causes;
    const std::optional<Library> library = first_with(
        "hipRuntimeGetVersion", programs.empty() ? installed_runtimes() : programs, causes);
    if (!library) {
        fail(miopenStatusNotInitialized,
             "its runtime is missing ({}); install ROCm 5 or later, or set ROCM_PATH to its folder",
             causes);
    }
    return {*library, !programs.empty()};
}

// Nothing here is destroyed, because handles may still be in use while the process exits.
const Runtime& runtime() {
    static const Runtime& found = *new Runtime(find_runtime());
    return found;
}

/// Where another part of the runtime's release may be, the surest place first. A process may hold
/// the same part of a second ROCm, which an OpenCL driver loaded.
Paths companions(std::string_view stem, std::initializer_list<int> majors) {
    const fs::path folder = fs::path(runtime_library().path).parent_path();
    Paths paths = files_in(folder, stem, majors);
    for (const fs::path& path : loaded(stem)) {
        std::error_code unreadable;
        const bool is_beside = fs::equivalent(path.parent_path(), folder, unreadable);
        paths.insert(is_beside ? paths.begin() : paths.end(), path);
    }
    // Until ROCm 7 the runtime holds hipRTC's calls too, and it may link comgr.
    paths.emplace_back(runtime_library().path);
    return paths;
}

Library find_hiprtc() {
    const int major = Release::of_runtime().major;
    Paths paths = companions("libhiprtc", {major});
    paths.emplace_back(fmt::format("libhiprtc.so.{}", major));
    std::string causes;
    if (const auto library = first_with("hiprtcCompileProgram", paths, causes)) return *library;
    fail(miopenStatusNotInitialized,
         "its kernel compiler is missing ({}); install libhiprtc.so.{} beside {}", causes, major,
         runtime_library().path);
}

}  // namespace

void* Library::find(const char* symbol) const {
    return dlsym(handle, symbol);
}

void* Library::require(const char* symbol) const {
    void* const address = find(symbol);
    if (address == nullptr) {
        fail(miopenStatusNotInitialized, "{} has no {}; install ROCm 5 or later", path, symbol);
    }
    return address;
}

bool program_has_runtime() {
    return !loaded(runtime_stem).empty() && runtime().is_programs;
}

const Library& runtime_library() {
    return runtime().library;
}

const Library& hiprtc_library() {
    static const Library& found = *new Library(find_hiprtc());
    return found;
}

const Library* comgr_library() {
    static const Library* const found = [] {
        std::string causes;
        const std::optional<Library> library =
            first_with("amd_comgr_get_isa_count", companions("libamd_comgr", {3, 2}), causes);
        return library ? new Library(*library) : nullptr;
    }();
    return found;
}

}  // namespace tandem::hip
