// The pooling solvers (kernels_cl/portable/pooling).
#include <numeric>

#include "core/ops/common/variants.hpp"
#include "core/ops/pooling/shape.hpp"

namespace tandem::pooling {
namespace {

using streaming::Variant;

/// How a program shares the written tensor among its threads.
struct Partition {
    std::string_view file;
    int vector_axis;  ///< The axis along which a thread has lanes.
    int lanes;
    int x_lanes;  ///< How many of the lanes move as one vector.
    int y_lanes;
    std::vector<ProgramSpec::Definition> definitions;
};

void number_threads(kernel::Pooling& shape, Direction direction, const Partition& partition,
                    int side) {
    constexpr std::array channels_first{POOLING_WIDTH, POOLING_HEIGHT, POOLING_DEPTH,
                                        POOLING_CHANNELS, POOLING_IMAGES};
    constexpr std::array channels_last{POOLING_CHANNELS, POOLING_WIDTH, POOLING_HEIGHT,
                                       POOLING_DEPTH, POOLING_IMAGES};
    shape.thread_count = 1;
    for (int place = 0; const int axis : shape.has_channels_last ? channels_last : channels_first) {
        const kernel::PoolingAxis& along = shape.axes[axis];
        int64_t length = direction == Direction::forward ? along.output : along.input;
        if (axis == partition.vector_axis) {
            length /= partition.lanes;
        } else if (axis >= POOLING_HEIGHT) {
            length = divide_up(length + along.padding % side, side);
        }
        shape.thread_lengths[place++] = kernel::fast_divmod(length);
        shape.thread_count *= length;
    }
}

bool has_vectors_along(const Tensor& tensor, int along, int lanes) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        const int64_t stride = tensor.strides[axis];
        if (axis == along ? stride != 1 : stride % lanes != 0) return false;
    }
    return tensor.lengths[along] % lanes == 0;
}

bool has_vectors_along(const Problem& problem, int axis, int x_lanes, int y_lanes) {
    return has_vectors_along(problem.x, axis, x_lanes) &&
           has_vectors_along(problem.y, axis, y_lanes) &&
           has_vectors_along(problem.index_order, axis, y_lanes);
}

Partition in_points(const Problem& problem, Variant variant) {
    const int widest =
        variant == Variant::tuned ? elementwise::widest_access / size_of(problem.x.type) : 1;
    const auto lanes = static_cast<int>(std::gcd(problem.x.lengths[1], widest));
    const bool is_vectorised = has_vectors_along(problem, 1, lanes, lanes);
    return {.file = "kernels_cl/portable/pooling/points.cl",
            .vector_axis = POOLING_CHANNELS,
            .lanes = lanes,
            .x_lanes = is_vectorised ? lanes : 1,
            .y_lanes = is_vectorised ? lanes : 1,
            .definitions = {{"VECTORISED", is_vectorised}}};
}

/// For rows that are whole vectors, and the narrow windows that networks have.
std::optional<Partition> in_strips(const Problem& problem, const kernel::Pooling& shape) {
    constexpr int widest_window = 5;
    const kernel::PoolingAxis& along = shape.axes[POOLING_WIDTH];
    const auto stride = static_cast<int>(along.stride.value);
    const bool windows_meet_row =
        along.padding < along.window && (along.output - 1) * stride - along.padding < along.input;
    const bool has_long_indices = problem.index_bytes > 4 && problem.needs_wide_index();
    if (along.window > widest_window || !windows_meet_row || stride > 2 || has_long_indices)
        return std::nullopt;
    for (int lanes = elementwise::widest_access / size_of(problem.x.type); lanes > 1; lanes /= 2) {
        const int y_lanes = problem.direction == Direction::forward ? lanes : lanes / stride;
        if (!has_vectors_along(problem, problem.x.rank() - 1, lanes, y_lanes)) continue;
        return Partition{
            .file = "kernels_cl/portable/pooling/strips.cl",
            .vector_axis = POOLING_WIDTH,
            .lanes = lanes,
            .x_lanes = lanes,
            .y_lanes = y_lanes,
            .definitions = {
                {"WINDOW", along.window}, {"STRIDE", stride}, {"PADDING", along.padding}}};
    }
    return std::nullopt;
}

int unrolled_reach(const kernel::Pooling& shape, Direction direction) {
    constexpr int most = 3;
    int64_t reach = 1;
    for (const int axis : {POOLING_HEIGHT, POOLING_WIDTH}) {
        const kernel::PoolingAxis& along = shape.axes[axis];
        const int64_t step = direction == Direction::forward ? 1 : along.stride.value;
        reach = std::max(reach, divide_up(along.window, step));
    }
    return reach <= most ? static_cast<int>(reach) : 0;
}

struct Kernels {
    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        const DataType type = problem.x.type;
        kernel::Pooling shape = lower(problem);
        const std::optional<Partition> strips =
            variant == Variant::tuned && shape.has_channels_last == 0 ? in_strips(problem, shape)
                                                                      : std::nullopt;
        Partition partition = strips.value_or(in_points(problem, variant));
        const bool in_squares = variant == Variant::tuned &&
                                problem.direction == Direction::backward &&
                                shape.axes[POOLING_HEIGHT].stride.value == 2 &&
                                shape.axes[POOLING_WIDTH].stride.value == 2;
        const int side = in_squares ? 2 : 1;
        number_threads(shape, problem.direction, partition, side);

        const streaming::Program program{partition.file, variant,
                                         streaming::independent_threads(device), partition.lanes,
                                         problem.needs_wide_index()};
        partition.definitions.insert(partition.definitions.end(),
                                     {{"TYPE", type},
                                      {"MODE", shape.mode},
                                      {"SIDE", side},
                                      {"INDEX_BYTES", shape.index_bytes},
                                      {"CHANNELS_LAST", shape.has_channels_last},
                                      {"HAS_DEPTH", problem.pooling.rank() == 3},
                                      {"REACH", unrolled_reach(shape, problem.direction)}});
        ProgramSpec spec = program.with(partition.definitions);
        spec.define({streaming::block_terms(terms_of_a_sum(shape, problem.direction))});
        const int index_alignment =
            std::clamp(partition.y_lanes * problem.index_bytes, 1, elementwise::widest_access);
        return {.launches = {{
                    .program = std::move(spec),
                    .kernel =
                        problem.direction == Direction::forward ? "pool_forward" : "pool_backward",
                    .grid = elementwise::grid_of(program.threads,
                                                 divide_up(shape.thread_count, program.threads)),
                    .arguments = {constant(shape),
                                  elementwise::vector_buffer(slot::x, type, partition.x_lanes),
                                  elementwise::vector_buffer(slot::y, type, partition.y_lanes),
                                  BufferArgument{slot::indices, index_alignment}},
                }}};
    }
};

}  // namespace

std::span<const Solver* const> solvers() {
    static const auto portable =
        streaming::solvers_of<Kernels>({300, "PoolingGeneral"}, {301, "PoolingTuned"});
    static const std::array list{TANDEM_SOLVER(cpu_solver), portable.front(), portable.back()};
    return list;
}

}  // namespace tandem::pooling
