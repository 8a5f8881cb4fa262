/** @file
 * Another run of this program, whose output is read line by line. */
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace tandem::driver::check {

class Child {
public:
    /** Its stdout and stderr come through one pipe, and so stay in order. */
    explicit Child(std::vector<std::string> arguments);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    /** Kills it, but does not wait: a process that is stuck in a driver may never end. */
    ~Child();

    /** Nothing at the end of its output, or once the deadline has passed. */
    std::optional<std::string> next_line(std::chrono::steady_clock::time_point deadline);

    /** How it ended, such as "Segmentation fault". Nothing if its output has not ended. */
    std::optional<std::string> ending();

private:
    pid_t process_ = 0;
    int output_ = -1;
    std::string unread_;
    bool has_ended_ = false;
};

}  // namespace tandem::driver::check
