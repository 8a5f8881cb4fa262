/** @file
 * The `rnn` commands. They call the C functions, which alone take sequences without padding and
 * run the two gradients apart. */
#include "reference/rnn.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

// The bits of `forw`.
constexpr int forward_bit = 1;
constexpr int data_bit = 2;
constexpr int weights_bit = 4;

struct Shape {
    explicit Shape(const Command& pass) {
        const auto number = [&](std::string_view flag) {
            return static_cast<int>(pass.integer(flag));
        };
        is_training = number("fwdtype") == 0;
        rnn = {.cell = static_cast<miopenRNNMode_t>(position_of(pass, "mode")),
               .input_width = number("in_h"),
               .units = number("hid_h"),
               .layers = number("num_layer"),
               .directions = 1 + number("bidirection"),
               .has_biases = number("bias") != 0,
               .skips_input = number("inputmode") != 0,
               .dropout = is_training && number("use_dropout") != 0
                              ? static_cast<float>(pass.real("dropout"))
                              : 0,
               .seed = seed_of(pass)};
        if (rnn.skips_input && rnn.input_width != rnn.units)
            throw UsageError("--inputmode 1 needs --in_h equal to --hid_h");

        reference::Lengths batches = numbers_in(pass.text("batchsize"), "batchsize");
        // The lists below are made while a workload is read, before any device can refuse them.
        constexpr std::int64_t most_steps = 1 << 24;
        if (batches.front() > most_steps / number("seq_len"))
            throw UsageError(fmt::format("a batch may have {} steps in all", most_steps));
        batches.resize(number("seq_len"), batches.back());
        if (!std::ranges::is_sorted(batches, std::greater()))
            throw UsageError("--batchsize may not grow from step to step");
        lengths.resize(batches.front());
        for (const std::int64_t batch : batches)
            std::for_each_n(lengths.begin(), batch, [](int& length) { ++length; });
        layout = number("use_padding") != 0 ? miopenRNNDataSeqMajorPadded
                                            : miopenRNNDataSeqMajorNotPadded;
        x = reference::packed(pass.type(), {number("seq_len"), batches.front(), rnn.input_width});
        y = reference::packed(pass.type(), {number("seq_len"), batches.front(),
                                            std::int64_t{rnn.directions} * rnn.units});
        state = reference::packed(
            pass.type(), {std::int64_t{rnn.layers} * rnn.directions, batches.front(), rnn.units});
    }

    reference::Rnn rnn;
    bool is_training;
    std::vector<int> lengths;
    miopenRNNBaseLayout_t layout;
    Description x;
    Description y;
    Description state;
};

client::Rnn network_of(const Handle& handle, const reference::Rnn& rnn, miopenDataType_t type) {
    return {type,
            {rnn.cell, rnn.units, rnn.layers, rnn.directions == 2, rnn.has_biases, rnn.skips_input,
             client::Dropout(handle, rnn.dropout, rnn.seed, false)}};
}

struct Sequences : client::Owned<miopenSeqTensorDescriptor, miopenDestroySeqTensorDescriptor> {
    /** `dense` has the axes step, sample and element. */
    Sequences(const Description& dense, const std::vector<int>& lengths,
              miopenRNNBaseLayout_t layout)
        : Owned(miopenCreateSeqTensorDescriptor) {
        const std::vector<int> sizes = reference::to_ints(dense.lengths);
        client::check(miopenSetRNNDataSeqTensorDescriptor(
            *this, dense.type, layout, sizes[0], sizes[1], sizes[2], lengths.data(), nullptr));
    }
};

class RnnOperation final : public PlainOperation {
public:
    RnnOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, pass.integer("forw") == weights_bit ? "RNN Weights" : "RNN"),
          shape_(pass),
          descriptor_(network_of(handle, shape_.rnn, pass.type())),
          x_descriptor_(shape_.x, shape_.lengths, shape_.layout),
          y_descriptor_(shape_.y, shape_.lengths, shape_.layout),
          w_(input("w", reference::packed(pass.type(), {shape_.rnn.weight_count()}),
                   {-1 / std::sqrt(shape_.rnn.units), 1 / std::sqrt(shape_.rnn.units)})),
          dw_(output("dw", w_.description)),
          up_(tensors("", shape_.x, shape_.y, 1)),
          down_(tensors("d", shape_.y, shape_.x, 2)) {
        std::size_t work = 0;
        std::size_t reserve = 0;
        client::check(miopenGetRNNTempSpaceSizes(handle, descriptor_, x_descriptor_, mode(), &work,
                                                 &reserve));
        work_ = Buffer(handle, work);
        reserve_ = Buffer(handle, reserve);

        const std::int64_t bit = pass.integer("forw");
        if (bit > forward_bit) client::check(forward());
        if (bit > data_bit) client::check(backward_data());
        launch_ = [this, bit] {
            client::check(bit == forward_bit ? forward()
                          : bit == data_bit  ? backward_data()
                                             : backward_weights());
        };
        verify_ = [this, bit] { return verify_pass(bit); };
    }

    bool waits() const override { return shape_.lengths.back() < shape_.x.lengths[0]; }

