/** @file
 * The `dropout` commands. */
#include "reference/dropout.hpp"

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

class DropoutOperation final : public PlainOperation {
public:
    DropoutOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Dropout"),
          probability_(static_cast<float>(pass.real("dropout"))),
          dropout_(handle, probability_, seed_of(pass), pass.integer("state_evo") != 0,
                   pass.integer("use_mask") != 0) {
        const Operand& source = input("input", listed_tensor(pass, "input_dim"));
        const Operand& result = output("output", source.description);
        const Operand& mask =
            output("mask", reference::packed(miopenInt8, source.description.lengths));
        const auto expected_mask = [&] {
            return reference::dropout_mask(mask.description.lengths, probability_,
                                           seed_of(command()),
                                           command().integer("state_evo") != 0 ? 1 : 0);
        };
        if (is_backward(pass) || pass.integer("use_mask") != 0)
            mask.buffer().write(to_bytes(expected_mask()));
        mask_ = mask.buffer();
        launch_ = [&] { dropout_.forward(source, result, &mask_); };
        if (is_backward(pass)) launch_ = [&] { dropout_.backward(source, result, mask_); };
        verify_ = [&, expected_mask] {
            const reference::HostTensor kept = expected_mask();
            return std::vector{compared(result, drop_out(source.initial(), kept, probability_)),
                               compared(mask, exactly(kept), "Mask")};
        };
    }

private:
    float probability_;
    client::Dropout dropout_;
    Buffer mask_;
};

Summary summarize(const Command& pass) {
    const reference::Description data = listed_tensor(pass, "input_dim");
    Summary summary = summary_of(pass, data, 2);
    summary.bytes += static_cast<double>(data.element_count());
    return summary;
}

}  // namespace

const Family& dropout_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("dropout")},
        .help = "Dropout",
        .flags = Flags{{"input_dim", "d", "4", Text{}, "the lengths"},
                       {"dropout", "p", "0.5", Real{}, "the probability of a zero"},
                       {"use_mask", "e", "0", boolean, "read the mask, and do not draw it"},
                       {"state_evo", "", "0", boolean, "advance the generator before each draw"},
                       direction_flag(),
                       {"gen_file", "f", "0", Refused{"the generator needs no tables"}, "",
                        Role::method},
                       dump_flag()} +
                 seed_flags("l", "m") + overriding_flags() + common_flags("1"),
        .passes = forward_and_backward,
        .summarize = summarize,
        .prepare = prepare<DropoutOperation>,
    };
    return family;
}

}  // namespace tandem::driver
