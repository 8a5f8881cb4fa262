// The pooling solvers (kernels_cl/portable/pooling.cl).
#include <numeric>

#include "core/ops/pooling/problem.hpp"
#include "core/ops/streaming/variants.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/pooling.h"
}  // namespace tandem::kernel

namespace tandem::pooling {
namespace {

using streaming::Variant;

kernel::Pooling lower(const Problem& problem) {
    kernel::Pooling shape{
        .type = problem.x.type,
        .mode = problem.pooling.mode,
        .index_bytes = problem.index_bytes,
        .indexes_window = problem.pooling.index_mode == miopenPoolingWorkspaceIndexMask};
    const int rank = problem.x.rank();
    shape.axes[POOLING_DEPTH] = {
        .input = 1, .output = 1, .window = 1, .stride = kernel::make_divisor(1)};
    for (int axis = 0; axis < rank; ++axis) {
        const auto spatial = [axis](const Extents& values, int otherwise) {
            return axis >= 2 ? static_cast<int>(values[axis - 2]) : otherwise;
        };
        shape.axes[axis < 2 ? axis : axis + POOLING_AXES - rank] = {
            .x_stride = problem.x.strides[axis],
            .y_stride = problem.y.strides[axis],
            .index_stride = problem.index_order.strides[axis],
            .input = static_cast<int>(problem.x.lengths[axis]),
            .output = static_cast<int>(problem.y.lengths[axis]),
            .window = spatial(problem.pooling.window, 1),
            .padding = spatial(problem.pooling.pads, 0),
            .stride = kernel::make_divisor(spatial(problem.pooling.strides, 1))};
    }
    return shape;
}

void number_threads(kernel::Pooling& shape, Direction direction, int lanes, int side) {
    constexpr std::array channels_first{POOLING_WIDTH, POOLING_HEIGHT, POOLING_DEPTH,
                                        POOLING_CHANNELS, POOLING_IMAGES};
    constexpr std::array channels_last{POOLING_CHANNELS, POOLING_WIDTH, POOLING_HEIGHT,
                                       POOLING_DEPTH, POOLING_IMAGES};
    shape.thread_count = 1;
    for (int place = 0; const int axis : shape.has_channels_last ? channels_last : channels_first) {
        const kernel::PoolingAxis& along = shape.axes[axis];
        int64_t length = direction == Direction::forward ? along.output : along.input;
        if (axis == POOLING_CHANNELS) length /= lanes;
        if (axis >= POOLING_HEIGHT) length = divide_up(length + along.padding % side, side);
        shape.radices[place++] = kernel::make_divisor(length);
        shape.thread_count *= length;
    }
}

bool has_packs_of_channels(const Tensor& tensor, int lanes) {
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        if (axis == 1 ? tensor.strides[axis] != 1 : tensor.strides[axis] % lanes != 0) return false;
    }
    return true;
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
    using Problem = pooling::Problem;

    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        const DataType type = problem.x.type;
        const int widest =
            variant == Variant::tuned ? elementwise::widest_access / size_of(type) : 1;
        const auto lanes = static_cast<int>(std::gcd(problem.x.lengths[1], widest));
        const bool in_packs = has_packs_of_channels(problem.x, lanes) &&
                              has_packs_of_channels(problem.y, lanes) &&
                              has_packs_of_channels(problem.index_order, lanes);
        kernel::Pooling shape = lower(problem);
        shape.has_channels_last = problem.x.strides[1] < problem.x.strides[problem.x.rank() - 1];
        const bool in_squares = variant == Variant::tuned &&
                                problem.direction == Direction::backward &&
                                shape.axes[POOLING_HEIGHT].stride.value == 2 &&
                                shape.axes[POOLING_WIDTH].stride.value == 2;
        const int side = in_squares ? 2 : 1;
        number_threads(shape, problem.direction, lanes, side);

        const streaming::Program program{"kernels_cl/portable/pooling.cl", variant,
                                         streaming::independent_threads(device), lanes,
                                         problem.needs_wide_index()};
        const int moved = in_packs ? lanes : 1;
        const int index_alignment =
            std::clamp(moved * problem.index_bytes, 1, elementwise::widest_access);
        return {.launches = {{
                    .program = program.with({{"TYPE", type},
                                             {"MODE", shape.mode},
                                             {"INDEX_BYTES", shape.index_bytes},
                                             {"CHANNELS_LAST", shape.has_channels_last},
                                             {"IN_PACKS", in_packs},
                                             {"HAS_DEPTH", problem.pooling.rank() == 3},
                                             {"SIDE", side},
                                             {"REACH", unrolled_reach(shape, problem.direction)}}),
                    .kernel =
                        problem.direction == Direction::forward ? "pool_forward" : "pool_backward",
                    .grid = elementwise::grid_of(program.threads,
                                                 divide_up(shape.thread_count, program.threads)),
                    .arguments = {constant(shape), elementwise::packed_buffer(slot::x, type, moved),
                                  elementwise::packed_buffer(slot::y, type, moved),
                                  BufferArgument{slot::indices, index_alignment}},
                }}};
    }
};

}  // namespace

std::span<const Solver* const> solvers() {
    return streaming::solvers_of<Kernels>({300, "PoolingGeneral"}, {301, "PoolingTuned"});
}

}  // namespace tandem::pooling
