// Kernel sources are real files, embedded at build time (tools/cmake/Embed.cmake).
#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tandem {

struct EmbeddedFile {
    std::string_view path;  ///< From the project's root.
    std::string_view text;
};

/// The files embedded in this library or plug-in.
std::span<const EmbeddedFile> embedded_files();

inline std::string_view embedded_text(std::string_view path) {
    for (const EmbeddedFile& file : embedded_files()) {
        if (file.path == path) return file.text;
    }
    throw std::logic_error("the kernel file " + std::string(path) + " is not embedded");
}

}  // namespace tandem
