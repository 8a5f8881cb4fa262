// The recurrent networks' solvers. What does not depend on the state is one large GEMM for all
// steps, so each step is left with a small GEMM for each direction and one kernel for the cells.
#include "core/ops/dropout/problem.hpp"
#include "core/ops/matmul/nested.hpp"
#include "core/ops/reduction/problem.hpp"
#include "core/ops/rnn/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/rnn.h"
}  // namespace tandem::kernel

namespace tandem::rnn {
namespace {

using streaming::Variant;

/// An array of a pass as a GEMM's operand: row-major, from `origin` elements into a buffer.
struct Matrix {
    Slot slot;
    int64_t origin;
    int64_t rows;
    int64_t columns;
    int64_t row_stride = columns;
};

struct PlacedState {
    Slot slot = slot::workspace;
    kernel::StateView view{RNN_ABSENT};
};

class Planner {
public:
    Planner(const Problem& problem, const DeviceFacts& device, Variant variant,
            matmul::Nester gemms)
        : problem_(problem),
          network_(problem.network),
          memory_(problem.memory()),
          gemms_(std::move(gemms)),
          device_(device),
          variant_(variant),
          threads_(streaming::independent_threads(device)),
          program_{"kernels_cl/portable/rnn.cl",
                   {{"THREADS", threads_},
                    {"WIDE_INDEX", problem.needs_wide_index()},
                    {"RAGGED", problem.is_ragged}}} {
        if (streaming::variant_for(problem.batch * network_.units, variant) == Variant::tuned) {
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
            multiply(of(input_of(layer)), matmul::transposed(of(input_weights(layer))),
                     all_gates(slot::reserve, memory_.layers[layer].gates));
        }
        move_states(layer, slot::hidden_in, slot::cell_in);
        if (problem_.is_ragged) {
            move_state(outer_state(layer, slot::hidden_in),
                       {slot::workspace, {memory_.staged, STATE_BY_RANK, network_.type}});
        }
        for (int done = 0; done < problem_.steps && problem_.schedule.running(done) > 0; ++done) {
            for (int direction = 0; direction < network_.directions; ++direction) {
                multiply(of(step_operand(earlier_states(layer, direction), direction, done)),
                         matmul::transposed(of(recurrent_weights(layer, direction))),
                         step_output(direction, done, network_.gate_units()));
            }
            step("step_forward", layer, done);
        }
        move_states(layer, slot::hidden_out, slot::cell_out);
        clear_spare_rows(output_of(layer));
        if (problem_.pass == Pass::training) {
            for (int direction = 0; direction < network_.directions; ++direction)
                clear_spare_rows(earlier_states(layer, direction));
        }
        drop_out(layer, output_of(layer));
    }

    void backward_data(int layer) {
        drop_out(layer, flow_into(layer + 1));
        move_states(layer, slot::hidden_in, slot::cell_in);
        for (int done = problem_.steps - 1; done >= 0; --done) {
            if (problem_.schedule.running(done) == 0) continue;
            step("step_backward", layer, done);
            for (int direction = 0; direction < network_.directions; ++direction) {
                multiply(of(step_operand(recurrent_gradients(layer, direction), direction, done)),
                         of(recurrent_weights(layer, direction)),
                         step_output(direction, done, network_.units));
            }
        }
        move_states(layer, slot::hidden_out, slot::cell_out);
        if (network_.cell == miopenGRU)
            clear_spare_rows(all_gates(slot::workspace, memory_.layers[layer].recurrent_gradients));
        const Matrix gradients = all_gates(slot::workspace, memory_.layers[layer].gate_gradients);
        clear_spare_rows(gradients);
        if (network_.skips(layer)) {
            const auto by_gate = [&](int64_t gates) {
                return Tensor::packed(network_.type, {problem_.rows(), gates, network_.units});
            };
            sum({of(gradients).buffer, by_gate(gradients.columns / network_.units)},
                {of(flow_into(layer)).buffer, by_gate(1)});
        } else {
            multiply(of(gradients), of(input_weights(layer)), flow_into(layer));
        }
    }

