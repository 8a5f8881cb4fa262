// What the two Hopper solvers share: cutting tensors into boxes for the copy engine, and the size
// and speed of the pipeline (kernels_cl/nvidia/hopper.h and hopper_pipeline.cl).
#pragma once

#include "core/ops/convolution/gemm.hpp"
#include "core/solver/solver.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper.h"
}

namespace tandem::convolution::hopper {

inline constexpr int box_side = 64;
inline constexpr int box_bytes = box_side * box_side * 2;

using Spatial = std::array<int, SPATIAL_AXES>;

Spatial spatial_of(const Correlation& shape, int Axis::* member);

/// What both solvers need of a problem.
Refusal refusal(const Problem& problem, const DeviceFacts& device);

/// Points that boxes are to cover, and how far apart the input's elements are for them.
struct Points {
    Spatial lengths;
    Spatial steps;
    int planes;
};

enum class BoxSize { up_to_64, exactly_64 };

/// The shape of box of which the fewest cover the points.
kernel::Boxes cover(const Points& points, BoxSize size);

kernel::Digits slices_of(const Spatial& lengths, int planes);

/// A tensor as a map sees it: one of its two plane axes is contiguous, and the other is outermost.
struct MappedTensor {
    Slot slot;
    const View& view;
    int contiguous_length;
    Spatial lengths;
    int planes;
    int64_t plane_stride;
};

TensorMapArgument map_of(DataType type, const MappedTensor& tensor, const kernel::Boxes& boxes,
                         const Spatial& steps = {1, 1, 1});

/// Where each point reads one element of the input and skips the rest, the step moves into the
/// input's stride: `length` and `step` name the axis's members for the points.
void fold_steps(Correlation& shape, int Axis::* length, int Axis::* step, int Axis::* other_length);

struct Tile {
    int rows;
    int filters;
};

inline constexpr std::array<Tile, 5> tiles{
    {{128, 64}, {128, 128}, {256, 64}, {128, 256}, {256, 128}}};

/// The cycles that one step of a tile takes, while `busy_units` multiprocessors share the cache.
double step_cycles(Tile tile, int64_t busy_units);

struct Pipeline {
    Tile tile;
    int extra_bytes;  ///< Of local memory, after the stages.
    bool input_transposed;
    bool weights_transposed;
};

/// Adds the pipeline's definitions, local memory and grid to a launch.
void configure(Launch& launch, const Pipeline& pipeline, int tile_count, const DeviceFacts& device);

}  // namespace tandem::convolution::hopper