private:
    struct Tensors {
        reference::HostTensor dense;
        const Operand& in;
        const Operand& hidden_in;
        const Operand& cell_in;
        const Operand& out;
        const Operand& hidden_out;
        const Operand& cell_out;

        reference::RnnInputs inputs() const {
            return {dense, hidden_in.initial(), cell_in.initial()};
        }
    };

    reference::Expected laid(const reference::Expected& dense) const {
        return in_layout(dense, shape_.lengths, shape_.layout);
    }

    Tensors tensors(const std::string& prefix, const Description& in, const Description& out,
                    std::uint64_t seed) {
        const reference::HostTensor dense = random_reals(in, seed);
        const reference::HostTensor matrix = laid(exactly(dense)).tensor;
        const Operand& sequences = output(prefix + "in", matrix.description);
        sequences.buffer().write(to_bytes(matrix));
        return {dense,
                sequences,
                input(prefix + "hidden_in", shape_.state),
                input(prefix + "cell_in", shape_.state),
                output(prefix + "out",
                       reference::packed(out.type, {matrix.lengths()[0], out.lengths[2]})),
                output(prefix + "hidden_out", shape_.state),
                output(prefix + "cell_out", shape_.state)};
    }

    miopenRNNFWDMode_t mode() const {
        return shape_.is_training ? miopenRNNTraining : miopenRNNInference;
    }

    miopenStatus_t forward() const {
        miopenTensorDescriptor_t state = up_.hidden_in;
        return miopenRNNForward(handle(), descriptor_, mode(), x_descriptor_, up_.in.data(), state,
                                up_.hidden_in.data(), up_.hidden_out.data(), state,
                                up_.cell_in.data(), up_.cell_out.data(), y_descriptor_,
                                up_.out.data(), w_.data(), w_.buffer().size(), work_.get(),
                                work_.size(), reserve_.get(), reserve_.size());
    }

    miopenStatus_t backward_data() const {
        miopenTensorDescriptor_t state = up_.hidden_in;
        return miopenRNNBackwardSeqData(
            handle(), descriptor_, y_descriptor_, up_.out.data(), down_.in.data(), state,
            up_.hidden_in.data(), down_.hidden_in.data(), down_.hidden_out.data(), state,
            up_.cell_in.data(), down_.cell_in.data(), down_.cell_out.data(), x_descriptor_,
            down_.out.data(), w_.data(), w_.buffer().size(), work_.get(), work_.size(),
            reserve_.get(), reserve_.size());
    }

    miopenStatus_t backward_weights() const {
        return miopenRNNBackwardWeightsSeqTensor(
            handle(), descriptor_, x_descriptor_, up_.in.data(), up_.hidden_in,
            up_.hidden_in.data(), y_descriptor_, up_.out.data(), dw_.data(), dw_.buffer().size(),
            work_.get(), work_.size(), reserve_.get(), reserve_.size());
    }

    /** The API shows only the last layer's output, so this runs the network cut off after `layers`.
     */
    reference::HostTensor output_after(int layers) const {
        reference::Rnn cut = shape_.rnn;
        cut.layers = layers;
        const Operand w(handle(), "w", reference::packed(shape_.x.type, {cut.weight_count()}));
        w.buffer().write(to_bytes(first_layers(shape_.rnn, w_.initial(), layers)));
        const View state = up_.hidden_in.slice(0, 0, layers * cut.directions);
        const Operand y(handle(), "y", shape_.y);
        const Buffer work(handle(), work_.size());
        const Buffer reserve(handle(), reserve_.size());
        client::check(miopenRNNForward(
            handle(), network_of(handle(), cut, shape_.x.type), mode(), x_descriptor_,
            up_.in.data(), state, state.data(), nullptr, state, nullptr, nullptr,
            Sequences(shape_.y, shape_.lengths, miopenRNNDataSeqMajorPadded), y.data(), w.data(),
            w.bytes(), work.get(), work.size(), reserve.get(), reserve.size()));
        return y.values();
    }

    std::vector<Check> verify_pass(std::int64_t bit) const {
        const reference::RnnInputs gradients = down_.inputs();
        std::vector<reference::HostTensor> observed;
        if (bit != forward_bit && shape_.rnn.cell == miopenRNNRELU) {
            for (int layers = 1; layers <= shape_.rnn.layers; ++layers)
                observed.push_back(output_after(layers));
        }
        const reference::RnnResult result =
            run_rnn(shape_.rnn, shape_.lengths, w_.initial(), up_.inputs(),
                    bit == forward_bit ? nullptr : &gradients, observed);
        if (bit == weights_bit) return {compared(dw_, result.dw)};
        const Tensors& actual = bit == forward_bit ? up_ : down_;
        const reference::RnnOutputs& expected =
            bit == forward_bit ? result.forward : result.backward;
        std::vector checks{compared(actual.out, laid(expected.sequences)),
                           compared(actual.hidden_out, expected.hidden, "Hidden State")};
        if (shape_.rnn.cell == miopenLSTM)
            checks.push_back(compared(actual.cell_out, expected.cell, "Cell State"));
        return checks;
    }

    Shape shape_;
    client::Rnn descriptor_;
    Sequences x_descriptor_;
    Sequences y_descriptor_;
    const Operand& w_;
    const Operand& dw_;
    Tensors up_;
    Tensors down_;
    Buffer work_;
    Buffer reserve_;
};

