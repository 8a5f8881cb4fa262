/** @file
 * What the families share whose operator has one forward and one backward pass, and no solver for
 * the user to choose. */
#pragma once

#include <functional>

#include "driver/family.hpp"
#include "driver/operation.hpp"

namespace tandem::driver {

/** An operation whose constructor makes its buffers, and then says what to call and to compare. */
class PlainOperation : public Operation {
public:
    /** `operator_name` is the word of MIOpenDriver's lines, such as "Pooling". */
    PlainOperation(const support::Handle& handle, const Command& pass,
                   std::string_view operator_name);

    void launch() override { call(launch_()); }
    std::vector<Check> verify() const override { return verify_(); }
    void print_times(const Times& times) const override;
    void print_verdict(const Check& check) const override;

protected:
    /** `part` tells apart the outputs of a pass that has several. */
    Check compared(const Operand& output, const reference::Expected& expected,
                   std::string_view part = {}) const;

    /** An output that a pass blends into if `beta` is not 0. */
    const Operand& blended_output(std::string_view name, const reference::Description& description);
    reference::Expected blended(reference::Expected result, const Operand& output) const;

    std::function<miopenStatus_t()> launch_;
    std::function<std::vector<Check>()> verify_;

private:
    std::string title_;
};

/** The family's name for fp32, and with the suffixes `fp16` and `bfp16`. */
#define TANDEM_FLOAT_VARIANTS(name)                   \
    {name, miopenFloat}, {name "fp16", miopenHalf}, { \
        name "bfp16", miopenBFloat16                  \
    }

/** `forw`: 1 is forward, 2 backward and 0 both. An operator without a gradient takes only 1. */
Flag direction_flag(bool has_gradient = true);

/** `dump_output`. */
Flag dump_flag(std::string_view letter = "o");

/** `batchsize`, `in_channels`, `in_h`, `in_w` and `layout`. */
Flags image_flags();

/** `batchsize` and `layout`, for a family whose lengths are one flag. */
Flags overriding_flags();

/** `alpha` and `beta`. */
Flags blend_flags();

/** `seed_low` and `seed_high`, with these letters. */
Flags seed_flags(std::string_view low, std::string_view high);
std::uint64_t seed_of(const Command& command);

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

bool is_backward(const Command& pass);

/** A family's `passes`. */
std::vector<Command> forward_and_backward(Command command, const Choices& choices);

/** For a pass that moves `times` the bytes of `data`. */
Summary summary_of(const Command& pass, const reference::Description& data, double times,
                   std::string_view detail = {});

}  // namespace tandem::driver
