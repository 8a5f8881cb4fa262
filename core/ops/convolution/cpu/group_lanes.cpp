// Convolution on a CPU with too few filters in a group to fill a vector: depthwise layers, narrow
// groups, and a network's last layer (kernels_cl/cpu/convolution/group_lanes.cl).
#include "core/ops/convolution/cpu/boxes.hpp"
#include "core/ops/convolution/cpu/own_kernel.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution/group_lanes.h"
}

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;
using kernel::GroupLanes;

/// A single group is dealt out to the lanes by its channels, and the kernel adds up their results.
Correlation shape_of(const Problem& problem, const DeviceFacts& device) {
    Correlation shape = walked_shape(problem);
    const int width = cpu::RegisterTile(device).width;
    if (shape.groups > 1 || shape.channels % width != 0 || is_wgrad(problem)) return shape;
    shape.groups = width;
    shape.channels /= width;
    for (View* view : {&shape.input, &shape.weights}) {
        view->group = view->inner;
        view->inner *= width;
    }
    return shape;
}

/// The vectors of weights, or of their sums in whole strips, that a vector of groups has.
int64_t weights_of(const Correlation& shape) {
    return shape.filters * round_up(shape.channels * tap_count(shape), STRIP);
}

int64_t divide_down(int64_t dividend, int64_t divisor) {
    return dividend >= 0 ? dividend / divisor : -divide_up(-dividend, divisor);
}

/// Nothing, if an item has no room for the boxes' patch, or if they would not start with a phase.
std::optional<GroupLanes> layout_of(const Correlation& shape, const Boxes& outputs) {
    GroupLanes layout{.outputs = outputs, .k = static_cast<int>(shape.channels * tap_count(shape))};
    int64_t vectors = 1;
    for (int index = SPATIAL_AXES - 1; index >= 0; --index) {
        const Axis& axis = shape.axes[index];
        const int64_t extent = outputs.extents[1 + index];
        if (extent < axis.output && extent % axis.input_dilation != 0) return std::nullopt;
        const int64_t reach = (extent - 1) * axis.stride + int64_t{axis.taps - 1} * axis.dilation;
        const int64_t first = -divide_down(axis.padding, axis.input_dilation);
        const int64_t last =
            std::max(divide_down(reach - axis.padding, axis.input_dilation), first);
        layout.first_inputs[index] = static_cast<int>(first);
        layout.patch_extents[index] = static_cast<int>(last - first + 1);
        layout.patch_steps[1 + index] = vectors;
        vectors *= last - first + 1;
        if (vectors * outputs.extents[0] * shape.channels > MAX_PATCH_VECTORS) return std::nullopt;
    }
    layout.patch_steps[0] = vectors;
    layout.channel_step = static_cast<int>(vectors * outputs.extents[0]);
    return layout;
}

/// The layouts that fit. Boxes of long rows are the faster to move, and compact ones have less
/// halo.
std::vector<GroupLanes> layouts_of(const Correlation& shape) {
    IndexSpace space(shape.images, shape, &Axis::output, false);
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        space.granules[1 + axis] = shape.axes[axis].input_dilation;
    std::vector<GroupLanes> layouts;
    for (const auto& [rows, columns] :
         {std::pair{MAX_BOX_OUTPUTS, MAX_BOX_OUTPUTS}, {MAX_BOX_OUTPUTS, 64}, {8, 16}}) {
        space.max_extents[2] = rows;
        space.max_extents[3] = columns;
        for (int most = MAX_BOX_OUTPUTS; most > 0;) {
            const Boxes outputs = cut_into_boxes(space, most);
            if (const auto layout = layout_of(shape, outputs)) layouts.push_back(*layout);
            most = volume_of(outputs) * 7 / 8;
        }
    }
    return layouts;
}

struct Sharing {
    GroupLanes layout;
    int64_t box_shares;
    int64_t vector_shares;
};

// Costs are in cycles, as measured with AVX2.
constexpr double moving = 3;  ///< A vector, to or from a tensor.
constexpr double calling = 200;

/// Of one box and one vector of groups.
double cost_of(const GroupLanes& layout, const Problem& problem, const Correlation& shape,
               int width) {
    constexpr double multiplying = 0.6;
    constexpr double starting_a_row = 60;
    constexpr double first_level_bytes = 24 * 1024;
    // With the channels last, the next vectors find a pixel's cache lines only in a small box.
    constexpr double most_cached_pixels = 1200;

    const Boxes& boxes = layout.outputs;
    const double outputs = volume_of(boxes);
    const double patch = layout.channel_step * shape.channels;
    const bool has_dense_lanes = shape.input.group <= shape.channels;
    const bool has_whole_rows = boxes.extents[BOX_AXES - 1] == boxes.lengths[BOX_AXES - 1];
    double moves = moving * (patch + outputs * shape.filters);
    if (has_dense_lanes && patch + outputs > most_cached_pixels) moves *= 2;
    if (!has_dense_lanes && !has_whole_rows)
        moves += starting_a_row * patch / layout.patch_extents[SPATIAL_AXES - 1];
    const double multiplies = multiplying * (outputs + STRIP) *
                              static_cast<double>(weights_of(shape)) / phase_count(problem);
    const bool is_cached = (patch + outputs) * width * size_of(miopenFloat) <= first_level_bytes;
    return (calling + moves + multiplies) * (is_cached ? 1 : 1.15);
}