// NOLINTNEXTLINE(performance-unnecessary-value-param): Family::passes has this signature.
std::vector<Command> passes(Command command, const Choices& choices) {
    const std::int64_t mask = command.integer("forw");
    const bool trains = command.integer("fwdtype") == 0;
    if (!trains && mask > forward_bit) throw UsageError("inference (--fwdtype 1) has no gradients");
    const Direction wanted =
        choices.direction == Direction::fused ? Direction::forward : choices.direction;
    std::vector<Command> commands;
    for (const auto& [bit, direction] : {std::pair(forward_bit, Direction::forward),
                                         {data_bit, Direction::backward_data},
                                         {weights_bit, Direction::backward_weights}}) {
        const bool is_wanted = wanted == Direction::as_written
                                   ? mask == 0 || (mask & bit) != 0
                                   : wanted == direction || wanted == Direction::all;
        if (is_wanted && (trains || bit == forward_bit))
            commands.emplace_back(command).set("forw", bit);
    }
    return commands;
}

Summary summarize(const Command& pass) {
    const Shape shape(pass);
    Summary summary = summary_of(pass, shape.x, 1,
                                 fmt::format("{} {}x{}x{}", pass.text("mode"), shape.rnn.layers,
                                             shape.rnn.directions, shape.rnn.units));
    if (pass.integer("forw") == weights_bit) summary.direction = "wrw";
    for (const int length : shape.lengths)
        summary.flops += 2.0 * length * static_cast<double>(shape.rnn.weight_count());
    return summary;
}

Flags own_flags() {
    return {
        {"forw", "F", "0", Integer{0, 7}, "bits: 1 forward, 2 data, 4 weights; 0 is all"},
        {"mode", "m", "tanh", Word{{"relu", "tanh", "lstm", "gru"}}, "the cell"},
        {"num_layer", "l", "1", positive, "layers"},
        {"seq_len", "k", "1", positive, "steps"},
        {"batchsize", "n", "4", Text{}, "sequences, or a list of each step's"},
        {"in_h", "W", "32", positive, "the input's width"},
        {"hid_h", "H", "32", positive, "the hidden size"},
        {"bidirection", "r", "0", boolean, "run in both directions"},
        {"bias", "b", "0", boolean, "add biases"},
        {"inputmode", "p", "0", boolean, "the input skips its matrices"},
        {"use_padding", "q", "0", boolean, "each step has room for the whole batch"},
        {"rnnalgo", "a", "0", Integer{0, 2}, "has no effect", Role::method},
        {"fwdtype", "c", "0", boolean, "0 training, 1 inference"},
        {"datatype", "f", "1", boolean, "has no effect: the command names the type", Role::method},
        {"use_dropout", "U", "0", boolean, "drop out between layers"},
        {"dropout", "P", "0", Real{}, "with this probability"},
        dump_flag()};
}

}  // namespace

const Family& rnn_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("rnn")},
        .help = "Plain recurrent network, LSTM or GRU",
        .flags = own_flags() + seed_flags("L", "M") + common_flags("1"),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<RnnOperation>,
    };
    return family;
}

}  // namespace tandem::driver
