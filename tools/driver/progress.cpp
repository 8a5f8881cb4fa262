#include "driver/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <string>

#include <fmt/core.h>

namespace tandem::driver {
namespace {

constexpr double log_interval_milliseconds = 10'000;
constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress(std::size_t total) : total_(total), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Progress::show(std::string_view activity, std::string_view item) {
    const std::string text = fmt::format("[{}/{}] {} {}", done_ + 1, total_, activity, item);
    if (on_terminal_) {
        fmt::print(stderr, "{}{}", erase_line, text);
    } else if (quiet_.milliseconds() > log_interval_milliseconds) {
        fmt::print(stderr, "{}\n", text);
        quiet_ = {};
    }
}

void Progress::finish_item() {
    if (on_terminal_) fmt::print(stderr, "{}", erase_line);
    ++done_;
}

}  // namespace tandem::driver
