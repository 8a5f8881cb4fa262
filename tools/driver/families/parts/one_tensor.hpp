/** @file
 * What the commands share whose data is one shape, given by `-n -c -D -H -W` and `--layout`. */
#pragma once

#include "driver/family.hpp"
#include "driver/operation.hpp"

namespace tandem::driver {

Flags tensor_flags(std::string_view default_batch);

/** A tensor of that shape and the command's type, in the layout that a flag names. */
reference::Description tensor_of(const Command& command, std::string_view layout_flag = "layout");

void apply_layout(Command& command, const Choices& choices);

/** @param tensors how many of that size the pass must read or write. */
Summary summarize_tensor(const Command& pass, std::string_view direction, double tensors);

/** Prints the `Min` and `Avg` lines. MIOpenDriver does not always word the two alike. */
void print_least_and_average(const Command& command, const Times& times, std::string_view in_least,
                             std::string_view in_average);

/** Prints the `stats:` lines of a pass that writes one tensor, and reads the rest of its bytes. */
void print_traffic(const Command& pass, const Times& times, std::string_view name);

}  // namespace tandem::driver
