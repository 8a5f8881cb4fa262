#include "core/ops/rnn/problem.hpp"

#include <bit>
#include <map>
#include <utility>

#include "core/ops/dropout/problem.hpp"
#include "core/runtime/queue.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::rnn {
namespace {

/// Reserves an array in a buffer that is laid out as a plan's temporary memory is, aligned for any
/// access. Gives the offset in elements.
int64_t take(Plan& buffer, DataType type, int64_t count) {
    return buffer.reserve(count * size_of(type)) / size_of(type);
}

void place_history(const Problem& problem, Plan& buffer, Memory::Layer& layer) {
    const Network& network = problem.network;
    const int64_t width = network.width(1);
    const int64_t history = (problem.rows() + problem.batch) * width;
    layer.gates = take(buffer, network.type, problem.rows() * width * network.gates());
    layer.hidden = take(buffer, network.type, history);
    layer.memory = take(buffer, miopenFloat, network.cell >= miopenLSTM ? history : 0);
    layer.output = take(buffer, network.type, problem.rows() * width);
}

enum SizeIndex : int { layer_count, step_count, sequence_count, unit_count, input_width };

/// A base, so that the sequences are made before the problem that refers to them.
struct OwnSequences {
    Sequences sequences;
};

/// A smaller network, for the self-check (core/solver/sample.hpp).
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
            if (operand.is_opaque) operand.access = Access::read;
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

Problem::Problem(const Network& of_network, Pass of_pass, const Sequences& x, const Sequences& y)
    : network(of_network.taking(x.width)),
      pass(of_pass),
      steps(x.steps),
      batch(x.batch()),
      is_ragged(x.is_ragged()),
      schedule(x),
      x_layout(x.layout),
      y_layout(y.layout),
      x_vectors_(x.vector_count()),
      y_vectors_(y.vector_count()),
      lengths_(x.lengths) {
    require(x.type == network.type && y.type == network.type,
            "x is {} and y is {}, but the network is {}", name_of(x.type), name_of(y.type),
            name_of(network.type));
    require(y.width == network.width(1), "y has the width {}, but the network gives {}", y.width,
            network.width(1));
    require(y.steps == x.steps && y.lengths == x.lengths,
            "the sequences of x and y differ in number or length");
    const double gates =
        static_cast<double>(rows()) * static_cast<double>(network.width(1)) * network.layers;
    require(gates < 0x1p54, "{} steps of {} sequences are too many for this network", steps, batch);
}

void Problem::describe(Key& key) const {
    key.operation("rnn");
    key.field("pass", static_cast<int>(pass));
    key.field("cell", network.cell);
    key.field("type", network.type);
    key.field("layers", network.layers);
    key.field("directions", network.directions);
    key.field("widths", {network.input_width, network.units});
    key.field("skips", network.skips_input ? 1 : 0);
    key.field("biases", network.has_biases ? 1 : 0);
    key.field("batch", {steps, batch});
    key.field("ragged", is_ragged ? 1 : 0);
    if (is_ragged) schedule.describe(key);
    key.field("layouts", {x_layout, y_layout});
    key.field("states", Extents::copy_of(has_states.data(), std::ssize(has_states)));
    key.field("dropout_bits", std::bit_cast<std::int32_t>(dropout));
    key.field("advances", dropout_advances ? 1 : 0);
}

Tensor Problem::state() const {
    return Tensor::packed(network.type,
                          {int64_t{network.layers} * network.directions, batch, network.units});
}

std::vector<Operand> Problem::operands() const {
    const Memory placed = memory();
    const bool to_weights = pass == Pass::backward_weights;
    // Larger weights would amplify rounding errors from step to step.
    const auto terms = static_cast<std::uint64_t>(std::max(network.width(0), network.width(1)));
    std::vector<Operand> list{{slot::weights, "weights",
                               Tensor::packed(network.type, {network.weight_count()}),
                               to_weights ? Access::write : Access::read, /*is_positive=*/false,
                               1.0F / static_cast<float>(1U << (std::bit_width(terms) / 2))}};
    // Made-up values of the network's type suit all that the spaces hold, since two small 16-bit
    // values also make a small float. Saved gates must be positive, or gradients would explode.
    const auto add_space = [&](Slot place, std::string_view name, int64_t bytes, Access access) {
        list.push_back({.slot = place,
                        .name = name,
                        .tensor = Tensor::packed(network.type, {bytes / size_of(network.type)}),
                        .access = access,
                        .is_positive = place == slot::reserve,
                        .is_opaque = true});
    };
    add_space(slot::workspace, "workspace", placed.workspace_bytes, Access::read_write);
    if (pass != Pass::inference)
        add_space(slot::reserve, "reserve space", placed.reserve_bytes,
                  is_forward() ? Access::write : Access::read);
    if (to_weights) return list;

    const auto add_sequences = [&](bool is_read, int64_t vectors, int64_t width) {
        if (vectors == 0) return;
        const Tensor tensor = Tensor::packed(network.type, {vectors, width});
        list.push_back(is_read
                           ? Operand{slot::in, "the sequences read", tensor, Access::read}
                           : Operand{slot::out, "the sequences written", tensor, Access::write});
    };
    add_sequences(is_forward(), x_vectors_, network.input_width);
    add_sequences(!is_forward(), y_vectors_, network.width(1));
    if (pass == Pass::training && dropout > 0) {
        list.push_back({slot::generator, "dropout states",
                        Tensor::packed(miopenInt8, {sizeof(kernel::Generator)}),
                        dropout_advances ? Access::read_write : Access::read});
    }
    for (Slot place = slot::hidden_in; place <= slot::cell_out; ++place) {
        if (!has_state(place)) continue;
        list.push_back(
            {place, "a state", state(), place < slot::hidden_out ? Access::read : Access::write});
    }
    return list;
}

std::string Problem::driver_command() const {
    constexpr std::array<std::string_view, 4> cells{"relu", "tanh", "lstm", "gru"};
    constexpr std::array<int, 4> pass_bits{1, 1, 2, 4};
    DriverCommand command("rnn", network.type);
    command.add("-m", cells[network.cell])
        .add("-l", network.layers)
        .add("-k", steps)
        .add("-n", batch)
        .add("-W", network.input_width)
        .add("-H", network.units)
        .add("-r", network.directions - 1)
        .add("-b", network.has_biases ? 1 : 0)
        .add("-p", network.skips_input ? 1 : 0)
        .add("-c", pass == Pass::inference ? 1 : 0);
    if (x_layout != miopenRNNDataSeqMajorNotPadded) command.add("-q", 1);
    if (dropout > 0) command.add("-U", 1).add("-P", fmt::format("{}", dropout));
    return command.add("-F", pass_bits[static_cast<int>(pass)]).text();
}

Memory Problem::memory() const {
    const DataType type = network.type;
    const int64_t states = batch * network.width(1);
    const int64_t outputs = rows() * network.width(1);
    Memory placed;
    Plan workspace;
    Plan reserve;
    // Equal lengths use no table and stage nothing. They still have the room, so that the sizes
    // for a full batch serve any shorter sequences too.
    take(workspace, miopenInt32, rows() + 2 * int64_t{batch} + steps);
    placed.gemm_output = take(workspace, type, states * network.gates());
    placed.staged = take(workspace, type, states * network.gates());

    const bool trains = pass != Pass::inference;
    Plan& kept = trains ? reserve : workspace;
    int64_t input = take(kept, type, rows() * network.input_width);
    for (int index = 0; index < network.layers; ++index) {
        // Inference needs a layer's output only until the next has run, so layers take turns.
        const bool is_new = trains || index < 2;
        Memory::Layer layer = is_new ? Memory::Layer{} : placed.layers[index - 2];
        if (is_new) place_history(*this, kept, layer);
        layer.input = std::exchange(input, layer.output);
        if (trains) {
            const int64_t gates = outputs * network.gates();
            layer.gate_gradients = take(workspace, type, gates);
            layer.recurrent_gradients =
                network.cell == miopenGRU ? take(workspace, type, gates) : layer.gate_gradients;
            if (dropout > 0 && index + 1 < network.layers)
                layer.mask = take(reserve, miopenInt8, outputs);
        }
        placed.layers.push_back(layer);
    }
    if (trains) {
        placed.carried = take(workspace, miopenFloat, 2 * states);
        placed.flow =
            take(workspace, type, rows() * std::max(network.input_width, network.width(1)));
    }
    placed.workspace_bytes = workspace.temporary_bytes;
    placed.reserve_bytes = reserve.temporary_bytes;
    return placed;
}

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
