/** @file
 * The `ctc` commands. */
#include "reference/ctc.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

/** One number for each sample. The last that was given stands for the rest. */
std::vector<int> per_sample(const Command& pass, std::string_view flag, std::int64_t least) {
    std::vector<int> numbers = reference::to_ints(numbers_in(pass.text(flag), flag, least));
    numbers.resize(pass.integer("batchsize"), numbers.back());
    return numbers;
}

/** No label is the blank, or repeats the one before it unless there is no other. */
reference::Ctc ctc_of(const Command& pass) {
    const auto classes = static_cast<int>(pass.integer("num_class"));
    reference::Ctc ctc{
        .label_lengths = per_sample(pass, "label_len", 0),
        .input_lengths = per_sample(pass, "input_len", 1),
        .blank = std::clamp(static_cast<int>(pass.integer("blank_label_id")), 0, classes),
        .takes_logits = pass.integer("apply_softmax_layer") != 0};
    for (const int count : ctc.label_lengths) {
        for (int place = 0; place < count; ++place) {
            const auto label = static_cast<int>(ctc.labels.size() % classes);
            ctc.labels.push_back(label < ctc.blank ? label : label + 1);
        }
    }
    return ctc;
}

reference::Description input_of(const Command& pass) {
    return reference::packed(
        pass.type(), {std::ranges::max(per_sample(pass, "input_len", 1)), pass.integer("batchsize"),
                      pass.integer("num_class") + 1});
}

class CtcOperation final : public PlainOperation {
public:
    CtcOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "CTC"),
          ctc_(ctc_of(pass)),
          descriptor_(pass.type(), ctc_.blank, ctc_.takes_logits) {
        const Operand& probs = input("probs", input_of(pass), {-4, 0});
        const Operand& gradients = output("gradients", probs.description);
        const Operand& losses =
            output("losses", reference::packed(pass.type(), {pass.integer("batchsize")}));
        std::size_t bytes = 0;
        client::check(miopenGetCTCLossWorkspaceSize(
            handle, probs, gradients, ctc_.labels.data(), ctc_.label_lengths.data(),
            ctc_.input_lengths.data(), MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor_, &bytes));
        workspace_ = Buffer(handle, bytes);
        // Ctc::loss would time the query too.
        launch_ = [&] {
            client::check(miopenCTCLoss(this->handle(), probs, probs.data(), ctc_.labels.data(),
                                        ctc_.label_lengths.data(), ctc_.input_lengths.data(),
                                        losses.data(), gradients, gradients.data(),
                                        MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, descriptor_,
                                        workspace_.get(), workspace_.size()));
        };
        verify_ = [&] {
            const reference::CtcResult expected = ctc_loss(ctc_, probs.initial());
            return std::vector{compared(losses, expected.losses, "Loss"),
                               compared(gradients, expected.gradients, "Gradient")};
        };
    }

    bool waits() const override { return true; }

private:
    reference::Ctc ctc_;
    client::Ctc descriptor_;
    Buffer workspace_;
};

Summary summarize(const Command& pass) {
    return summary_of(pass, input_of(pass), 2,
                      fmt::format("{} labels", std::ranges::max(per_sample(pass, "label_len", 0))));
}

}  // namespace

const Family& ctc_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("ctc")},
        .help = "The CTC loss and its gradient",
        .flags = Flags{{"batchsize", "n", "4", Integer{1, 1 << 20}, "samples"},
                       {"input_len", "k", "20", Text{}, "steps, or a list of each sample's"},
                       {"label_len", "l", "5", Text{}, "labels, or a list of each sample's"},
                       {"num_class", "c", "9", positive, "classes besides the blank"},
                       {"blank_label_id", "b", "0", Integer{std::numeric_limits<int>::min()},
                        "the blank's class"},
                       {"apply_softmax_layer", "m", "1", boolean, "the input is logits"},
                       direction_flag(false),
                       {"verify_path", "v", "1", boolean, "has no effect", Role::method},
                       {"ctcalgo", "a", "0", Integer{0, 0}, "a miopenCTCLossAlgo_t"},
                       dump_flag()} +
                 common_flags("1"),
        .passes = forward_and_backward,
        .summarize = summarize,
        .prepare = prepare<CtcOperation>,
    };
    return family;
}

}  // namespace tandem::driver
