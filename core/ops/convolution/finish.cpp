#include "core/ops/convolution/finish.hpp"

#include "core/ops/common/variants.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/partial_sums.h"
}

namespace tandem::convolution {
namespace {

using kernel::make_divisor;

constexpr int widest_run = 4;

/// Whether the output lies just as partial sums of this product would, and needs only scaling.
bool is_dense_copy(const Correlation& shape, const Gemm& gemm, MatrixAccess access) {
    const View dense = partials_view(shape, gemm, access);
    const View& view = shape.output;
    const auto agrees = [](int length, int64_t first, int64_t second) {
        return length == 1 || first == second;
    };
    bool is_alike = agrees(shape.groups, view.group, int64_t{gemm.rows.count} * shape.filters) &&
                    agrees(shape.images, view.outer, dense.outer) &&
                    agrees(shape.filters, view.inner, dense.inner);
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        is_alike &= agrees(shape.axes[axis].output, view.spatial[axis], dense.spatial[axis]);
    }
    return is_alike && shape.steps == 0 && shape.activation == miopenActivationPASTHRU;
}

/// Whether it would be so with the planes of the partial sums first.
bool is_dense_transpose(const Correlation& shape, Gemm gemm, MatrixAccess access) {
    gemm.rows.fast_planes = make_divisor(1);
    return !access.along_second && is_dense_copy(shape, gemm, access);
}

/// A scattered write costs far more than a scattered read, but each split has its own read. On an
/// H100 the reads were the cheaper with 4 splits, and the writes with 132.
int transposition(int splits) {
    constexpr int reads_worth_a_write = 8;
    return splits < reads_worth_a_write ? TRANSPOSES_READS : TRANSPOSES_WRITES;
}

/// Threads share a run's splits until there are enough threads to hide the memory's latency.
int sharing_bits(int64_t runs, int splits, int threads) {
    constexpr int64_t enough_threads = 1 << 17;
    constexpr int most_sharers = 32;
    const int most = std::countr_zero<unsigned>(std::min(threads, most_sharers));
    int bits = 0;
    while (bits < most && (4 << bits) < splits && (runs << bits) < enough_threads) ++bits;
    return bits;
}

}  // namespace

View partials_view(const Correlation& shape, const Gemm& gemm, MatrixAccess access) {
    View view{.inner = access.along_second ? 1 : gemm.rows.count};
    const int64_t row_stride = access.along_second ? shape.filters : 1;
    int64_t stride = row_stride * gemm.rows.fast_planes.value;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        view.spatial[axis] = stride;
        stride *= shape.axes[axis].output;
    }
    view.outer = gemm.rows.fast_planes.value > 1 ? row_stride : stride;
    return view;
}

void append_finish(Plan& plan, const Problem& problem, const DeviceFacts& device,
                   const Correlation& shape, const Gemm& gemm, MatrixAccess output, Nans nans) {
    const int64_t sums = sum_count(shape);
    // The phases of a plan run one after another, so they share the room.
    plan.temporary_bytes =
        std::max(plan.temporary_bytes, sums * gemm.splits * size_of(miopenFloat));

    const bool copies = is_dense_copy(shape, gemm, output);
    const bool transposes = !copies && is_dense_transpose(shape, gemm, output);
    const bool is_dense = copies || transposes;
    const bool has_whole_runs = sums % widest_run == 0 && shape.output.offset % widest_run == 0;
    if (is_dense) output = {false, has_whole_runs ? widest_run : 1};
    const int threads = streaming::independent_threads(device);
    const kernel::PartialSums partials{
        .splits = gemm.splits,
        .per_split = static_cast<int>(sums),
        .sharing_bits = sharing_bits(sums / output.run, gemm.splits, threads),
        .planes = make_divisor(transposes ? shape.images : 1),
        .positions = make_divisor(transposes ? position_count(shape) : 1)};

    Launch launch{
        .program = ProgramSpec{is_dense ? "kernels_cl/portable/convolution/gemm_finish_dense.cl"
                                        : "kernels_cl/portable/convolution/gemm_finish.cl",
                               output_definitions(problem, output)},
        .kernel = is_dense ? "finish_dense_product" : "finish_split_product",
        .grid = {threads, {divide_up(sums / output.run, threads >> partials.sharing_bits), 1, 1}},
        .arguments = {constant(partials),
                      BufferArgument{temporary_slot, output.run * size_of(miopenFloat)}},
        .is_dependent_launch = true};
    launch.program.define(
        {{"THREADS", threads},
         {"TRANSPOSES", transposes ? transposition(gemm.splits) : TRANSPOSES_NOTHING},
         {"RECOMPUTES_NANS", nans == Nans::recomputed}});
    if (nans == Nans::recomputed) {
        launch.arguments.insert(launch.arguments.end(),
                                {constant(shape), constant(gemm.rows), BufferArgument{slot::input},
                                 BufferArgument{slot::weights}});
    }
    const int alignment = output.run * size_of(problem.w.type);
    if (is_dense) {
        launch.arguments.insert(launch.arguments.end(), {BufferArgument{slot::output, alignment},
                                                         constant(int64_t{shape.output.offset}),
                                                         ScalarsArgument{miopenFloat}});
    } else {
        launch.arguments.insert(launch.arguments.end(), {constant(shape), constant(gemm)});
        append_epilogue_arguments(launch.arguments, problem, alignment);
    }
    plan.launches.push_back(std::move(launch));
}

}  // namespace tandem::convolution
