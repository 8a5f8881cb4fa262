/** @file
 * Launches captured once and replayed, which takes the host out of a measurement. Only HIP's
 * streams can be captured. */
#pragma once

#include <functional>
#include <memory>

#include "driver/library.hpp"

namespace tandem::driver {

class Graph {
public:
    static bool is_possible_on(const Handle& handle);

    /** Captures what `launch` queues on the handle. Its kernels must have run before. */
    Graph(const Handle& handle, const std::function<void()>& launch);

    /** Queues the captured work. */
    void replay() const;

private:
    void* stream_;
    std::shared_ptr<void> executable_;
};

}  // namespace tandem::driver