    void backward_weights(int layer) {
        const Memory::Layer& arrays = memory_.layers[layer];
        if (!network_.skips(layer)) {
            multiply(matmul::transposed(of(all_gates(slot::workspace, arrays.gate_gradients))),
                     of(input_of(layer)), input_weights(layer));
        }
        for (int direction = 0; direction < network_.directions; ++direction) {
            multiply(matmul::transposed(of(recurrent_gradients(layer, direction))),
                     of(earlier_states(layer, direction)), recurrent_weights(layer, direction));
        }
        if (!network_.has_biases) return;
        for (const Side side : {Side::input, Side::recurrent}) {
            const Matrix gradients =
                all_gates(slot::workspace,
                          side == Side::input ? arrays.gate_gradients : arrays.recurrent_gradients);
            const Matrix biases{slot::weights, network_.bias_offset(layer, side), 1,
                                gradients.columns};
            sum(of(gradients), of(biases));
        }
    }

    [[nodiscard]] streaming::Located of(const Matrix& matrix) const {
        const auto [place, origin, rows, columns, row_stride] = matrix;
        return {{place, 1, origin * size_of(network_.type)},
                {network_.type, {rows, columns}, {rows > 1 ? row_stride : 0, columns > 1 ? 1 : 0}}};
    }

    [[nodiscard]] Matrix input_of(int layer) const {
        return {slot::reserve, memory_.layers[layer].input, problem_.rows(), network_.width(layer)};
    }

    [[nodiscard]] Matrix output_of(int layer) const {
        return {slot::reserve, memory_.layers[layer].output, problem_.rows(), network_.width(1)};
    }

    [[nodiscard]] Matrix flow_into(int layer) const {
        return {slot::workspace, memory_.flow, problem_.rows(), network_.width(layer)};
    }

    [[nodiscard]] Matrix all_gates(Slot buffer, int64_t origin) const {
        return {buffer, origin, problem_.rows(), network_.directions * network_.gate_units()};
    }

    [[nodiscard]] Matrix input_weights(int layer) const {
        return {slot::weights, network_.matrix_offset(layer, Side::input),
                network_.directions * network_.gate_units(), network_.width(layer)};
    }

    [[nodiscard]] Matrix recurrent_weights(int layer, int direction) const {
        return {slot::weights, network_.matrix_offset(layer, Side::recurrent, direction),
                network_.gate_units(), network_.units};
    }

    /// The state that each row starts with.
    [[nodiscard]] Matrix earlier_states(int layer, int direction) const {
        const int64_t first = direction * (problem_.rows() + problem_.batch);
        return {slot::reserve, memory_.layers[layer].hidden + first * network_.units,
                problem_.rows(), network_.units};
    }

    [[nodiscard]] Matrix recurrent_gradients(int layer, int direction) const {
        return {slot::workspace,
                memory_.layers[layer].recurrent_gradients + direction * network_.gate_units(),
                problem_.rows(), network_.gate_units(),
                network_.directions * network_.gate_units()};
    }

    /// The rows of `all` that the step after `done` others multiplies.
    [[nodiscard]] Matrix step_operand(Matrix all, int direction, int done) const {
        if (problem_.is_ragged) return by_rank(memory_.staged, direction, done, all.columns);
        const int step = direction == 0 ? done : problem_.steps - 1 - done;
        all.rows = problem_.batch;
        all.origin += step * all.rows * all.row_stride;
        return all;
    }

    [[nodiscard]] Matrix step_output(int direction, int done, int64_t columns) const {
        return by_rank(memory_.gemm_output, direction, done, columns);
    }

    [[nodiscard]] Matrix by_rank(int64_t origin, int direction, int done, int64_t columns) const {
        return {slot::workspace, origin + direction * columns * problem_.batch,
                problem_.schedule.running(done), columns};
    }

