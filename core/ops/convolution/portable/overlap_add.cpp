// A strided data gradient with few filters, such as an inverse STFT or a generator's last layer, as
// a matmul and an overlap-add (kernels_cl/portable/convolution/overlap_add.cl). An implicit GEMM
// would leave nearly all of its columns empty; here the columns are the filters and the taps.
#include <utility>

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/matmul/nested.hpp"

namespace tandem::convolution {
namespace {

/// A position's products: one for each filter and tap, in the order of the weights.
int64_t row_length(const Problem& problem) {
    return problem.w.element_count() / problem.w.lengths[0];
}

int64_t positions_of(const Tensor& data) {
    return data.element_count() / data.lengths[0] / data.lengths[1];
}

bool is_dense(const Tensor& tensor) {
    return tensor.is_packed_channels_first() || tensor.is_packed_channels_last();
}

/// As in any Tensor, an axis of length 1 has a stride of 0.
Tensor matrices(DataType type, const Extents& lengths, Extents strides) {
    for (int axis = 0; axis < lengths.size(); ++axis) {
        if (lengths[axis] == 1) strides[axis] = 0;
    }
    return {type, lengths, strides};
}

struct OverlapAdd {
    static Refusal refusal(const Problem& problem, const DeviceFacts& /*device*/) {
        constexpr int most_filters = 8;
        constexpr double most_products = 1 << 25;
        const auto is_one = [](int64_t dilation) { return dilation == 1; };
        const double products = static_cast<double>(row_length(problem)) *
                                static_cast<double>(problem.y.element_count()) /
                                static_cast<double>(problem.y.lengths[1]);
        return first_unmet({
            {widens_to_float(problem.w.type), "fp32, fp16 or bf16 data"},
            {phase_count(problem) > 1 && std::ranges::all_of(problem.window.dilations, is_one),
             "a data gradient with a stride and no dilation"},
            {problem.groups == 1 && problem.w.lengths[1] <= most_filters,
             "one group, and at most 8 channels in the result"},
            {!has_vectorised_tensor(problem) && is_dense(problem.y) && is_dense(problem.w),
             "an input and weights without gaps or vectors"},
            {products <= most_products && !problem.needs_wide_index() &&
                 problem.x.element_count() <= kernel::max_narrow_index / 2,
             "at most 2^25 products of a position and a tap, and 2^30 elements in a tensor"},
        });
    }

    /// The products' way through memory costs about as much as 16 channels of the implicit GEMM.
    /// With very many phases, that has few rows in each, or does not apply.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const bool has_many_phases = !plain_phases(problem).met;
        return has_many_phases ||
               (device.is_gpu && problem.w.lengths[0] >= 16 * problem.w.lengths[1]);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, matmul::Nester nester) {
        const int64_t channels = problem.y.lengths[1];
        const int64_t columns = row_length(problem);
        // With the channels last, all the images are one matrix.
        const bool is_one_matrix = problem.y.is_packed_channels_last();
        const int64_t batch = is_one_matrix ? 1 : problem.y.lengths[0];
        const int64_t rows = problem.y.lengths[0] * positions_of(problem.y) / batch;
        const Tensor input =
            matrices(problem.y.type, {batch, rows, channels},
                     {rows * channels, is_one_matrix ? channels : 1, is_one_matrix ? 1 : rows});
        const Tensor products = Tensor::packed(miopenFloat, {batch, rows, columns});

        Plan plan;
        const BufferArgument stored{temporary_slot, 4, plan.reserve(products.bytes())};
        nester.append(plan, {{slot::input}, input},
                      {{slot::weights}, Tensor::packed(problem.w.type, {1, channels, columns})},
                      {stored, products}, device);

        Correlation shape = lower(problem);
        shape.input = {};
        int64_t stride = columns;
        for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis)
            shape.input.spatial[axis] = std::exchange(stride, stride * shape.axes[axis].input);
        shape.input.outer = stride;
        const IndexShape positions = index_shape(shape.images, lengths_of(shape, &Axis::output));
        const int threads = streaming::independent_threads(device);
        Launch launch{
            ProgramSpec{"kernels_cl/portable/convolution/overlap_add.cl", {{"THREADS", threads}}},
            "overlap_add",
            {threads, {divide_up(positions.count, threads), shape.filters, 1}},
            {constant(shape), constant(positions), stored}};
        append_epilogue_arguments(launch.arguments, problem);
        plan.launches.push_back(std::move(launch));
        problem.complete(plan, device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver overlap_add_solver = matmul::make_nesting_solver<OverlapAdd>(
    {16, "ConvOverlapAdd", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
