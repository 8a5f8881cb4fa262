/** @file
 * Loops that use every core, so that plain reference code can check real networks. The callbacks
 * run at the same time, and must not throw. */
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "reference/description.hpp"

namespace tandem::reference {

/** Calls `task(index)` for each index below `count`. */
void for_each_task(std::size_t count, const std::function<void(std::size_t)>& task);

/** Splits the indices below `count` into ranges worth a task, and calls `visit(begin, end)`. */
void for_each_range(std::size_t count, const std::function<void(std::size_t, std::size_t)>& visit);

/** Calls `visit(index)`, which is cheap, for each index below `count`. */
template <class Visit>
void for_each_index(std::size_t count, Visit visit) {
    for_each_range(count, [&](std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index) visit(index);
    });
}

/** The position in the buffer, in elements, of the element with a row-major `index`. */
std::size_t offset_of(const Description& description, std::size_t index);

/** Calls `visit(index, offset)` for each element. */
template <class Visit>
void for_each_element(const Description& description, Visit visit) {
    const bool vectorised = description.vector_length > 1;
    const std::size_t row = vectorised ? 1 : description.lengths.back();
    const std::size_t step = description.strides.back();
    for_each_range(description.element_count(), [&](std::size_t index, std::size_t end) {
        while (index < end) {
            const std::size_t row_end = std::min(end, (index / row + 1) * row);
            for (std::size_t offset = offset_of(description, index); index < row_end; ++index) {
                visit(index, offset);
                offset += step;
            }
        }
    });
}

/** Describes values in row-major order as if repeated along their axes of length 1, to `whole`. */
Description broadcast(const Lengths& lengths, const Lengths& whole);

}  // namespace tandem::reference
