#include "core/ops/convolution/portable/sheet/sheet.hpp"

#include <numeric>

namespace tandem::convolution {
namespace {

using kernel::fast_divmod;

constexpr int vector_bytes = 16;

int64_t reach_of(const Axis& axis) {
    return int64_t{std::max(axis.taps - 1, 0)} * axis.dilation;
}

/// The extra slots that a run of outputs reads in each plane.
int64_t halo_of(const Axis& axis) {
    return reach_of(axis) / axis.stride;
}

/// The slots along an axis that is not cut. Where the last of its halo are padding, the padding at
/// the start of the next run serves for them.
int64_t uncut_slots(const Axis& axis) {
    const int64_t slots = axis.output + halo_of(axis);
    const int64_t end = int64_t{axis.input - 1} * axis.input_dilation + 1 + axis.padding;
    const int64_t past_input = slots - divide_up(std::max<int64_t>(end, 0), axis.stride);
    const int64_t shared = std::min<int64_t>(past_input, axis.padding / axis.stride);
    return slots - std::clamp<int64_t>(shared, 0, halo_of(axis));
}

/// As many as fit in a slice, or a few less if only those make whole vectors.
int slice_groups(const Correlation& shape) {
    const int bytes = size_of(static_cast<DataType>(shape.input_type));
    const int most =
        std::min(SLICE_BYTES / bytes / std::max(shape.channels, shape.filters), shape.groups);
    for (int groups = most; 2 * groups > most && most < shape.groups; --groups) {
        if ((groups * shape.channels | groups * shape.filters) * bytes % vector_bytes == 0)
            return groups;
    }
    return most;
}

double product(auto... factors) {
    return (static_cast<double>(factors) * ...);
}

std::optional<kernel::Sheet> layout_of(const Correlation& shape, int slots, int block_width,
                                       int most_patch_slots) {
    const auto& [layers, rows, columns] = shape.axes;
    if (std::max(halo_of(rows), halo_of(columns)) > most_patch_slots) return std::nullopt;
    const int64_t blocks = divide_up(columns.output, block_width);
    const int64_t pitch = blocks == 1 ? uncut_slots(columns) : block_width + halo_of(columns);
    const int64_t plane_slots = slots + halo_of(rows) * pitch + halo_of(columns);
    const gemm::SpatialLengths planes{std::max(layers.taps, 1),
                                      std::min<int64_t>(rows.stride, reach_of(rows) + 1),
                                      std::min<int64_t>(columns.stride, reach_of(columns) + 1)};
    const double all_slots = product(shape.images, layers.output, blocks, uncut_slots(rows), pitch);
    if (product(planes[0], planes[1], planes[2], plane_slots) > most_patch_slots ||
        2 * all_slots > kernel::max_narrow_index)
        return std::nullopt;
    return kernel::Sheet{
        .columns = fast_divmod(pitch),
        .rows = fast_divmod(uncut_slots(rows)),
        .blocks = fast_divmod(blocks),
        .layers = fast_divmod(layers.output),
        .block_width = block_width,
        .tiles = static_cast<int>(divide_up(static_cast<int64_t>(all_slots), slots)),
        .plane_slots = fast_divmod(plane_slots),
        .planes = index_shape(1, planes),
        .taps = index_shape(1, lengths_of(shape, &Axis::taps)),
        .slice_groups = slice_groups(shape)};
}

}  // namespace

std::optional<Sheet> Sheet::best(const Problem& problem, const Correlation& shape, Tile tile,
                                 const DeviceFacts& device) {
    const bool is_wgrad = problem.direction == Direction::backward_weights;
    const int own_vectors = device.has_few_registers ? 8 : tile.threads > 128 ? 10 : 16;
    const int most_patch_slots =
        own_vectors * tile.threads * vector_bytes / SLICE_BYTES - (is_wgrad ? tile.slots : 0);
    // A slot of the patch takes about as long as four taps of a slot in the tile.
    const auto work = [&](const kernel::Sheet& layout) {
        return product(layout.tiles, product(4, layout.planes.count, layout.plane_slots.value) +
                                         product(tile.slots, 4 + layout.taps.count));
    };
    const int row = shape.axes[2].output;
    std::optional<kernel::Sheet> best;
    for (const int widest : {row, 64, 32, 16, 8}) {
        const auto layout = layout_of(shape, tile.slots, even_part(row, widest), most_patch_slots);
        if (layout && (!best || work(*layout) < work(*best))) best = layout;
    }
    if (!best) return std::nullopt;
    return Sheet{shape, *best, tile, is_wgrad, problem.needs_wide_index()};
}

int Sheet::patch_slots() const {
    return static_cast<int>(round_up(int64_t{layout.planes.count} * layout.plane_slots.value, 64));
}

int Sheet::feed_bytes() const {
    return (patch_slots() + (is_wgrad ? tile.slots : 0)) * (PIXEL_BYTES + index_bytes());
}

int Sheet::feed_registers() const {
    const auto words = [&](int slots, int access) {
        return slots * SLICE_BYTES / std::min(std::max(access, 1) * element_bytes(), 4);
    };
    const int of_input = words(patch_slots(), input_access());
    return (of_input + (is_wgrad ? words(tile.slots, output_access()) : 0)) / tile.threads;
}

double Sheet::access_cycles() const {
    const auto per_slot = [&](int access) { return access * element_bytes() >= 8 ? 2.5 : 5; };
    // In planes, a phase writes only a part of every sector.
    const bool writes_parts =
        output_access() == ALONG_SLOTS && shape.epilogue.output.spatial[2] > 1;
    return patch_slots() * per_slot(input_access()) +
           tile.slots * per_slot(output_access()) * (writes_parts ? 6 : 1);
}

int Sheet::access_to(const View& view, int channels) const {
    if (view.inner != 1) return ALONG_SLOTS;
    const int64_t all = int64_t{layout.slice_groups} * channels | int64_t{shape.groups} * channels |
                        view.offset | view.outer | view.spatial[0] | view.spatial[1] |
                        view.spatial[2];
    return static_cast<int>(std::gcd(all, vector_bytes / element_bytes()));
}

int Sheet::input_access() const {
    return access_to(shape.input, shape.channels);
}

int Sheet::output_access() const {
    return access_to(shape.epilogue.output, shape.filters);
}

int64_t Sheet::groups_of_slice(int64_t most) const {
    const int64_t allowed = std::clamp<int64_t>(most / slices(), 1, Grid::max_outer_groups);
    return divide_up(layout.tiles, divide_up(layout.tiles, allowed));
}

void Sheet::start(Launch& launch, int64_t groups, int local_bytes,
                  const DeviceFacts& device) const {
    const auto alignment_of = [&](int access) { return std::max(access, 1) * element_bytes(); };
    const auto is_dilated = [](const Axis& axis) { return axis.input_dilation > 1; };
    launch.grid = {tile.threads, {slices(), groups, 1}};
    launch.arguments = {
        constant(shape), constant(layout),
        BufferArgument{slot::input, alignment_of(input_access())},
        BufferArgument{slot::weights, is_wgrad ? alignment_of(output_access()) : element_bytes()}};
    if (local_bytes > device.local_bytes)
        launch.large_local_bytes = static_cast<int>(round_up(local_bytes, vector_bytes));
    launch.is_dependent_launch = true;
    launch.program.define({{"THREADS", tile.threads},
                           {"TILE_SLOTS", tile.slots},
                           {"PATCH_SLOTS", patch_slots()},
                           {"DILATES_INPUT", std::ranges::any_of(shape.axes, is_dilated)},
                           {"INPUT_ACCESS", input_access()},
                           {"HOLDS_BACK_NEXT", 1},
                           {"LARGE_LOCAL_BYTES", launch.large_local_bytes}});
    if (is_wgrad) launch.program.define({{"GRADIENT_ACCESS", output_access()}});
}

void append_reduction(Plan& plan, const Problem& problem, int64_t splits,
                      const DeviceFacts& device) {
    const Correlation gradient = lower(problem);
    gemm::Gemm sums = gemm_of(problem, gradient);
    sums.shape.rows = index_shape(gradient.images, lengths_of(gradient, &Axis::output), true);
    sums.shape.splits = static_cast<int>(splits);
    // The slots that are no outputs have zeros in dy, which make a NaN of an infinity in x.
    recompute_nans(sums.append_reduction(plan, {false, 1}, device), problem, sums);
}

}  // namespace tandem::convolution
