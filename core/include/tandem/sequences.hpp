/** @file
 * The CTC loss and recurrent networks, on views, in the manner of operators.hpp. */
#pragma once

#include <tandem/operators.hpp>

namespace tandem::client {

/** The loss of connectionist temporal classification. */
class Ctc : public Owned<miopenCTCLossDescriptor, miopenDestroyCTCLossDescriptor> {
public:
    explicit Ctc(miopenDataType_t type, int blank = 0, bool takes_logits = true)
        : Owned(miopenCreateCTCLossDescriptor) {
        check(miopenSetCTCLossDescriptor(*this, type, blank, takes_logits));
    }

    /** The axes of x are time, batch and class. The samples' labels are joined in one list. */
    void loss(const View& x, const std::vector<int>& labels, const Lengths& label_lengths,
              const Lengths& input_lengths, const View& losses, const View& dx = {}) const {
        const auto batch = static_cast<std::size_t>(x.length(1));
        detail::require(label_lengths.size() == batch && input_lengths.size() == batch &&
                            losses.size() == batch,
                        "each of the ", batch,
                        " samples needs a label length, an input length and a loss");
        detail::require(std::reduce(label_lengths.begin(), label_lengths.end(), std::int64_t{}) ==
                            std::ssize(labels),
                        "the label lengths do not add up to ", labels.size());
        const auto algorithm = MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC;
        const auto bytes = detail::query<std::size_t>(
            miopenGetCTCLossWorkspaceSize, detail::handle_of(x, losses, dx), x, dx, labels.data(),
            label_lengths.data(), input_lengths.data(), algorithm, *this);
        check(miopenCTCLoss(x.handle(), x, x.data(), labels.data(), label_lengths.data(),
                            input_lengths.data(), detail::whole(losses, x.type(), "losses"), dx,
                            dx.data(), algorithm, *this, x.handle().workspace(bytes), bytes));
    }
};

/** A plain recurrent network, LSTM or GRU. miopen/rnn_descriptor.h gives the order of its weights.
 * Sequences have the axes step, sample and element, and either of the first two may be outermost.
 */
class Rnn : public Owned<miopenRNNDescriptor, miopenDestroyRNNDescriptor> {
public:
    struct Network {
        miopenRNNMode_t cell = miopenLSTM;
        int hidden_size = 0;
        int layers = 1;
        bool bidirectional = false;
        bool has_biases = true;
        bool skips_input = false;
        std::optional<Dropout> dropout = {};
    };

    /** The states, or their gradients, before the first step and after the last. All are optional.
     */
    struct States {
        View hx = {};
        View cx = {};
        View hy = {};
        View cy = {};
    };

    /** The gradients' workspace carries results between two calls, so the handle's cannot serve. */
    struct Saved {
        Buffer reserve;
        Buffer workspace;
        Lengths lengths;
    };

    Rnn(miopenDataType_t type, const Network& network)
        : Owned(miopenCreateRNNDescriptor), dropout_(network.dropout) {
        check(miopenSetRNNDescriptor_V2(
            *this, network.hidden_size, network.layers, detail::pointer(dropout_),
            network.skips_input ? miopenRNNskip : miopenRNNlinear,
            network.bidirectional ? miopenRNNbidirection : miopenRNNunidirection, network.cell,
            network.has_biases ? miopenRNNwithBias : miopenRNNNoBias, miopenRNNdefault, type));
    }

    /** The one axis of the weights, for input like x. */
    Lengths weight_lengths(const View& x) const {
        const View step(x.handle(), nullptr, x.type(), {1, x.length(-1)});
        std::size_t bytes = 0;
        check(miopenGetRNNParamsSize(x.handle(), *this, step, &bytes, x.type()));
        const std::size_t count = bytes / (step.bytes() / step.size());
        detail::require(count <= INT_MAX, count, " weights are too many for one axis");
        return {static_cast<int>(count)};
    }