double cost_of(const Sharing& sharing, const Problem& problem, const Correlation& shape,
               const DeviceFacts& device) {
    constexpr double listing = 1.5;
    constexpr double reducing = 30'000;

    const GroupLanes& layout = sharing.layout;
    const int width = cpu::RegisterTile(device).width;
    const auto vectors =
        static_cast<double>(divide_up(divide_up(shape.groups, width), sharing.vector_shares));
    const auto boxes = static_cast<double>(divide_up(count_of(layout.outputs), sharing.box_shares));
    const double per_box = calling + listing * (layout.channel_step + volume_of(layout.outputs)) +
                           vectors * cost_of(layout, problem, shape, width);
    const double per_item =
        vectors * moving * static_cast<double>(weights_of(shape)) + boxes * per_box;
    const int64_t turns =
        divide_up(sharing.box_shares * sharing.vector_shares, device.compute_units);
    return static_cast<double>(turns) * per_item +
           (is_wgrad(problem) && sharing.box_shares > 1 ? reducing : 0);
}

Sharing share_out(const Problem& problem, const Correlation& shape, const DeviceFacts& device) {
    const int64_t vectors = divide_up(shape.groups, cpu::RegisterTile(device).width);
    const int64_t most_vectors =
        std::min<int64_t>(MAX_WEIGHTS / weights_of(shape), MAX_SCALES / shape.filters);
    const int64_t most_splits = is_wgrad(problem) ? max_splits(lower(problem)) : INT32_MAX;
    std::vector<Sharing> candidates;
    for (const GroupLanes& layout : layouts_of(shape)) {
        const int64_t boxes = count_of(layout.outputs);
        for (int64_t shares = std::min({int64_t{device.compute_units}, boxes, most_splits});
             shares > 0; shares /= 2)
            candidates.push_back(
                {layout, shares, cpu::balanced_parts(vectors, most_vectors, shares, device)});
    }
    return std::ranges::min(candidates, {}, [&](const Sharing& sharing) {
        return cost_of(sharing, problem, shape, device);
    });
}

struct CpuGroupLanes {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.w.type, device); !reason.empty())
            return reason;
        constexpr int most_channels = 4;
        const Correlation shape = shape_of(problem, device);
        const Refusal reason = first_unmet({
            {shape.filters <= most_channels &&
                 (problem.groups > 1 ? shape.channels <= most_channels : shape.groups > 1),
             "at most 4 filters in a group, and at most 4 channels or, in one group and not for "
             "its weight gradient, whole vectors of them"},
            {phase_count(problem) <= MAX_PHASES && !has_vectorised_tensor(problem),
             "unvectorised tensors, and a data gradient's strides to multiply to at most 64"},
            folded_epilogue(problem),
            {fits_gemm_indices(problem) && problem.groups <= Grid::max_outer_groups,
             "fewer than 2^30 positions, and at most 65535 groups"},
            {shape.channels * tap_count(shape) <= MAX_K && weights_of(shape) <= MAX_WEIGHTS,
             "at most 2048 weights for a lane in a filter, and about 6144 in all"},
        });
        if (!reason.empty()) return reason;
        return layouts_of(shape).empty() ? "a smaller stride or dilation" : "";
    }

    /// A single group's implicit GEMM leaves lanes empty, but here each filter loads all of the
    /// patch.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = walked_shape(problem);
        return problem.groups > 1 ||
               (tap_count(shape) > 1 && 2 * shape.filters < cpu::RegisterTile(device).width);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = shape_of(problem, device);
        auto [layout, box_shares, vector_shares] = share_out(problem, shape, device);
        layout.adds_lanes = problem.groups == 1;
        return plan_with(problem,
                         {.file = "kernels_cl/cpu/convolution/group_lanes.cl",
                          .name = is_wgrad(problem) ? "convolve_groups_wgrad" : "convolve_groups",
                          .grid = {1, {box_shares, vector_shares, 1}},
                          .shape = shape,
                          .layout = constant(layout)},
                         device);
    }
};

}  // namespace

extern constexpr Solver cpu_group_lanes_solver =
    make_solver<CpuGroupLanes>({17, "ConvCpuGroupLanes", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution
