#include "driver/check/anonymous.hpp"

#include <unistd.h>

#include <algorithm>
#include <regex>
#include <span>
#include <string_view>

namespace tandem::driver::check {

std::string without_paths(std::string text) {
    // A path would seem to end at a space, so those in the environment's folders are joined first.
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        const std::string_view folder = variable.substr(variable.find('=') + 1);
        if (!folder.starts_with('/')) continue;
        for (std::size_t at = 0; (at = text.find(folder, at)) != std::string::npos;
             at += folder.size()) {
            std::ranges::replace(std::span(text).subspan(at, folder.size()), ' ', '_');
        }
    }
    static const std::regex path(R"((^|[^\w./]|-[A-Za-z])~?/(?!dev/)[^\s"'`)\]>:,]+)");
    return std::regex_replace(text, path, "$1PATH");
}

}  // namespace tandem::driver::check
