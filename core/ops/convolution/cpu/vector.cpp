// Any convolution on a CPU, as a matrix product blocked for its registers and caches
// (kernels_cl/cpu/convolution_vector.cl).
#include "core/ops/convolution/cpu/sharing.hpp"
#include "core/ops/convolution/digits.hpp"
#include "core/ops/convolution/promotion.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution_vector.h"
}

namespace tandem::convolution {
namespace {

using cpu::ItemRoom;
using cpu::RegisterTile;
using kernel::Digits;
using kernel::VectorProduct;

/// A chunk of a panel is about the size of a first-level cache.
int max_chunk(const RegisterTile& tile) {
    return tile.columns() <= 16 ? 288 : 144;
}

/// Where a pixel's few channels are followed by the next pixel's, a row of the filter reads one run
/// of memory. Saying so turns the 3 channels of a first layer into runs that are worth copying.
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
    const std::array views{&shape.input, is_swapped ? &shape.output : &shape.weights};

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

/// The rows or the depth, and how well a copy of the input runs along them.
struct Side {
    Digits numbering;
    int64_t dense_run;  ///< How many neighbouring numbers are neighbours in memory too.
};

Side side_of(const Correlation& shape, int planes, int64_t plane_stride, int Axis::* length,
             int Axis::* step) {
    const Axis& last = shape.axes[SPATIAL_AXES - 1];
    const Digits numbering = make_digits(planes, lengths_of(shape, length), plane_stride == 1);
    if (plane_stride == 1 && planes > 1) return {numbering, planes};
    const bool is_dense = last.*step * shape.input.spatial[SPATIAL_AXES - 1] == 1;
    // A run that is not dense still saves finding each element.
    return {numbering, is_dense ? last.*length : std::min(last.*length, 2)};
}

/// Whether each row's terms lie side by side in the input as floats, with no padding among them.
bool is_matrix_already(const Correlation& shape) {
    return shape.input_type == miopenFloat && shape.input.inner == 1 && tap_count(shape) == 1 &&
           std::ranges::all_of(shape.axes, stays_inside);
}

int store_of(const Problem& problem, const Correlation& shape) {
    if (!cpu::has_vector_epilogue(problem)) return STORE_SINGLY;
    return shape.output.inner == 1 ? STORE_ALONG_FILTERS : STORE_ALONG_ROWS;
}

struct CpuVector {
    using Problem = convolution::Problem;
    using Config = cpu::Blocking;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem, device); !reason.empty()) return reason;
        const auto fits = [&](const Tensor& tensor) {
            return tensor.element_count() / std::min(tensor.lengths[0], tensor.lengths[1]) <
                   kernel::max_narrow_index / 2;
        };
        return first_unmet({{fits(problem.weights()) && fits(problem.output()),
                             "fewer than 2^30 positions and terms"}});
    }

    static std::vector<Config> configs(const Problem& /*problem*/, const DeviceFacts& device) {
        const int chunk = max_chunk(RegisterTile(device));
        return {{96, ItemRoom::columns, chunk},
                {192, 128, chunk},
                {48, 512, chunk},
                {144, 512, chunk / 2}};
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            add_phase(plan, problem, fold_channels_into_row(phase, problem.direction), device,
                      config);
        }
        return plan;
    }

    static void add_phase(Plan& plan, const Problem& problem, const Correlation& shape,
                          const DeviceFacts& device, const Config& config) {
        const RegisterTile tile(device);
        const Side rows =
            side_of(shape, shape.images, shape.input.outer, &Axis::output, &Axis::stride);
        const Side depth =
            side_of(shape, shape.channels, shape.input.inner, &Axis::taps, &Axis::dilation);
        const int terms = std::max(depth.numbering.count, 1);
        const int64_t chunk =
            round_up(divide_up(terms, divide_up(terms, config.chunk)), tile.width);
        const bool is_promoted = divide_up(terms, chunk) * CHUNK_ADDITIONS > MAX_CHAIN;
        const bool along_rows = depth.dense_run < std::min<int64_t>(rows.dense_run, 2 * tile.width);
        const cpu::Sharing sharing =
            cpu::share_out({shape.groups, rows.numbering.count, shape.filters, terms, is_promoted},
                           config, device);
        const VectorProduct layout{
            .rows = rows.numbering,
            .depth = depth.numbering,
            .blocks = static_cast<int>(sharing.blocks),
            .panels = static_cast<int>(divide_up(shape.filters, tile.columns())),
            .chunk = static_cast<int>(chunk),
            .store = store_of(problem, shape),
            .reads_in_place = !along_rows && is_matrix_already(shape),
            .keeps_panels = sharing.keeps_panels};
        const ProgramSpec program =
            cpu::program("kernels_cl/cpu/convolution_vector.cl", problem, tile,
                         {{"MAX_ROWS", ItemRoom::rows},
                          {"MAX_PANELS", ItemRoom::columns / tile.columns()},
                          {"MAX_CHUNK", max_chunk(tile)},
                          {"MAX_PACKED", ItemRoom::packed_floats},
                          {"MAX_SUMS", ItemRoom::sum_floats},
                          {"GATHER_ALONG_ROWS", along_rows}});
        std::vector<Argument> arguments{constant(shape), constant(layout),
                                        BufferArgument{slot::input}, BufferArgument{slot::weights}};
        append_epilogue_arguments(arguments, problem);
        plan.launches.push_back({program,
                                 "convolve_by_vectors",
                                 {1, {sharing.row_shares, sharing.panel_shares, shape.groups}},
                                 std::move(arguments)});
    }
};

}  // namespace

extern constexpr Solver cpu_vector_solver =
    make_solver<CpuVector>({10, "ConvCpuVector", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
