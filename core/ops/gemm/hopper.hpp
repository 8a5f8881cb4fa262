// What the Hopper solvers share: fitting the pipelines (kernels_cl/nvidia/hopper/persistent.cl)
// into local memory, and launching them. layout.h says what A and B are.
#pragma once

#include <functional>

#include "core/ops/gemm/gemm.hpp"
#include "core/ops/gemm/hopper_cycles.hpp"

namespace tandem::kernel {
#include "kernels_cl/nvidia/hopper/layout.h"
}

namespace tandem::gemm::hopper {

using kernel::LocalLayout;
using kernel::PipelineLayout;

static_assert(VECTOR_BYTES == TensorMapArgument::alignment);

Refusal refusal(DataType type, bool allows_tf32, const DeviceFacts& device);

inline int vector_elements(DataType type) {
    return VECTOR_BYTES / size_of(type);
}

inline int line_elements(DataType type) {
    return LINE_BYTES / size_of(type);
}

/// Whether L2 cannot keep a tensor for whatever reads it next. Passing through, it would only push
/// out what can be kept. Of the 50 MB, each half also holds copies of the other's lines.
inline bool outgrows_cache(int64_t bytes) {
    return bytes > 40 << 20;
}

inline bool has_addend(const EpilogueLayout& epilogue) {
    return (epilogue.steps & ADDEND_STEPS) != 0;
}

/// TMA's limit on a box's extent along one axis.
inline constexpr int max_box_extent = 256;

/// One axis of a tensor map, in elements.
struct MapAxis {
    int64_t length;
    int64_t stride;
    int box = 1;
    int step = 1;
};
using MapAxes = std::array<MapAxis, 5>;

/// Whether TMA can address a tensor: it wants the first axis contiguous, and the others' strides in
/// multiples of 16 bytes.
bool is_mappable(const MapAxes& axes, DataType type);

TensorMapArgument tensor_map(BufferArgument buffer, const MapAxes& axes, DataType type);

/// Gives the pipelines as many stages as fit beside the staged results. Nothing, if they would be
/// too short to keep the tensor cores fed. A stage of B serves `b_reuses` steps.
std::optional<LocalLayout> fit_pipelines(PipelineLayout a, PipelineLayout b, int b_reuses,
                                         int staging_bytes, const DeviceFacts& device);

/// Lets each group load its A once, if all its tiles have the same and a stage can be spared for
/// each of a tile's steps. Otherwise the layout is returned as it is. The tiles must not be split.
LocalLayout with_resident_a(const LocalLayout& layout, const kernel::TileGrid& tiles, int64_t steps,
                            int staging_bytes, const DeviceFacts& device);

/// What one tile asks of the mainloop (mainloop.cl).
struct TileShape {
    int n;         ///< Of one wgmma.
    int a_blocks;  ///< See LocalLayout.
    int step_mmas;
    int b_reuses = 1;
    int a_block_bytes;
    int b_part_bytes;       ///< What the MMAs may read of one part of B.
    int loaded_part_bytes;  ///< What is fetched into it.
    int staging_bytes = 0;
    bool staging_aliases_stages = false;
    bool parts_overlap = false;  ///< They lie in one box.
    int consumers = CONSUMERS;

    [[nodiscard]] int parts() const { return a_blocks == 1 ? consumers : 1; }
    [[nodiscard]] int loaded_parts() const { return parts_overlap ? 1 : parts(); }

    [[nodiscard]] std::optional<LocalLayout> layout(const DeviceFacts& device) const;
    [[nodiscard]] StepCosts step_costs() const;

    /// For so many rows, and parts of B.
    [[nodiscard]] kernel::TileGrid grid(int64_t m, int64_t b_parts, int splits,
                                        int64_t batch = 1) const;
};

struct LaunchShape {
    int n;
    int step_mmas;
    int tiles;
    int64_t steps;  ///< Of the longest tile.
    int producer_warpgroups = 1;
    int consumers = CONSUMERS;
};

/// The persistent launch, as yet without arguments.
Launch launch_of(ProgramSpec program, std::string_view kernel, const LaunchShape& shape,
                 const DeviceFacts& device);

/// Appends the epilogue's arguments and definitions, or for split-K those that store the
/// accumulators as they are, at the start of the temporary memory.
void append_epilogue(Launch& launch, DataType type, const EpilogueLayout& epilogue, bool is_split,
                     int output_width);

/// Appends the arguments of epilogue/tma_store.cl. `map_of` maps a buffer that lies like the
/// output.
void append_tma_store(Launch& launch, const EpilogueLayout& epilogue, bool evicts_first,
                      const std::function<TensorMapArgument(Slot)>& map_of);

}  // namespace tandem::gemm::hopper
