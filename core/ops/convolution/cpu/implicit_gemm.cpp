// Any convolution on a CPU, as an implicit GEMM (kernels_cl/cpu/convolution/implicit_gemm.cl).
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::convolution {
namespace {

/// Where a pixel's few channels are followed by the next pixel's, a row of the filter reads
/// contiguous memory. Folding the channels into that row lets a first layer's 3 channels be copied
/// as vectors.
Correlation fold_channels_into_row(Correlation shape, Direction direction) {
    constexpr int few_channels = 32;
    constexpr int last = SPATIAL_AXES - 1;
    Axis& axis = shape.axes[last];
    // A weight gradient's correlation has the channels as its images, and the taps as its outputs.
    const bool is_swapped = direction == Direction::backward_weights;
    int& channels = is_swapped ? shape.images : shape.channels;
    int& taps = is_swapped ? axis.output : axis.taps;
    int& stride = is_swapped ? axis.dilation : axis.stride;
    const int dilation = is_swapped ? axis.stride : axis.dilation;
    const auto channel_stride = is_swapped ? &View::outer : &View::inner;
    const std::array views{&shape.input, is_swapped ? &shape.epilogue.output : &shape.weights};

    const auto is_dense = [&](const View* view) {
        return view->*channel_stride == 1 && view->spatial[last] == channels;
    };
    const int64_t reach = int64_t{axis.input} + stride + 2 * int64_t{std::abs(axis.padding)};
    if (channels >= few_channels || dilation != 1 || !std::ranges::all_of(views, is_dense) ||
        reach * few_channels > kernel::max_narrow_index) {
        return shape;
    }
    for (int* length : {&axis.input, &taps, &stride, &axis.padding}) *length *= channels;
    channels = 1;
    for (View* view : views) {
        view->*channel_stride = 0;
        view->spatial[last] = 1;
    }
    return shape;
}

/// The GEMM's M or K, and how contiguous the input is along it.
struct Side {
    IndexShape indices;
    int64_t dense_run;  ///< How many consecutive indices are neighbours in memory too.
};

Side side_of(const Correlation& shape, int outer, int64_t outer_stride, int Axis::* length,
             int Axis::* step) {
    const Axis& last = shape.axes[SPATIAL_AXES - 1];
    const IndexShape indices = index_shape(outer, lengths_of(shape, length), outer_stride == 1);
    if (outer_stride == 1 && outer > 1) return {indices, outer};
    const bool is_dense = last.*step * shape.input.spatial[SPATIAL_AXES - 1] == 1;
    // A run that is not dense still saves finding each element.
    return {indices, is_dense ? last.*length : std::min(last.*length, 2)};
}

/// Whether the input is a K-major matrix of floats already, with no padding to read.
bool is_matrix_already(const Correlation& shape) {
    return shape.input_type == miopenFloat && shape.input.inner == 1 && tap_count(shape) == 1 &&
           std::ranges::all_of(shape.axes, stays_inside);
}

void append_phase(Plan& plan, const Problem& problem, const Correlation& shape,
                  const gemm::cpu::Blocking& blocking, const DeviceFacts& device) {
    const Side rows = side_of(shape, shape.images, shape.input.outer, &Axis::output, &Axis::stride);
    const Side k = side_of(shape, shape.channels, shape.input.inner, &Axis::taps, &Axis::dilation);
    const bool along_m =
        k.dense_run < std::min<int64_t>(rows.dense_run, 2 * gemm::cpu::RegisterTile(device).width);
    gemm::cpu::append(plan, gemm_of(problem, shape),
                      {.file = "kernels_cl/cpu/convolution/implicit_gemm.cl",
                       .kernel = "convolve_by_vectors",
                       .arguments = {constant(shape), constant(k.indices)},
                       .set_up_arguments = {constant(weights_alone(shape)), constant(k.indices)},
                       .copies_a_along_m = along_m,
                       .reads_a_in_place = !along_m && is_matrix_already(shape),
                       .b_batch = {shape.groups, 1, 1}},
                      blocking, device);
}

struct CpuVector {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = gemm::cpu::refusal(problem.w.type, device);
        return first_unmet(
            {{of_cpu.empty(), of_cpu},
             plain_phases(problem),
             {fits_gemm_indices(problem), "fewer than 2^30 along each of M, N and K"}});
    }

    static std::vector<gemm::cpu::Blocking> configs(const Problem& /*problem*/,
                                                    const DeviceFacts& device) {
        return gemm::cpu::blockings(device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const gemm::cpu::Blocking& config) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            append_phase(plan, problem, fold_channels_into_row(phase, problem.direction), config,
                         device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_vector_solver =
    make_solver<CpuVector>({10, "ConvCpuVector", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
