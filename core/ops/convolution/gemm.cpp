#include "core/ops/convolution/gemm.hpp"

#include <cstdlib>

#include "core/ops/convolution/digits.hpp"

namespace tandem::convolution {
namespace {

using kernel::Digits;
using kernel::make_divisor;

/// One digit of an index, as it moves through a tensor.
struct Stride {
    int64_t length;
    int64_t stride;
    bool meets_padding = false;
};

/// The digits of an index that take more than one value, fastest first.
using Walk = std::vector<Stride>;

Walk walk_of(const Digits& digits, Stride planes, const std::array<Stride, SPATIAL_AXES>& spatial) {
    Walk walk(spatial.rbegin(), spatial.rend());
    walk.insert(digits.fast_planes.value > 1 ? walk.begin() : walk.end(), planes);
    std::erase_if(walk, [](const Stride& digit) { return digit.length <= 1; });
    return walk;
}

std::array<Stride, SPATIAL_AXES> strides_in(const View& view, const Correlation& shape,
                                            int Axis::* length) {
    std::array<Stride, SPATIAL_AXES> strides{};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        strides[axis] = {shape.axes[axis].*length, view.spatial[axis]};
    return strides;
}

std::array<Stride, SPATIAL_AXES> input_strides(const Correlation& shape, int Axis::* length,
                                               int Axis::* step) {
    std::array<Stride, SPATIAL_AXES> strides = strides_in(shape.input, shape, length);
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        strides[axis].stride *= shape.axes[axis].*step;
        strides[axis].meets_padding = !stays_inside(shape.axes[axis]);
    }
    return strides;
}

/// Whether `along` falls into aligned runs of `vector` neighbours, wherever `across` stands.
bool runs_in_vectors(const Walk& along, const Walk& across, int vector) {
    int64_t contiguous = 1;
    auto digit = along.begin();
    for (; digit != along.end() && digit->stride == contiguous && !digit->meets_padding; ++digit) {
        contiguous *= digit->length;
    }
    const auto keeps_alignment = [&](const Stride& other) {
        return other.length <= 1 || other.stride % vector == 0;
    };
    return contiguous % vector == 0 && std::all_of(digit, along.end(), keeps_alignment) &&
           std::ranges::all_of(across, keeps_alignment);
}

int64_t first_step(const Walk& walk) {
    return walk.empty() || walk.front().length <= 1 ? std::numeric_limits<int64_t>::max()
                                                    : std::abs(walk.front().stride);
}

MatrixAccess access_of(const Walk& first, const Walk& second, const View& view, int vector) {
    const bool along_second = first_step(second) <= first_step(first);
    const bool aligned = view.offset % vector == 0 && view.group % vector == 0 &&
                         (along_second ? runs_in_vectors(second, first, vector)
                                       : runs_in_vectors(first, second, vector));
    return {along_second, aligned ? vector : 1};
}

}  // namespace

int64_t sum_count(const Correlation& shape) {
    return position_count(shape) * shape.images * shape.filters * shape.groups;
}

bool fits_gemm_indices(const Problem& problem) {
    const Correlation shape = lower(problem);
    return std::max({position_count(shape) * shape.images, tap_count(shape) * shape.channels,
                     int64_t{shape.filters}}) <= kernel::max_narrow_index / 2;
}

Gemm gemm_of(const Correlation& shape, int tile_filters) {
    const bool channels_are_fast = shape.input.inner == 1 || shape.weights.inner == 1;
    Gemm gemm{
        .rows = make_digits(shape.images, lengths_of(shape, &Axis::output), shape.input.outer == 1),
        .depth = make_digits(shape.channels, lengths_of(shape, &Axis::taps), channels_are_fast),
        .filter_tiles = make_divisor(divide_up(shape.filters, tile_filters)),
        .splits = 1};
    gemm.depth_per_split = gemm.depth.count;
    return gemm;
}

void split_depth(Gemm& gemm, int splits, int step) {
    const int depth = gemm.depth.count;
    if (depth == 0) return;
    gemm.depth_per_split = static_cast<int>(round_up(divide_up(depth, splits), step));
    gemm.splits = static_cast<int>(divide_up(depth, gemm.depth_per_split));
}

int max_splits(const Correlation& shape) {
    const int64_t fitting = Plan::max_scratch_bytes / size_of(miopenFloat) / sum_count(shape);
    return static_cast<int>(std::clamp<int64_t>(fitting, 1, Grid::max_outer_groups));
}

MatrixAccess input_access(const Correlation& shape, const Gemm& gemm, int vector) {
    View view = shape.input;
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        view.offset -= shape.axes[axis].padding * view.spatial[axis];
    return access_of(walk_of(gemm.rows, {shape.images, view.outer},
                             input_strides(shape, &Axis::output, &Axis::stride)),
                     walk_of(gemm.depth, {shape.channels, view.inner},
                             input_strides(shape, &Axis::taps, &Axis::dilation)),
                     view, vector);
}

MatrixAccess weights_access(const Correlation& shape, const Gemm& gemm, int vector) {
    const View& view = shape.weights;
    return access_of(
        {{shape.filters, view.outer}},
        walk_of(gemm.depth, {shape.channels, view.inner}, strides_in(view, shape, &Axis::taps)),
        view, vector);
}

MatrixAccess output_access(const Correlation& shape, const Gemm& gemm) {
    constexpr int vector = 4;
    const View& view = shape.output;
    MatrixAccess access = access_of(
        walk_of(gemm.rows, {shape.images, view.outer}, strides_in(view, shape, &Axis::output)),
        {{shape.filters, view.inner}}, view, vector);
    // The epilogue steps through a run along one axis, so a run must not cross the end of that
    // axis.
    const bool along_images = gemm.rows.fast_planes.value > 1;
    const int length = along_images ? shape.images : shape.axes[SPATIAL_AXES - 1].output;
    if (!access.along_second && length % vector != 0) access.run = 1;
    return access;
}

std::vector<ProgramSpec::Definition> output_definitions(const Problem& problem,
                                                        MatrixAccess output) {
    return {{"ELEMENT_TYPE", problem.w.type},
            {"WIDE_INDEX", problem.needs_wide_index()},
            {"EPILOGUE_ACTIVATION", problem.epilogue.activation},
            {"OUTPUT_ALONG_FILTERS", output.along_second},
            {"OUTPUT_RUN", output.run}};
}

}  // namespace tandem::convolution
