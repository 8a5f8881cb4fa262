/** @file
 * What the families share whose operator has one forward and one backward pass, and no solver for
 * the user to choose. */
#pragma once

#include <functional>

#include "driver/families/parts/flags.hpp"
#include "driver/family.hpp"
#include "driver/operation.hpp"

namespace tandem::driver {

/** An operation whose constructor makes its buffers, and then says what to call and to compare. */
class PlainOperation : public Operation {
public:
    /** `operator_name` is the word of MIOpenDriver's lines, such as "Pooling". */
    PlainOperation(const Handle& handle, const Command& pass, std::string_view operator_name);

    void launch() override {
        launch_();
        record_call();
    }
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

    std::function<void()> launch_;
    std::function<std::vector<Check>()> verify_;

private:
    std::string title_;
};

bool is_backward(const Command& pass);

/** The flag for a forward pass that can keep something for its gradient. */
Flag do_backward_flag();

/** The argument of that name. The forward pass that prepares a gradient always keeps it. */
bool does_backward(const Command& pass);

/** A family's `passes`. */
std::vector<Command> forward_and_backward(Command command, const Choices& choices);

/** For a pass that moves `times` the bytes of `data`. */
Summary summary_of(const Command& pass, const reference::Description& data, double times,
                   std::string_view detail = {});

}  // namespace tandem::driver
