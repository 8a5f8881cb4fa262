/** @file
 * The `lrn` and `dropout` commands. */
#include "driver/families/families.hpp"
#include "driver/families/plain.hpp"
#include "reference/dropout.hpp"
#include "support/operators.hpp"

namespace tandem::driver {
namespace {

class LrnOperation final : public PlainOperation {
public:
    LrnOperation(const support::Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "LRN"),
          lrn_{static_cast<miopenLRNMode_t>(position_of(pass, "mode")),
               static_cast<int>(pass.integer("lrnN")), pass.real("alpha"), pass.real("beta"),
               pass.real("lrnK")},
          descriptor_(lrn_),
          x_(input("x", image_of(pass))),
          y_(output("y", x_.description)),
          scales_(output("scales", x_.description)) {
        launch_ = [this] {
            return miopenLRNForward(this->handle(), descriptor_, nullptr, x_.descriptor, x_.data(),
                                    nullptr, y_.descriptor, y_.data(), true, scales_.data());
        };
        verify_ = [this] { return std::vector{compared(y_, lrn_forward(lrn_, x_.initial()).y)}; };
        if (is_backward(pass)) turn_backward();
    }

private:
    void turn_backward() {
        support::check(launch_());
        const Operand& dy = input("dy", x_.description);
        const Operand& dx = output("dx", x_.description);
        launch_ = [&] {
            return miopenLRNBackward(handle(), descriptor_, nullptr, y_.descriptor, y_.data(),
                                     dy.descriptor, dy.data(), x_.descriptor, x_.data(), nullptr,
                                     dx.descriptor, dx.data(), scales_.data());
        };
        verify_ = [&] {
            return std::vector{compared(
                dx, lrn_backward(lrn_, x_.initial(), y_.read(), scales_.read(), dy.initial()))};
        };
    }

    reference::Lrn lrn_;
    support::LrnDescriptor descriptor_;
    const Operand& x_;
    const Operand& y_;
    const Operand& scales_;
};

Summary summarize_lrn(const Command& pass) {
    return summary_of(pass, image_of(pass), is_backward(pass) ? 5 : 3,
                      pass.text("mode") + " " + pass.text("lrnN"));
}

class DropoutOperation final : public PlainOperation {
public:
    DropoutOperation(const support::Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Dropout"),
          probability_(static_cast<float>(pass.real("dropout"))),
          descriptor_(handle, probability_, seed_of(pass), pass.integer("use_mask") != 0) {
        const Operand& source = input("input", listed_tensor(pass, "input_dim"));
        const Operand& result = output("output", source.description);
        const Operand& mask =
            output("mask", reference::packed(miopenInt8, source.description.lengths));
        const auto expected_mask = [&] {
            return reference::dropout_mask(mask.description.lengths, probability_,
                                           seed_of(command()));
        };
        if (is_backward(pass) || pass.integer("use_mask") != 0)
            mask.buffer.write(to_bytes(expected_mask()));
        launch_ = [&, apply = is_backward(pass) ? miopenDropoutBackward : miopenDropoutForward] {
            return apply(this->handle(), descriptor_, source.descriptor, source.descriptor,
                         source.data(), result.descriptor, result.data(), mask.data(),
                         mask.buffer.size());
        };
        verify_ = [&, expected_mask] {
            const reference::HostTensor kept = expected_mask();
            return std::vector{compared(result, drop_out(source.initial(), kept, probability_)),
                               compared(mask, exactly(kept), "Mask")};
        };
    }

private:
    float probability_;
    support::DropoutDescriptor descriptor_;
};

Summary summarize_dropout(const Command& pass) {
    const reference::Description data = listed_tensor(pass, "input_dim");
    Summary summary = summary_of(pass, data, 2);
    summary.bytes += static_cast<double>(data.element_count());
    return summary;
}

}  // namespace

const Family& lrn_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("lrn")},
        .help = "Local response normalisation",
        .flags = image_flags() +
                 Flags{direction_flag(),
                       {"mode", "m", "within", Word{{"within", "cross"}}, "where the window lies"},
                       {"lrnN", "N", "5", positive, "the window's side"},
                       {"alpha", "A", "0.001", Real{}, "the factor of the mean square"},
                       {"beta", "B", "0.75", Real{}, "the exponent"},
                       {"lrnK", "K", "1", Real{}, "the offset"},
                       {"printconv", "P", "1", boolean, "has no effect", Role::method}} +
                 common_flags("10"),
        .passes = forward_and_backward,
        .summarize = summarize_lrn,
        .prepare = prepare<LrnOperation>,
    };
    return family;
}

const Family& dropout_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("dropout")},
        .help = "Dropout",
        .flags = Flags{{"input_dim", "d", "4", Text{}, "the lengths"},
                       {"dropout", "p", "0.5", Real{}, "the probability of a zero"},
                       {"use_mask", "e", "0", boolean, "read the mask, and do not draw it"},
                       direction_flag(),
                       {"gen_file", "f", "0", Refused{"the generator needs no tables"}, "",
                        Role::method},
                       dump_flag()} +
                 seed_flags("l", "m") + overriding_flags() + common_flags("1"),
        .passes = forward_and_backward,
        .summarize = summarize_dropout,
        .prepare = prepare<DropoutOperation>,
    };
    return family;
}

}  // namespace tandem::driver
