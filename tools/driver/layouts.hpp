/** @file
 * Layouts as flags name them. */
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "driver/flag.hpp"
#include "reference/description.hpp"

namespace tandem::driver {

/** The values of a layout flag. Its default is empty, which means channels first. */
Word layout_words();

/** The name at rank 4 or 5 of the layout that keeps its channels where `name` does, so that one
 * `--layout NHWC` serves a workload of both ranks. */
std::string layout_at_rank(std::string_view name, std::size_t rank);

/** A packed tensor of rank 4 or 5, in the layout that a flag names. */
reference::Description laid_out(miopenDataType_t type, const reference::Lengths& lengths,
                                std::string_view name, int vector_length = 1);

/** A tensor of rank 4 or 5. Logs spell a packed one by its strides too, and it gets their layout.
 */
reference::Description strided(miopenDataType_t type, const reference::Lengths& lengths,
                               const reference::Lengths& strides);

/** The name of a layout that `laid_out` gave. */
std::string layout_name(const reference::Description& description);

}  // namespace tandem::driver