    /** `lengths` has each sample's number of steps, or is empty if all have every step. */
    void forward(const View& x, const View& w, const View& y, const States& states,
                 const Lengths& lengths = {}, Saved* saved = nullptr) const {
        const auto& [hx, cx, hy, cy] = states;
        miopenHandle_t handle = detail::handle_of(x, w, y, hx, cx, hy, cy);
        const Sequences in(x, lengths);
        const auto mode = saved ? miopenRNNTraining : miopenRNNInference;
        std::size_t bytes = 0;
        std::size_t reserve = 0;
        check(miopenGetRNNTempSpaceSizes(handle, *this, in, mode, &bytes, &reserve));
        check(miopenRNNForward(
            handle, *this, mode, in, x.data(), detail::either(hx, hy, "hx and hy"), hx.data(),
            hy.data(), detail::either(cx, cy, "cx and cy"), cx.data(), cy.data(),
            Sequences(y, lengths), y.data(), detail::whole(w, x.type(), "w"), w.bytes(),
            x.handle().workspace(bytes), bytes,
            saved ? detail::reserve(&saved->reserve, x.handle(), reserve) : nullptr, reserve));
        if (saved) saved->lengths = lengths;
    }

    /** From dy and the gradients of hy and cy, to dx, those of hx and cx, and the optional dw. */
    void backward(const View& dy, const View& w, const View& dx, const View& dw,
                  const States& gradients, Saved& saved) const {
        const auto& [hx, cx, hy, cy] = gradients;
        miopenHandle_t handle = detail::handle_of(dy, w, dx, dw, hx, cx, hy, cy);
        const Sequences in(dx, saved.lengths);
        const Sequences out(dy, saved.lengths);
        detail::require(dw.empty() || dw.size() == w.size(), "dw and w differ in size");
        void* weight_gradient = detail::whole(dw, dy.type(), "dw");
        std::size_t bytes = 0;
        check(miopenGetRNNTempSpaceSizes(handle, *this, in, miopenRNNTraining, &bytes, nullptr));
        void* workspace = detail::reserve(&saved.workspace, dy.handle(), bytes);
        check(miopenRNNBackwardSeqData(
            handle, *this, out, nullptr, dy.data(), detail::either(hx, hy, "hx and hy"), nullptr,
            hy.data(), hx.data(), detail::either(cx, cy, "cx and cy"), nullptr, cy.data(),
            cx.data(), in, dx.data(), detail::whole(w, dy.type(), "w"), w.bytes(), workspace, bytes,
            saved.reserve.get(), saved.reserve.size()));
        if (dw.empty()) return;
        check(miopenRNNBackwardWeightsSeqTensor(handle, *this, in, nullptr, nullptr, nullptr, out,
                                                nullptr, weight_gradient, dw.bytes(), workspace,
                                                bytes, saved.reserve.get(), saved.reserve.size()));
    }

private:
    struct Sequences : Owned<miopenSeqTensorDescriptor, miopenDestroySeqTensorDescriptor> {
        Sequences(const View& view, Lengths lengths) : Owned(miopenCreateSeqTensorDescriptor) {
            detail::whole(view, view.type(), "a batch of sequences");
            detail::require(view.rank() == 3 && (view.length(2) == 1 || view.strides()[2] == 1),
                            "sequences must have three axes, with the last innermost");
            if (lengths.empty()) lengths.assign(view.length(1), view.length(0));
            detail::require(std::ssize(lengths) == view.length(1), "each of the ", view.length(1),
                            " sequences needs a length");
            const bool step_major =
                view.length(0) == 1 || view.length(1) == 1 || view.strides()[0] > view.strides()[1];
            check(miopenSetRNNDataSeqTensorDescriptor(
                *this, view.type(),
                step_major ? miopenRNNDataSeqMajorPadded : miopenRNNDataBatchMajorPadded,
                view.length(0), view.length(1), view.length(2), lengths.data(), nullptr));
        }
    };

    std::optional<Dropout> dropout_;
};

}  // namespace tandem::client