    void multiply(const matmul::Located& a, const matmul::Located& b, const Matrix& c) {
        gemms_.append(plan_, a, b, of(c), device_);
    }

    void sum(const streaming::Located& input, const streaming::Located& output) {
        reduction::append_sum(plan_, input, output, device_, variant_);
    }

    void drop_out(int layer, const Matrix& data) {
        if (problem_.dropout == 0 || layer + 1 == network_.layers) return;
        const bool draws = problem_.is_forward();
        const streaming::Located located = of(data);
        // A mask is drawn as if for the padded batch, so the lengths do not change it.
        const int64_t draws_per_layer = int64_t{problem_.steps} * problem_.batch * data.columns;
        dropout::Places places{located, located,
                               BufferArgument{slot::reserve} + memory_.layers[layer].mask,
                               slot::generator, layer * draws_per_layer};
        if (problem_.is_ragged) places.source_rows = slot::workspace;
        dropout::append(
            plan_,
            {problem_.dropout, draws ? dropout::Mask::drawn_and_stored : dropout::Mask::given,
             draws && layer == 0 && problem_.dropout_advances},
            places, device_, streaming::variant_for(located.tensor.element_count(), variant_));
    }

    [[nodiscard]] kernel::RnnBatch batch() const {
        return {problem_.steps, problem_.batch, static_cast<int>(problem_.rows()), network_.type};
    }

    [[nodiscard]] BufferArgument buffer(Slot place) const {
        const bool holds_floats = place == slot::workspace || place == slot::reserve;
        return {place, size_of(holds_floats ? miopenFloat : network_.type)};
    }

    [[nodiscard]] Grid each_unit(int ranks) const {
        Grid grid = elementwise::grid_of(threads_, divide_up(ranks * network_.units, threads_));
        grid.groups[2] = network_.directions;
        return grid;
    }

    void launch_by_rows(std::string_view name, int64_t rows, std::vector<Argument> arguments) {
        plan_.launches.push_back(
            {program_, name, elementwise::grid_of(threads_, rows), std::move(arguments)});
    }

    void move_sequences(Slot outside, miopenRNNBaseLayout_t layout, const Matrix& inside) {
        const bool is_inward = outside == slot::in;
        const ConstantArgument job = constant(kernel::SequenceMove{
            batch(), inside.origin, static_cast<int>(inside.columns), layout, is_inward});
        launch_by_rows("move_sequences", inside.rows,
                       {job, buffer(slot::workspace), buffer(outside), buffer(inside.slot)});
        if (is_inward) {
            clear_spare_rows(inside);
        } else if (problem_.is_ragged && layout != miopenRNNDataSeqMajorNotPadded) {
            launch_by_rows(
                "fill_padding", int64_t{problem_.steps} * problem_.batch,
                {job, ScalarsArgument{miopenFloat}, buffer(slot::workspace), buffer(outside)});
        }
    }

    /// Spare rows take part in the GEMMs, and must add nothing to the weights' gradients.
    void clear_spare_rows(const Matrix& matrix) {
        if (!problem_.is_ragged) return;
        const kernel::SequenceMove job{batch(), matrix.origin, static_cast<int>(matrix.columns)};
        launch_by_rows("clear_spare_rows", problem_.schedule.most_spare_rows(),
                       {constant(job), buffer(slot::workspace), buffer(matrix.slot)});
    }

    /// The library's own copy of a state at the start or end of a layer's pass.
    [[nodiscard]] PlacedState inner_state(int layer, bool is_cell, bool at_start) const {
        if (!problem_.is_forward()) {
            const int64_t skipped = is_cell ? problem_.batch * network_.width(1) : 0;
            return {slot::workspace, {memory_.carried + skipped, STATE_BY_RANK, miopenFloat}};
        }
        const Memory::Layer& arrays = memory_.layers[layer];
        return {slot::reserve,
                {is_cell ? arrays.memory : arrays.hidden, at_start ? STATE_INITIAL : STATE_FINAL,
                 is_cell ? miopenFloat : network_.type}};
    }

