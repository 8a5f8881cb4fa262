#include "core/ops/convolution/nvidia/hopper/mapped_tensor.hpp"

#include <numeric>
#include <utility>

namespace tandem::convolution::hopper {
namespace {

/// In the order of along_inner() and its siblings in boxes.cl.
MapAxes map_axes(const MappedTensor& tensor, const Box& box, const Spatial& steps,
                 int inner_bytes) {
    const auto spatial = [&](int axis) {
        return MapAxis{tensor.lengths[axis], tensor.view.spatial[axis], box.extents[axis],
                       steps[axis]};
    };
    std::array axes{
        MapAxis{tensor.inner_length, tensor.view.inner, inner_bytes / size_of(tensor.type), 1},
        spatial(width), MapAxis{tensor.outer_length, tensor.view.outer, box.images, 1}, spatial(0),
        spatial(height)};
    if (tensor.major_axis == MajorAxis::w) std::swap(axes[0], axes[1]);
    if (tensor.major_axis == MajorAxis::outer) std::swap(axes[0], axes[2]);
    return axes;
}

bool has_pixel_pairs(const Packing& packing, DataType type) {
    const View& view = packing.source;
    const PackedAxis& along = packing.axes[width];
    const int64_t all = view.offset | view.outer | view.inner | view.spatial[0] |
                        view.spatial[height] | along.length | along.padding |
                        packing.pixels.spatial[width].value;
    return is_16_bit(type) && view.spatial[width] == 1 && along.step == 1 &&
           along.fold.value == 1 && all % 2 == 0;
}

/// A launch that packs nothing yet, or the plan's last if that can take a second tensor.
Launch& packing_launch(Plan& plan, const MappedTensor& tensor, int pixels_per_load) {
    const bool is_set_up = tensor.is_constant;
    const int folds = tensor.packing->folds;
    if (!plan.launches.empty()) {
        Launch& last = plan.launches.back();
        if (last.kernel == "pack" && last.is_set_up == is_set_up) {
            last.kernel = "pack_two";
            last.program.define(
                {{"SECOND_FOLDS", folds}, {"SECOND_PIXELS_PER_LOAD", pixels_per_load}});
            return last;
        }
    }
    ProgramSpec program{"kernels_cl/nvidia/hopper/convolution/pack.cl",
                        {{"ELEMENT_BYTES", size_of(tensor.type)},
                         {"FIRST_FOLDS", folds},
                         {"FIRST_PIXELS_PER_LOAD", pixels_per_load}}};
    plan.launches.push_back(
        {.program = std::move(program),
         .kernel = "pack",
         .grid = {PACKING_THREADS, {0, 1, 1}},
         .arguments = {BufferArgument{is_set_up ? packed_slot : temporary_slot}},
         .is_dependent_launch = true,
         .is_set_up = is_set_up});
    return plan.launches.back();
}

int64_t packed_pixels(const MappedTensor& tensor) {
    return tensor.view.outer / tensor.packing->pixel_elements.value * tensor.outer_length;
}

/// Appends the packing of a tensor, and returns where the copy will lie.
BufferArgument append_pack(Plan& plan, const MappedTensor& tensor) {
    Packing packing = *tensor.packing;
    packing.pixels.count = static_cast<int>(packed_pixels(tensor));
    const unsigned pixel_vectors = packing.pixel_elements.value / vector_elements(tensor.type);
    const unsigned across = std::min<unsigned>(std::bit_ceil(pixel_vectors), MAX_VECTORS_ACROSS);
    const int64_t tiles_across = divide_up(pixel_vectors, across);
    const int64_t tiles = tiles_across * divide_up(packing.pixels.count, TILE_VECTORS / across);
    const BufferArgument copy = gemm::reserve_packed(
        plan, packed_pixels(tensor) * pixel_vectors * VECTOR_BYTES, tensor.is_constant);
    const int pixels_per_load = has_pixel_pairs(packing, tensor.type) ? 2 : 1;

    Launch& launch = packing_launch(plan, tensor, pixels_per_load);
    launch.grid.groups[0] += tiles;
    launch.arguments.emplace_back(
        constant(kernel::PackingJob{.first_vector = copy.offset / VECTOR_BYTES,
                                    .packing = packing,
                                    .across_bits = std::countr_zero(across),
                                    .tiles_across = kernel::fast_divmod(tiles_across),
                                    .tiles = static_cast<int>(tiles)}));
    launch.arguments.emplace_back(
        BufferArgument{tensor.slot, pixels_per_load * size_of(tensor.type)});
    return copy;
}

}  // namespace

double packing_cycles(const MappedTensor& first, const MappedTensor& second,
                      const DeviceFacts& device) {
    constexpr double latency_cycles = 2000;
    constexpr double bytes_per_cycle = 1000;
    double bytes = 0;
    for (const MappedTensor* tensor : {&first, &second}) {
        if (tensor->packing && !tensor->is_constant)
            bytes += static_cast<double>(tensor->outer_length * tensor->view.outer *
                                         size_of(tensor->type));
    }
    return bytes > 0 ? further_launch_cycles(device) + latency_cycles + bytes / bytes_per_cycle : 0;
}

bool try_cp_async(MappedTensor& tensor) {
    const View& view = tensor.view;
    const int row = tensor.lengths[width];
    int64_t all = view.offset | view.outer | view.inner | row;
    for (int axis = 0; axis < width; ++axis) {
        all |= tensor.lengths[axis] > 1 ? view.spatial[axis] : 0;
    }
    const int vector = vector_elements(tensor.type);
    const auto copy_width = static_cast<int>(std::gcd(all, vector));
    if (!is_16_bit(tensor.type) || view.spatial[width] != 1 || 2 * copy_width < vector)
        return false;
    tensor.major_axis = MajorAxis::w;
    tensor.copy_width = copy_width;
    tensor.cp_async = {view, tensor.inner_length, fast_divmod(row)};
    return true;
}

bool MappedTensor::is_mappable() const {
    return view.offset % vector_elements(type) == 0 &&
           gemm::hopper::is_mappable(map_axes(*this, {}, {1, 1, 1}, LINE_BYTES), type);
}

bool MappedTensor::outgrows_cache() const {
    return gemm::hopper::outgrows_cache(int64_t{outer_length} * inner_length * size_of(type) *
                                        lengths[0] * lengths[height] * lengths[width]);
}

bool MappedTensor::fits_packing() const {
    return !packing || packed_pixels(*this) <= kernel::max_narrow_index / 2;
}

TensorMapArgument MappedTensor::map(Plan& plan, const Box& box, const Spatial& steps,
                                    int inner_bytes) const {
    return tensor_map(
        packing ? append_pack(plan, *this) : BufferArgument{slot, 1, view.offset * size_of(type)},
        map_axes(*this, box, steps, inner_bytes), type);
}

Packing packing_of(const MappedTensor& source, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                   const Spatial& lengths) {
    Packing packing{.source = source.view, .channels = fast_divmod(source.inner_length)};
    std::ranges::copy(axes, packing.axes);
    // The count may not fit yet: see MappedTensor::fits_packing.
    packing.pixels = index_shape(0, {lengths[0], lengths[height], lengths[width]});
    int64_t channels = source.inner_length;
    for (const PackedAxis& axis : axes) channels *= axis.fold.value;
    packing.folds = channels > source.inner_length ? FOLDS_INTO_CHANNELS : FOLDS_NOTHING;
    packing.pixel_elements = fast_divmod(round_up(channels, vector_elements(source.type)));
    return packing;
}

PackedAxis verbatim(int length) {
    return {.length = length, .step = 1, .fold = fast_divmod(1)};
}

Packing verbatim_packing(const MappedTensor& source) {
    const auto [depths, rows, columns] = source.lengths;
    return packing_of(source, {verbatim(depths), verbatim(rows), verbatim(columns)},
                      source.lengths);
}

MappedTensor packed_by_phase(MappedTensor weights, const std::array<PackedAxis, SPATIAL_AXES>& axes,
                             const Spatial& lengths) {
    Packing packing = packing_of(weights, axes, lengths);
    packing.folds = FOLDS_INTO_FILTERS;
    packing.pixel_elements = verbatim_packing(weights).pixel_elements;
    for (const PackedAxis& axis : axes) weights.outer_length *= static_cast<int>(axis.fold.value);
    return packed(weights, packing);
}

MappedTensor packed(MappedTensor tensor, const Packing& packing) {
    tensor.packing = packing;
    tensor.view = {.inner = 1};
    int64_t stride = packing.pixel_elements.value;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        tensor.lengths[axis] = static_cast<int>(packing.pixels.spatial[axis].value);
        tensor.view.spatial[axis] = stride;
        stride *= tensor.lengths[axis];
    }
    tensor.view.outer = stride;
    return tensor;
}

}  // namespace tandem::convolution::hopper
