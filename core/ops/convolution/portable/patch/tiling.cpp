#include "core/ops/convolution/portable/patch/tiling.hpp"

#include <numeric>

namespace tandem::convolution {
namespace {

using kernel::fast_divmod;

constexpr int vector_bytes = 16;

int64_t reach_of(const Axis& axis) {
    return int64_t{std::max(axis.taps - 1, 0)} * axis.dilation;
}

/// The extra pixels that a range of outputs reads in each subimage.
int64_t halo_of(const Axis& axis) {
    return reach_of(axis) / axis.stride;
}

/// The pixels along an axis that is not cut. Where the last of its halo are padding, the padding at
/// the start of the next row or image serves for them.
int64_t uncut_pixels(const Axis& axis) {
    const int64_t pixels = axis.output + halo_of(axis);
    const int64_t end = int64_t{axis.input - 1} * axis.input_dilation + 1 + axis.padding;
    const int64_t past_input = pixels - divide_up(std::max<int64_t>(end, 0), axis.stride);
    const int64_t shared = std::min<int64_t>(past_input, axis.padding / axis.stride);
    return pixels - std::clamp<int64_t>(shared, 0, halo_of(axis));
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

std::optional<kernel::PatchTiling> layout_of(const Correlation& shape, PatchTiling::Tile tile,
                                             int block_width, int most_patch_pixels) {
    const auto& [layers, rows, columns] = shape.axes;
    if (std::max(halo_of(rows), halo_of(columns)) > most_patch_pixels) return std::nullopt;
    const int64_t blocks = divide_up(columns.output, block_width);
    const int64_t pitch = blocks == 1 ? uncut_pixels(columns) : block_width + halo_of(columns);
    const int64_t subimage_pixels = tile.pixels + halo_of(rows) * pitch + halo_of(columns);
    const gemm::SpatialLengths subimages{tile.has_one_layer != 0 ? 1 : std::max(layers.taps, 1),
                                         std::min<int64_t>(rows.stride, reach_of(rows) + 1),
                                         std::min<int64_t>(columns.stride, reach_of(columns) + 1)};
    const double all_pixels =
        product(shape.images, layers.output, blocks, uncut_pixels(rows), pitch);
    if (product(subimages[0], subimages[1], subimages[2], subimage_pixels) > most_patch_pixels ||
        2 * all_pixels > kernel::max_narrow_index)
        return std::nullopt;
    return kernel::PatchTiling{
        .columns = fast_divmod(pitch),
        .rows = fast_divmod(uncut_pixels(rows)),
        .blocks = fast_divmod(blocks),
        .layers = fast_divmod(layers.output),
        .block_width = block_width,
        .tiles = static_cast<int>(divide_up(static_cast<int64_t>(all_pixels), tile.pixels)),
        .subimage_pixels = fast_divmod(subimage_pixels),
        .subimages = index_shape(1, subimages),
        .taps = index_shape(1, lengths_of(shape, &Axis::taps)),
        .slice_groups = slice_groups(shape)};
}

}  // namespace

std::optional<PatchTiling> PatchTiling::best(const Problem& problem, const Correlation& shape,
                                             Tile tile, const DeviceFacts& device) {
    const bool is_wgrad = problem.direction == Direction::backward_weights;
    const int own_vectors = device.has_few_registers ? 8 : tile.threads > 128 ? 10 : 16;
    const int most_patch_pixels =
        own_vectors * tile.threads * vector_bytes / SLICE_BYTES - (is_wgrad ? tile.pixels : 0);
    // A pixel of the patch takes about as long as four taps of a pixel in the tile.
    const auto work = [&](const kernel::PatchTiling& layout) {
        return product(layout.tiles,
                       product(4, layout.subimages.count, layout.subimage_pixels.value) +
                           product(tile.pixels, 4 + layout.taps.count));
    };
    const int row = shape.axes[2].output;
    std::optional<kernel::PatchTiling> best;
    for (const int widest : {row, 64, 32, 16, 8}) {
        const auto layout = layout_of(shape, tile, even_part(row, widest), most_patch_pixels);
        if (layout && (!best || work(*layout) < work(*best))) best = layout;
    }
    if (!best) return std::nullopt;
    const PatchTiling tiling{shape, *best, tile, is_wgrad, problem.needs_wide_index()};
    const int narrowest =
        std::min(tiling.input_access(), is_wgrad ? tiling.output_access() : INT_MAX);
    if (tile.feeds_async != 0 && narrowest * tiling.element_bytes() < vector_bytes)
        return std::nullopt;
    return tiling;
}

int PatchTiling::patch_pixels() const {
    return static_cast<int>(
        round_up(int64_t{layout.subimages.count} * layout.subimage_pixels.value, 64));
}

int PatchTiling::feed_bytes() const {
    return (patch_pixels() + (is_wgrad ? tile.pixels : 0)) *
           ((1 + tile.feeds_async) * PIXEL_BYTES + index_bytes());
}

int PatchTiling::feed_registers() const {
    if (tile.feeds_async != 0) return 0;
    const auto words = [&](int pixels, int access) {
        return pixels * SLICE_BYTES / std::min(std::max(access, 1) * element_bytes(), 4);
    };
    const int of_input = words(patch_pixels(), input_access());
    return (of_input + (is_wgrad ? words(tile.pixels, output_access()) : 0)) / tile.threads;
}

double PatchTiling::access_cycles() const {
    const auto per_pixel = [&](int access) { return access * element_bytes() >= 8 ? 2.5 : 5; };
    // In NCHW, a phase writes only a part of every sector.
    const bool writes_parts =
        output_access() == ALONG_PIXELS && shape.epilogue.output.spatial[2] > 1;
    return patch_pixels() * per_pixel(input_access()) +
           tile.pixels * per_pixel(output_access()) * (writes_parts ? 6 : 1);
}

int PatchTiling::access_to(const View& view, int channels) const {
    if (view.inner != 1) return ALONG_PIXELS;
    const int64_t all = int64_t{layout.slice_groups} * channels | int64_t{shape.groups} * channels |
                        view.offset | view.outer | view.spatial[0] | view.spatial[1] |
                        view.spatial[2];
    return static_cast<int>(std::gcd(all, vector_bytes / element_bytes()));
}

int PatchTiling::input_access() const {
    return access_to(shape.input, shape.channels);
}

int PatchTiling::output_access() const {
    return access_to(shape.epilogue.output, shape.filters);
}

int64_t PatchTiling::grid_height(int64_t most) const {
    const int64_t allowed = std::clamp<int64_t>(most / slices(), 1, Grid::max_outer_groups);
    return divide_up(layout.tiles, divide_up(layout.tiles, allowed));
}

void PatchTiling::start(Launch& launch, int64_t groups, int local_bytes,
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
                           {"TILE_PIXELS", tile.pixels},
                           {"PATCH_PIXELS", patch_pixels()},
                           {"DILATES_INPUT", std::ranges::any_of(shape.axes, is_dilated)},
                           {"INPUT_ACCESS", input_access()},
                           {"FEEDS_ASYNC", tile.feeds_async},
                           {"HAS_ONE_LAYER", tile.has_one_layer},
                           {"HOLDS_BACK_NEXT", 1},
                           {"LARGE_LOCAL_BYTES", launch.large_local_bytes}});
    if (tile.feeds_async != 0) launch.program.parts.emplace_back("kernels_cl/nvidia/cp_async.cl");
    if (is_wgrad) launch.program.define({{"GRADIENT_ACCESS", output_access()}});
}

void append_reduction(Plan& plan, const Problem& problem, int64_t splits,
                      const DeviceFacts& device) {
    const Correlation gradient = lower(problem);
    gemm::Gemm sums = gemm_of(problem, gradient);
    sums.shape.rows = index_shape(gradient.images, lengths_of(gradient, &Axis::output), true);
    sums.shape.splits = static_cast<int>(splits);
    // The pixels that are no outputs have zeros in dy, which make a NaN of an infinity in x.
    recompute_nans(sums.append_reduction(plan, {false, 1}, device), problem, sums);
}

}  // namespace tandem::convolution