    [[nodiscard]] PlacedState outer_state(int layer, Slot state) const {
        if (!problem_.has_state(state)) return {};
        return {state,
                {layer * network_.width(1) * problem_.batch, STATE_BY_SAMPLE, network_.type}};
    }

    void move_state(const PlacedState& source, const PlacedState& target,
                    const PlacedState& addend = {}) {
        const kernel::StateMove job{batch(), source.view, addend.view, target.view,
                                    static_cast<int>(network_.units)};
        plan_.launches.push_back({program_,
                                  "move_states",
                                  each_unit(problem_.batch),
                                  {constant(job), buffer(slot::workspace), buffer(source.slot),
                                   buffer(addend.slot), buffer(target.slot)}});
    }

    void move_states(int layer, Slot hidden, Slot cell) {
        const bool is_inward = hidden == slot::hidden_in;
        for (const Slot state : {hidden, cell}) {
            const PlacedState inner = inner_state(layer, state == cell, is_inward);
            if (is_inward && (state == hidden || network_.cell >= miopenLSTM)) {
                move_state(outer_state(layer, state), inner);
            } else if (!is_inward && problem_.has_state(state)) {
                PlacedState addend;
                if (state == hidden && !problem_.is_forward())
                    addend.view = {memory_.gemm_output, STATE_BY_RANK, network_.type};
                move_state(inner, outer_state(layer, state), addend);
            }
        }
    }

    void step(std::string_view name, int layer, int done) {
        const Memory::Layer& arrays = memory_.layers[layer];
        const kernel::RnnStep job{
            .batch = batch(),
            .input = arrays.input,
            .gates = arrays.gates,
            .hidden = arrays.hidden,
            .memory = arrays.memory,
            .output = arrays.output,
            .gemm_output = memory_.gemm_output,
            .staged = memory_.staged,
            .output_gradients = memory_.flow,
            .gate_gradients = arrays.gate_gradients,
            .recurrent_gradients = arrays.recurrent_gradients,
            .carried = memory_.carried,
            .input_weights = network_.skips(layer) ? RNN_ABSENT : input_weights(layer).origin,
            .recurrent_weights = recurrent_weights(layer, 0).origin,
            .biases = network_.has_biases ? network_.bias_offset(layer, Side::input) : RNN_ABSENT,
            .done = done,
            .running = problem_.schedule.running(done),
            .input_width = static_cast<int>(network_.width(layer)),
            .units = static_cast<int>(network_.units),
            .directions = network_.directions,
            .gate_count = network_.gates(),
            .cell = network_.cell};
        Launch launch{program_,
                      name,
                      each_unit(job.running),
                      {constant(job), buffer(slot::workspace), buffer(slot::reserve)}};
        launch.is_dependent_launch = true;
        if (problem_.is_forward()) launch.arguments.emplace_back(buffer(slot::weights));
        plan_.launches.push_back(std::move(launch));
    }

    const Problem& problem_;
    const Network& network_;
    Memory memory_;
    matmul::Nester gemms_;
    const DeviceFacts& device_;
    Variant variant_;
    int threads_;
    ProgramSpec program_;
    Plan plan_;
};

struct Kernels {
    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        return Planner(problem, device, variant, matmul::Nester(std::nullopt)).plan();
    }
};

struct Tuned : streaming::VariantOf<Kernels, Variant::tuned> {
    static Plan plan(const Problem& problem, const DeviceFacts& device, matmul::Nester gemms) {
        return Planner(problem, device, Variant::tuned, std::move(gemms)).plan();
    }
};

constexpr Solver general_solver =
    make_solver<streaming::VariantOf<Kernels, Variant::general>>({1000, "RnnGeneral"});
constexpr Solver tuned_solver = matmul::make_nesting_solver<Tuned>({1001, "RnnTuned"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{&tuned_solver, &general_solver};
    return in_order_of_preference;
}

}  // namespace tandem::rnn
