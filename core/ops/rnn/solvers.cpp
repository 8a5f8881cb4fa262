// The recurrent networks' solvers. What does not depend on the state is one large product for all
// steps, so each step is left with a small product for each direction and one kernel for the cells.
#include "core/ops/dropout/problem.hpp"
#include "core/ops/reduction/problem.hpp"
#include "core/ops/rnn/matrices.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/rnn.h"
}  // namespace tandem::kernel

namespace tandem::rnn {
namespace {

using convolution::Direction;
using streaming::Variant;

struct PlacedState {
    Slot slot = slot::workspace;
    kernel::StateView view{RNN_ABSENT};
};

class Planner : Matrices {
public:
    Planner(const Problem& problem, const DeviceFacts& device, Variant variant)
        : Matrices(problem),
          device_(device),
          variant_(variant),
          threads_(streaming::independent_threads(device)),
          program_{"kernels_cl/portable/rnn.cl",
                   {{"THREADS", threads_}, {"WIDE_INDEX", problem.needs_wide_index()}}} {
        if (streaming::variant_for(plane_) == Variant::tuned) {
            program_.define({{"TYPE", network_.type}, {"CELL", network_.cell}});
        }
    }

    Plan plan() && {
        const int last = network_.layers - 1;
        if (problem_.is_forward()) {
            move_sequences(slot::in, problem_.x_layout, input_of(0));
            for (int layer = 0; layer <= last; ++layer) forward(layer);
            move_sequences(slot::out, problem_.y_layout, output_of(last));
        } else if (problem_.pass == Pass::backward_data) {
            move_sequences(slot::in, problem_.y_layout, flow_into(last + 1));
            for (int layer = last; layer >= 0; --layer) backward_data(layer);
            move_sequences(slot::out, problem_.x_layout, flow_into(0));
        } else {
            for (int layer = 0; layer <= last; ++layer) backward_weights(layer);
        }
        return std::move(plan_);
    }

private:
    void forward(int layer) {
        if (!network_.skips(layer)) {
            multiply(Direction::forward, {input_of(layer), input_weights(layer),
                                          all_gates(slot::reserve, memory_.layers[layer].gates)});
        }
        move_states(layer, slot::hidden_in, slot::cell_in);
        for (int done = 0; done < problem_.steps; ++done) {
            for (int direction = 0; direction < network_.directions; ++direction) {
                multiply(Direction::forward,
                         {earlier_states(layer, direction, step_at(done, direction == 1), 1),
                          recurrent_weights(layer, direction),
                          products(direction, network_.gate_units())});
            }
            step("step_forward", layer, done);
        }
        move_states(layer, slot::hidden_out, slot::cell_out);
        drop_out(layer, output_of(layer));
    }

    void backward_data(int layer) {
        drop_out(layer, flow_into(layer + 1));
        move_states(layer, slot::hidden_in, slot::cell_in);
        for (int done = 0; done < problem_.steps; ++done) {
            step("step_backward", layer, done);
            for (int direction = 0; direction < network_.directions; ++direction) {
                multiply(Direction::backward_data,
                         {products(direction, network_.units), recurrent_weights(layer, direction),
                          recurrent_gradients(layer, direction, step_at(done, direction == 0), 1)});
            }
        }
        move_states(layer, slot::hidden_out, slot::cell_out);
        const Matrix gradients = all_gates(slot::workspace, memory_.layers[layer].gate_gradients);
        if (network_.skips(layer)) {
            const auto by_gate = [&](int64_t gates) {
                return Tensor::packed(network_.type, {problem_.rows(), gates, network_.units});
            };
            sum({slot::workspace, by_gate(gradients.columns / network_.units), gradients.origin},
                {slot::workspace, by_gate(1), memory_.flow});
        } else {
            multiply(Direction::backward_data, {flow_into(layer), input_weights(layer), gradients});
        }
    }

    void backward_weights(int layer) {
        const Memory::Layer& arrays = memory_.layers[layer];
        if (!network_.skips(layer)) {
            multiply(Direction::backward_weights,
                     {input_of(layer), input_weights(layer),
                      all_gates(slot::workspace, arrays.gate_gradients)});
        }
        for (int direction = 0; direction < network_.directions; ++direction) {
            multiply(Direction::backward_weights,
                     {earlier_states(layer, direction, 0, problem_.steps),
                      recurrent_weights(layer, direction),
                      recurrent_gradients(layer, direction, 0, problem_.steps)});
        }
        if (!network_.has_biases) return;
        for (const Side side : {Side::input, Side::recurrent}) {
            const Matrix gradients =
                all_gates(slot::workspace,
                          side == Side::input ? arrays.gate_gradients : arrays.recurrent_gradients);
            const Matrix biases{slot::weights, network_.bias_offset(layer, side), 1,
                                gradients.columns};
            sum(gradients.located(network_.type), biases.located(network_.type));
        }
    }

    void multiply(Direction direction, const convolution::ForwardNames<Matrix>& matrices) {
        append_product(plan_, direction, matrices, network_.type, device_, variant_);
    }

    /// Planned alone, so that it shares the products' temporary memory.
    void sum(const streaming::Located& input, const streaming::Located& output) {
        Plan part;
        reduction::append_sum(part, input, output, device_);
        plan_.temporary_bytes = std::max(plan_.temporary_bytes, part.temporary_bytes);
        std::ranges::move(part.launches, std::back_inserter(plan_.launches));
    }

