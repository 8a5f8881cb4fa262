// How a recurrent network shrinks to a sample.
#include <bit>
#include <map>

#include "core/ops/rnn/problem.hpp"
#include "core/runtime/queue.hpp"

namespace tandem::rnn {
namespace {

enum SizeIndex : int { layer_count, step_count, sequence_count, unit_count, input_width };

/// A base, so that the sequences are made before the problem that refers to them.
struct OwnSequences {
    Sequences sequences;
};

class SampleProblem final : OwnSequences, public Problem {
public:
    SampleProblem(const Problem& model, const Network& smaller, const Sequences& x,
                  const Sequences& y)
        : OwnSequences{x}, Problem(smaller, model.pass, sequences, y) {
        has_states = model.has_states;
        dropout = model.dropout;
        dropout_advances = model.dropout_advances;
    }

    [[nodiscard]] std::vector<Operand> operands() const override {
        std::vector<Operand> list = Problem::operands();
        for (Operand& operand : list) {
            if (operand.slot == slot::weights) {
                // Larger weights would amplify rounding errors from step to step.
                const auto terms =
                    static_cast<std::uint64_t>(std::max(network.width(0), network.width(1)));
                operand.magnitude = 1.0F / static_cast<float>(1U << (std::bit_width(terms) / 2));
            } else if (operand.slot == slot::workspace || operand.slot == slot::reserve) {
                // These hold several types, so they are compared only in parts. Two small 16-bit
                // values also make a small float.
                const int64_t count = divide_up(operand.tensor.bytes(), size_of(network.type));
                operand.tensor = Tensor::packed(network.type, {count});
                operand.access = Access::read;
            }
        }
        // The rest of what training keeps also reaches its outputs.
        for (const auto& [place, offset] : saved_gates()) {
            list.push_back(
                {place, "the saved gates",
                 Tensor::packed(network.type, {rows(), network.width(1), network.gates()}),
                 Access::write});
        }
        return list;
    }

    void complete_sample(Queue& queue, Call& call) const override {
        if (pass == Pass::inference) call.buffers[slot::reserve] = call.buffers[slot::workspace];
        for (const auto& [place, offset] : saved_gates())
            call.buffers[place] = call.buffers[slot::reserve] + offset;
        if (!is_ragged) return;
        const std::vector<int> table = schedule.table(sequences);
        queue.write(const_cast<void*>(call.buffers[slot::workspace].memory), 0,
                    std::as_bytes(std::span(table)));
    }

private:
    /// Spare slots for the layers' gates, and their offsets in bytes within the reserve space.
    [[nodiscard]] std::map<Slot, int64_t> saved_gates() const {
        std::map<Slot, int64_t> places;
        for (Slot next = slot::generator + 1; const Memory::Layer& layer : memory().layers) {
            if (pass == Pass::training && next < empty_slot)
                places[next++] = layer.gates * size_of(network.type);
        }
        return places;
    }
};

}  // namespace

std::vector<Problem::Size> Problem::sizes() const {
    return {
        {network.layers}, {steps, 3}, {batch, 4}, {network.units, 32}, {network.input_width, 32}};
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    Network smaller = network;
    smaller.layers = static_cast<int>(lengths[layer_count]);
    smaller.units = lengths[unit_count];
    Sequences x{.type = network.type,
                .layout = x_layout,
                .steps = static_cast<int>(lengths[step_count]),
                .width = network.skips_input ? smaller.units : lengths[input_width]};
    for (const int length : lengths_.first(lengths[sequence_count])) {
        x.lengths.push_back(static_cast<int>(divide_up(int64_t{length} * x.steps, steps)));
    }
    // Shortening may have made the lengths equal, and ragged batches have kernels of their own.
    if (is_ragged && !x.is_ragged() && x.total_length() > 1) --x.lengths.back();
    if (x.total_length() == 0) return nullptr;
    Sequences y = x;
    y.layout = y_layout;
    y.width = smaller.width(1);
    return std::make_unique<SampleProblem>(*this, smaller, x, y);
}

double Problem::multiplications() const {
    return static_cast<double>(rows()) * static_cast<double>(network.weight_count());
}

}  // namespace tandem::rnn
