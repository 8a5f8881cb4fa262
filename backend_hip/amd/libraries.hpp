// ROCm's libraries, found at run time so that one plug-in serves every release.
//
// Streams and pointers mean something only to the runtime that made them, so a runtime that the
// program has loaded is always used, whatever its file is called: a PyTorch wheel has a copy of its
// own. hipRTC and comgr are then those that belong to that runtime.
#pragma once

#include <string>

namespace tandem::hip {

/// A shared library, which stays loaded.
struct Library {
    std::string path;
    void* handle = nullptr;

    /// Null if there is no such symbol.
    [[nodiscard]] void* find(const char* symbol) const;
    [[nodiscard]] void* require(const char* symbol) const;
};

/// Whether the program brought a runtime, rather than leave it to be looked for. Loads nothing.
bool program_has_runtime();

/// Each of these fails with what to install.
const Library& runtime_library();
const Library& hiprtc_library();

/// The compiler under hipRTC. Null if it cannot be found.
const Library* comgr_library();

}  // namespace tandem::hip