    void drop_out(int layer, const Matrix& data) {
        if (problem_.dropout == 0 || layer + 1 == network_.layers) return;
        const bool draws = problem_.is_forward();
        const streaming::Located located = data.located(network_.type);
        const int64_t count = located.tensor.element_count();
        dropout::append(
            plan_,
            {problem_.dropout, draws ? dropout::Mask::drawn_and_stored : dropout::Mask::given,
             draws && layer == 0 && problem_.dropout_advances},
            {located, located, slot::reserve, memory_.layers[layer].mask, slot::generator,
             layer * count},
            device_, streaming::variant_for(count));
    }

    [[nodiscard]] kernel::RnnBatch batch() const {
        return {problem_.steps, problem_.batch, problem_.is_ragged, network_.type};
    }

    [[nodiscard]] BufferArgument buffer(Slot place) const {
        const bool holds_floats = place == slot::workspace || place == slot::reserve;
        return {place, size_of(holds_floats ? miopenFloat : network_.type)};
    }

    [[nodiscard]] Grid each_unit() const {
        Grid grid = elementwise::grid_of(threads_, divide_up(plane_, threads_));
        grid.groups[2] = network_.directions;
        return grid;
    }

    void move_sequences(Slot outside, miopenRNNBaseLayout_t layout, const Matrix& inside) {
        const kernel::SequenceMove job{batch(), inside.origin, static_cast<int>(inside.columns),
                                       layout, outside == slot::in};
        plan_.launches.push_back({program_,
                                  "move_sequences",
                                  elementwise::grid_of(threads_, inside.rows),
                                  {constant(job), ScalarsArgument{miopenFloat},
                                   buffer(slot::workspace), buffer(outside), buffer(inside.slot)}});
    }

    /// The library's own copy of a state at the start or end of a layer's pass.
    [[nodiscard]] PlacedState inner_state(int layer, bool is_cell, bool at_start) const {
        if (!problem_.is_forward()) {
            return {slot::workspace,
                    {memory_.carried + (is_cell ? network_.directions * plane_ : 0), plane_,
                     miopenFloat}};
        }
        const int64_t history =
            is_cell ? memory_.layers[layer].memory : memory_.layers[layer].hidden;
        const int64_t span = problem_.steps * plane_;
        return {slot::reserve,
                {history + (at_start ? 0 : span), plane_ + (at_start ? 2 * span : 0),
                 is_cell ? miopenFloat : network_.type}};
    }

    void move_states(int layer, Slot hidden, Slot cell) {
        const bool is_inward = hidden == slot::hidden_in;
        for (const Slot state : {hidden, cell}) {
            const bool is_needed = is_inward ? state == hidden || network_.cell >= miopenLSTM
                                             : problem_.has_state(state);
            if (!is_needed) continue;
            const PlacedState inner = inner_state(layer, state == cell, is_inward);
            PlacedState outer;
            if (problem_.has_state(state))
                outer = {state, {layer * plane_ * network_.directions, plane_, network_.type}};
            PlacedState addend;
            if (state == slot::hidden_out && !problem_.is_forward())
                addend.view = {memory_.products, plane_, network_.type};
            const PlacedState& source = is_inward ? outer : inner;
            const PlacedState& target = is_inward ? inner : outer;
            plan_.launches.push_back(
                {program_,
                 "move_states",
                 each_unit(),
                 {constant(kernel::StateMove{source.view, addend.view, target.view, plane_}),
                  buffer(source.slot), buffer(addend.slot), buffer(target.slot)}});
        }
    }

    void step(std::string_view name, int layer, int done) {
        const Memory::Layer& arrays = memory_.layers[layer];
        const kernel::RnnStep job{
            .batch = batch(),
            .input = network_.skips(layer) ? arrays.input : RNN_ABSENT,
            .gates = arrays.gates,
            .hidden = arrays.hidden,
            .memory = arrays.memory,
            .output = arrays.output,
            .products = memory_.products,
            .output_gradients = memory_.flow,
            .gate_gradients = arrays.gate_gradients,
            .recurrent_gradients = arrays.recurrent_gradients,
            .carried = memory_.carried,
            .biases = network_.has_biases ? network_.bias_offset(layer, Side::input) : RNN_ABSENT,
            .done = done,
            .units = static_cast<int>(network_.units),
            .directions = network_.directions,
            .gate_count = network_.gates(),
            .cell = network_.cell};
        Launch launch{program_,
                      name,
                      each_unit(),
                      {constant(job), buffer(slot::workspace), buffer(slot::reserve)}};
        launch.starts_early = true;
        if (problem_.is_forward()) launch.arguments.emplace_back(buffer(slot::weights));
        plan_.launches.push_back(std::move(launch));
    }

    const DeviceFacts& device_;
    Variant variant_;
    int threads_;
    ProgramSpec program_;
    Plan plan_;
};

struct Kernels {
    using Problem = rnn::Problem;

    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        return Planner(problem, device, variant).plan();
    }
};

}  // namespace

std::span<const Solver* const> solvers() {
    return streaming::solvers_of<Kernels>({1000, "RnnGeneral"}, {1001, "RnnTuned"});
}

}  // namespace tandem::rnn
