/** @file
 * The flags that several families declare alike, and the values that they stand for. */
#pragma once

#include "driver/command.hpp"
#include "reference/description.hpp"

namespace tandem::driver {

/** The family's name for fp32, and with the suffixes `fp16` and `bfp16`. */
#define TANDEM_FLOAT_VARIANTS(name)                   \
    {name, miopenFloat}, {name "fp16", miopenHalf}, { \
        name "bfp16", miopenBFloat16                  \
    }

/** `forw`: 1 is forward, 2 backward and 0 both. An operator without a gradient takes only 1. */
Flag direction_flag(bool has_gradient = true);

/** `dump_output`. */
Flag dump_flag(std::string_view letter = "o");

/** `pack_weights`, which Operation::weights obeys. */
Flag pack_flag();

/** `batchsize`, `in_channels`, `in_h`, `in_w` and `layout`. */
Flags image_flags();

/** `batchsize` and `layout`, for a family whose lengths are one flag. */
Flags overriding_flags(std::string_view batch_letter = "");

/** `alpha` and `beta`. */
Flags blend_flags();

/** `seed_low` and `seed_high`, with these letters. */
Flags seed_flags(std::string_view low, std::string_view high);
std::uint64_t seed_of(const Command& command);

/** Returns the flags whose names end in `_d` to their defaults if there is no depth, for which
 * MIOpen's own models give them 0. Otherwise only a pad may be 0. */
void settle_depth(Command& command, bool has_depth);

/** The tensor of image_flags(). */
reference::Description image_of(const Command& command);

/** The numbers of a list such as "8x3x224" or "8,3,224", none of which may be below `least`. */
reference::Lengths numbers_in(std::string_view list, std::string_view flag, std::int64_t least = 1);

/** The tensor whose lengths a flag lists, after overriding_flags(). */
reference::Description listed_tensor(const Command& command, std::string_view flag);

/** A packed tensor of other lengths, in the same layout and type. */
reference::Description resized(const reference::Description& model,
                               const reference::Lengths& lengths);

/** The place of a flag's word among its choices. */
int position_of(const Command& command, std::string_view flag);

}  // namespace tandem::driver
