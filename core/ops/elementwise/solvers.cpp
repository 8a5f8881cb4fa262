// The element-wise solvers. Two run kernels_cl/portable/elementwise.cl. The general one takes an
// element a thread and is told everything at run time, so one program serves all formulas, types
// and strides. The packed one has a program for each variant, and moves 16 bytes at a time where it
// can.
#include "core/ops/elementwise/problem.hpp"

namespace tandem::elementwise {
namespace {

/// A program with the definitions that every solver needs.
ProgramSpec program_for(std::string_view file, const Problem& problem, int threads, int lanes) {
    return {file,
            {{"THREADS", threads},
             {"LANES", lanes},
             {"COMPUTE_IN_INTEGERS", problem.number_type() == miopenInt32},
             {"COMPUTE_IN_DOUBLE", problem.number_type() == miopenDouble},
             {"WIDE_INDEX", problem.needs_wide_index()}}};
}

ScalarsArgument factors_of(const Problem& problem) {
    return {.type = problem.number_type(), .count = offsetof(Scalars, epsilon) / sizeof(double)};
}

struct Mapping {
    int threads;
    int lanes;
    int repeats;
};

bool is_broadcast(const Axis& axis, int tensor) {
    return axis.strides[tensor] == 0;
}

kernel::Variant variant_of(const Problem& problem, const Axes& axes) {
    kernel::Variant variant{.formula = static_cast<int>(problem.formula),
                            .activation = problem.activation,
                            .blends = problem.blends ? 1 : 0,
                            .types = 0,
                            .broadcasts = 0,
                            .rank = static_cast<int>(axes.size())};
    for (int index = 0; const Term& term : problem.terms()) {
        variant.types |= term.tensor.type << TYPE_BITS * index;
        if (is_broadcast(axes.front(), index)) variant.broadcasts |= 1 << index;
        ++index;
    }
    return variant;
}

/// A thread repeats along the outermost axis, where all tensors advance by fixed strides. A thread
/// reads batch norm's parameters only once, and so cannot repeat if they change along that axis.
kernel::Sweep sweep_of(const Problem& problem, Axes axes, const Mapping& mapping) {
    constexpr int scale_term = 2;
    axes.front() = axes.front().in_steps_of(mapping.lanes);
    const Axis& outermost = axes.back();
    const bool may_repeat =
        problem.formula < Formula::normalize || is_broadcast(outermost, scale_term);
    const int64_t steps = divide_up(outermost.length, may_repeat ? mapping.repeats : 1);

    kernel::Sweep sweep{};
    sweep.walk = make_walk(axes);
    sweep.span = sweep.walk.count / outermost.length * steps;
    std::ranges::copy(outermost.in_steps_of(steps).strides, sweep.span_strides);
    return sweep;
}

Launch launch_of(const Problem& problem, const Axes& axes, const Mapping& mapping) {
    const kernel::Sweep sweep = sweep_of(problem, axes, mapping);
    const ScalarsArgument factors = factors_of(problem);
    const ScalarsArgument parameters{
        .type = computing_type(factors.type),
        .count = static_cast<int>(sizeof(Scalars) / sizeof(double)) - factors.count,
        .first = factors.count};
    Launch launch{
        .program = program_for("kernels_cl/portable/elementwise.cl", problem, mapping.threads,
                               mapping.lanes),
        .kernel = "map_elements",
        .grid = grid_of(mapping.threads, divide_up(sweep.span, mapping.threads)),
        .arguments = {constant(sweep), constant(variant_of(problem, axes)), factors, parameters},
    };
    launch.program.definitions.push_back({"REPEATS", mapping.repeats});
    Slot slot = 0;
    for (const Term& term : problem.terms()) {
        const int lanes = is_broadcast(axes.front(), slot) ? 1 : mapping.lanes;
        launch.arguments.emplace_back(vector_buffer(slot++, term.tensor.type, lanes));
    }
    while (slot < Problem::max_terms) launch.arguments.emplace_back(BufferArgument{slot++});
    if (problem.saves_estimates) {
        launch.program.define({{"SAVES_ESTIMATES", 1}});
        launch.arguments.insert(launch.arguments.end(),
                                {constant(problem.terms().back().tensor.element_count()),
                                 BufferArgument{Problem::saved_mean_slot},
                                 BufferArgument{Problem::saved_inverse_slot}});
    }
    return launch;
}

int threads_on(const DeviceFacts& device) {
    return std::min(device.max_group_size, 256);
}

struct General {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.number_type(), device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        return {.launches = {launch_of(problem, problem.axes(), {threads_on(device), 1, 1})}};
    }
};

struct Packed {
    struct Config {
        int threads;
        int repeats;
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Steps strides = problem.axes().front().strides;
        return first_unmet({
            arithmetic_in(problem.number_type(), device),
            {strides[0] == 1 && std::ranges::max(strides) == 1,
             "tensors that are contiguous along the same axis"},
            worth_a_program(problem.output()),
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const int threads = threads_on(device);
        if (!device.is_gpu) return {{threads, 1}};
        const bool is_narrow = lanes_of(problem, device) * size_of(problem.output().type) < 8;
        if (is_narrow) return {{threads, 8}, {threads, 4}};
        // Batch norm's parameters are prepared once for all of a thread's repeats.
        if (problem.formula >= Formula::normalize)
            return {{threads, 4}, {threads, 8}, {threads, 2}};
        return {{threads, 2}, {threads, 4}, {threads, 1}};
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const Axes axes = problem.axes();
        Launch launch =
            launch_of(problem, axes, {config.threads, lanes_of(problem, device), config.repeats});
        const kernel::Variant variant = variant_of(problem, axes);
        launch.program.define({{"FORMULA", variant.formula},
                               {"ACTIVATION", variant.activation},
                               {"BLENDS", variant.blends},
                               {"TYPES", variant.types},
                               {"BROADCASTS", variant.broadcasts},
                               {"RANK", variant.rank}});
        return {.launches = {launch}};
    }

    static int lanes_of(const Problem& problem, const DeviceFacts& device) {
        const Axes axes = problem.axes();
        int lanes = std::max(widest_access / size_of(problem.output().type), device.vector_width);
        for (int index = 0; index < std::ssize(problem.terms()); ++index) {
            if (!is_broadcast(axes.front(), index)) lanes = widest_vector(axes, index, lanes);
        }
        return lanes;
    }
};

/// For a change of layout, such as from NCHW to NHWC, in which reading and writing cannot both be
/// contiguous without a tile in local memory.
struct Transposing {
    static constexpr int tile = 64;
    static constexpr int threads = 256;
    // The tensors of the walk, as kernels_cl/portable/transpose.cl names them.
    enum { output, input, column, row };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Axes axes = problem.axes();
        const int64_t tile_bytes = tile * (tile + 1) * size_of(problem.number_type());
        return first_unmet({
            arithmetic_in(problem.number_type(), device),
            {device.max_group_size >= threads && device.local_bytes >= tile_bytes,
             "a device with room for a tile"},
            {problem.formula == Formula::scale && problem.activation == miopenActivationPASTHRU,
             "a scaled copy"},
            {axes.front().strides[output] == 1 && along_rows(axes) != axes.end(),
             "tensors that are contiguous along different axes"},
            // Shorter ones would leave most of each tile empty.
            {along_rows(axes) != axes.end() &&
                 std::min(axes.front().length, along_rows(axes)->length) >= tile / 8,
             "rows and columns of at least 8 elements"},
            worth_a_program(problem.output()),
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& /*device*/) {
        const Axes axes = problem.axes();
        const DataType type = problem.output().type;
        const int widest = widest_access / size_of(type);
        const int lanes =
            std::min(widest_vector(axes, output, widest), widest_vector(axes, input, widest));
        const kernel::Transposition shape = shape_of(axes);

        Launch launch{
            .program = program_for("kernels_cl/portable/transpose.cl", problem, threads, lanes),
            .kernel = "transpose",
            .grid = grid_of(threads, shape.walk.count),
            .arguments = {constant(shape), factors_of(problem), vector_buffer(output, type, lanes),
                          vector_buffer(input, type, lanes)},
        };
        launch.program.define({{"TILE", tile}, {"TYPE", type}, {"BLENDS", problem.blends}});
        return {.launches = {launch}};
    }

    static Axes::const_iterator along_rows(const Axes& axes) {
        return std::ranges::find(axes.begin() + 1, axes.end(), 1,
                                 [](const Axis& axis) { return axis.strides[input]; });
    }

    static kernel::Transposition shape_of(Axes axes) {
        Axis across = axes.front();
        Axis along = *along_rows(axes);
        across.strides[row] = 1;
        along.strides[column] = 1;
        axes.erase(along_rows(axes));
        axes.front() = along.in_steps_of(tile);
        axes.insert(axes.begin(), across.in_steps_of(tile));
        return {.walk = make_walk(axes),
                .row_length = along.length,
                .row_count = across.length,
                .input_row_stride = across.strides[input],
                .output_column_stride = along.strides[output]};
    }
};

constexpr Solver general_solver = make_solver<General>({100, "ElementwiseGeneral"});
constexpr Solver packed_solver = make_solver<Packed>({101, "ElementwisePacked"});
constexpr Solver transposing_solver = make_solver<Transposing>({102, "ElementwiseTransposing"});

Plan first_guess(const Problem& problem, const DeviceFacts& device) {
    const Solver& solver = **std::ranges::find_if(
        solvers(), [&](const Solver* each) { return each->refusal(problem, device).empty(); });
    return solver.plan(problem, device, solver.configs(problem, device).front());
}

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&transposing_solver, &packed_solver, &general_solver};
    return list;
}

void append_copy(Plan& plan, BufferArgument source, const Tensor& from, BufferArgument destination,
                 const Tensor& to, const DeviceFacts& device) {
    const Call unscaled = make_call({}, {});
    plan.append(first_guess({Formula::scale, {{"copy", to}, {"source", from}}}, device),
                {destination, source}, &unscaled);
}

void append_clear(Plan& plan, BufferArgument buffer, const Tensor& tensor,
                  const DeviceFacts& device) {
    const Call zero = make_call({}, {.first_factor = 0, .second_factor = 0});
    plan.append(first_guess({Formula::fill, {{"cleared", tensor}}}, device), {buffer}, &zero);
}

}  // namespace tandem::elementwise
