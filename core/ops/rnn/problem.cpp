#include "core/ops/rnn/problem.hpp"

#include <utility>

#include "core/ops/dropout/problem.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::rnn {
namespace {

/// Hands out the parts of a buffer, each aligned for any access.
class Arena {
public:
    /// Gives the offset in elements.
    int64_t take(DataType type, int64_t count) {
        return parts_.reserve(count * size_of(type)) / size_of(type);
    }
    [[nodiscard]] int64_t bytes() const { return parts_.temporary_bytes; }

private:
    Plan parts_;
};

void place_history(const Problem& problem, Arena& arena, Memory::Layer& layer) {
    const Network& network = problem.network;
    const int64_t width = network.width(1);
    const int64_t history = (problem.rows() + problem.batch) * width;
    layer.gates = arena.take(network.type, problem.rows() * width * network.gates());
    layer.hidden = arena.take(network.type, history);
    layer.memory = arena.take(miopenFloat, network.cell >= miopenLSTM ? history : 0);
    layer.output = arena.take(network.type, problem.rows() * width);
}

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
    const auto bytes = [](int64_t count) { return Tensor::packed(miopenInt8, {count}); };
    const bool to_weights = pass == Pass::backward_weights;
    std::vector<Operand> list{
        {slot::weights, "weights", Tensor::packed(network.type, {network.weight_count()}),
         to_weights ? Access::write : Access::read},
        {slot::workspace, "workspace", bytes(placed.workspace_bytes), Access::read_write}};
    if (pass != Pass::inference) {
        list.push_back({slot::reserve, "reserve space", bytes(placed.reserve_bytes),
                        is_forward() ? Access::write : Access::read});
    }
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
        list.push_back({slot::generator, "dropout states", bytes(sizeof(kernel::Generator)),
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
    Arena workspace;
    Arena reserve;
    // Equal lengths use no table and stage nothing. They still have the room, so that the sizes
    // for a full batch serve any shorter sequences too.
    workspace.take(miopenInt32, rows() + 2 * int64_t{batch} + steps);
    placed.products = workspace.take(type, states * network.gates());
    placed.staged = workspace.take(type, states * network.gates());

    const bool trains = pass != Pass::inference;
    Arena& kept = trains ? reserve : workspace;
    int64_t input = kept.take(type, rows() * network.input_width);
    for (int index = 0; index < network.layers; ++index) {
        // Inference needs a layer's output only until the next has run, so layers take turns.
        const bool is_new = trains || index < 2;
        Memory::Layer layer = is_new ? Memory::Layer{} : placed.layers[index - 2];
        if (is_new) place_history(*this, kept, layer);
        layer.input = std::exchange(input, layer.output);
        if (trains) {
            const int64_t gates = outputs * network.gates();
            layer.gate_gradients = workspace.take(type, gates);
            layer.recurrent_gradients =
                network.cell == miopenGRU ? workspace.take(type, gates) : layer.gate_gradients;
            if (dropout > 0 && index + 1 < network.layers)
                layer.mask = reserve.take(miopenInt8, outputs);
        }
        placed.layers.push_back(layer);
    }
    if (trains) {
        placed.carried = workspace.take(miopenFloat, 2 * states);
        placed.flow =
            workspace.take(type, rows() * std::max(network.input_width, network.width(1)));
    }
    placed.workspace_bytes = workspace.bytes();
    placed.reserve_bytes = reserve.bytes();
    return placed;
}

}  // namespace tandem::rnn
