/** @file
 * Signs of life on stderr during a long run, which leave stdout to the results. */
#pragma once

#include <cstddef>
#include <string_view>

#include "driver/stopwatch.hpp"

namespace tandem::driver {

/** On a terminal it rewrites one line. In a log it adds a line every few seconds at most. */
class Progress {
public:
    explicit Progress(std::size_t total);

    /** Says what is being done to the current item. */
    void show(std::string_view activity, std::string_view item);

    /** Clears the line, so that a result can be printed, and counts the item. */
    void finish_item();

private:
    std::size_t total_;
    std::size_t done_ = 0;
    bool on_terminal_;
    Stopwatch quiet_;
};

}  // namespace tandem::driver
