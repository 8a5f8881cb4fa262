#include "core/runtime/log.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

namespace tandem {
namespace {

void write_line(std::string_view prefix, std::string_view message) {
    std::string line = std::string(prefix).append(message);
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace

void log_error(std::string_view message) {
    write_line("MIOpen Error: ", message);
}

void log_warning(std::string_view message) {
    write_line("MIOpen Warning: ", message);
}

}  // namespace tandem
