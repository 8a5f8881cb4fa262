// Kernel sources are real files, embedded at build time (tools/cmake/Embed.cmake).
#pragma once

#include <span>
#include <string_view>

namespace tandem {

struct EmbeddedFile {
    std::string_view path;  ///< From the project's root.
    std::string_view text;
};

/// The files embedded in this library or plug-in.
std::span<const EmbeddedFile> embedded_files();

}  // namespace tandem
