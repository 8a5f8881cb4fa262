#include "core/runtime/log.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include <miopen/config.h>

#include "core/error.hpp"
#include "core/runtime/environment.hpp"

namespace tandem {
namespace {

struct Settings {
    int level = static_cast<int>(LogLevel::warning);
    bool calls = false;
    bool commands = false;
    bool thread_ids = false;
    bool elapsed_time = false;
};

void write_line(std::string line) {
    std::ranges::replace(line, '\n', ' ');
    line += '\n';
    static_cast<void>(std::fputs(line.c_str(), stderr));
}

/// A mistake here cannot fail the call, which would have to log its failure.
template <class Value>
Value read_or_ignore(std::optional<Value> (*read)(const char*), const char* name) {
    try {
        return read(name).value_or(Value{});
    } catch (const Error& error) {
        write_line(fmt::format("MIOpen Error: {}", error.what()));
        return {};
    }
}

Settings read_settings() {
    Settings settings;
    const std::int64_t level = read_or_ignore(environment::integer, "MIOPEN_LOG_LEVEL");
    constexpr auto highest = static_cast<std::int64_t>(LogLevel::trace);
    if (level != 0) settings.level = static_cast<int>(std::min(level, highest));
    settings.calls = read_or_ignore(environment::flag, "MIOPEN_ENABLE_LOGGING");
    settings.commands = read_or_ignore(environment::flag, "MIOPEN_ENABLE_LOGGING_CMD");
    settings.thread_ids = read_or_ignore(environment::flag, "MIOPEN_ENABLE_LOGGING_MPMT");
    settings.elapsed_time = read_or_ignore(environment::flag, "MIOPEN_ENABLE_LOGGING_ELAPSED_TIME");
    return settings;
}

const Settings& settings() {
    static const Settings read = read_settings();
    return read;
}

bool is_quiet() {
    return environment::debug_flag(miopenDebugLoggingQuiet);
}

double milliseconds_since_last_line() {
    using Clock = std::chrono::steady_clock;
    static std::atomic<Clock::time_point> latest = Clock::now();
    const Clock::time_point now = Clock::now();
    return std::chrono::duration<double, std::milli>(now - latest.exchange(now)).count();
}

std::string_view prefix_of(LogLevel level) {
    if (level == LogLevel::error) return "MIOpen Error";
    if (level == LogLevel::warning) return "MIOpen Warning";
    return MIOPEN_BACKEND_HIP ? "MIOpen(HIP)" : "MIOpen(OpenCL)";
}

}  // namespace

bool logs(LogLevel level) {
    return static_cast<int>(level) <= settings().level && (level == LogLevel::error || !is_quiet());
}

bool logs_calls() {
    return settings().calls && !is_quiet();
}

bool logs_commands() {
    return settings().commands && !is_quiet();
}

void write_log(LogLevel level, std::string_view message) {
    std::string line = fmt::format("{}: ", prefix_of(level));
    if (settings().thread_ids) line += fmt::format("[{}] ", gettid());
    if (settings().elapsed_time)
        line += fmt::format("[{:.3f} ms] ", milliseconds_since_last_line());
    write_line(line.append(message));
}

}  // namespace tandem
