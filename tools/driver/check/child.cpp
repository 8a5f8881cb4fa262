#include "driver/check/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <system_error>
#include <utility>

#include <fmt/core.h>

namespace tandem::driver::check {

Child::Child(std::vector<std::string> arguments) {
    std::string program = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<char*> words{program.data()};
    for (std::string& argument : arguments) words.push_back(argument.data());
    words.push_back(nullptr);

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const int error = posix_spawn(&process_, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
    if (error != 0) {
        close(output_);
        throw std::system_error(error, std::generic_category(), "cannot start a process");
    }
}

Child::~Child() {
    if (process_ != 0) kill(process_, SIGKILL);
    close(output_);
}

std::optional<std::string> Child::next_line(std::chrono::steady_clock::time_point deadline) {
    while (unread_.find('\n') == std::string::npos) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(
            deadline - std::chrono::steady_clock::now());
        if (has_ended_ || left.count() <= 0) return std::nullopt;
        pollfd ready{.fd = output_, .events = POLLIN};
        if (poll(&ready, 1, static_cast<int>(left.count())) <= 0) continue;
        std::array<char, 4096> bytes{};
        const ssize_t count = read(output_, bytes.data(), bytes.size());
        has_ended_ = count <= 0;
        unread_ += has_ended_ ? "\n" : std::string_view(bytes.data(), count);
    }
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return line;
}

std::optional<std::string> Child::ending() {
    if (!has_ended_) return std::nullopt;
    int status = 0;
    waitpid(std::exchange(process_, 0), &status, 0);
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                               : fmt::format("exit status {}", WEXITSTATUS(status));
}

}  // namespace tandem::driver::check
