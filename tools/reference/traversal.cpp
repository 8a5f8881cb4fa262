#include "reference/traversal.hpp"

#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace tandem::reference {

void for_each_task(std::size_t count, const std::function<void(std::size_t)>& task) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        for (std::size_t index = next++; index < count; index = next++) task(index);
    };
    static const std::size_t cores = std::thread::hardware_concurrency();
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min(cores, count)) threads.emplace_back(work);
    work();
}

void for_each_range(std::size_t count, const std::function<void(std::size_t, std::size_t)>& visit) {
    constexpr std::size_t range = 1 << 17;
    for_each_task((count + range - 1) / range, [&](std::size_t task) {
        visit(task * range, std::min(count, (task + 1) * range));
    });
}

std::size_t offset_of(const Description& description, std::size_t index) {
    std::size_t offset = 0;
    for (std::size_t axis = description.lengths.size(); axis-- > 0;) {
        std::size_t position = index % description.lengths[axis];
        index /= description.lengths[axis];
        if (axis == 1) {
            offset += position % description.vector_length;
            position /= description.vector_length;
        }
        offset += position * description.strides[axis];
    }
    return offset;
}

Description broadcast(const Lengths& lengths, const Lengths& whole) {
    const auto fits = [](std::int64_t part, std::int64_t all) { return part == 1 || part == all; };
    if (!std::ranges::equal(lengths, whole, fits)) {
        throw std::invalid_argument(join(lengths) + " does not broadcast to " + join(whole));
    }
    Description view = packed(miopenDouble, lengths);
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        if (lengths[axis] == 1) view.strides[axis] = 0;
    }
    view.lengths = whole;
    return view;
}

}  // namespace tandem::reference
