// Any convolution on a CPU, as a matrix product blocked for its registers and caches
// (kernels_cl/cpu/convolution_vector.cl).
#include "core/ops/convolution/cpu/common.hpp"
#include "core/ops/convolution/digits.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::kernel {
#include "kernels_cl/cpu/convolution_vector.h"
}

namespace tandem::convolution {
namespace {

using cpu::RegisterTile;
using kernel::Digits;
using kernel::VectorProduct;

/// The most that an item holds. Its input and its sums then fit a second-level cache of 512 KB.
constexpr int max_rows = 144;
constexpr int max_columns = 512;
constexpr int max_chunk = 288;

/// Where a pixel's channels are followed by the next pixel's, a row of the filter reads one run of
/// memory. Saying so turns the 3 channels of a first layer into runs that are worth copying.
Correlation fold_channels_into_taps(Correlation shape) {
    constexpr int few_channels = 32;
    Axis& axis = shape.axes[SPATIAL_AXES - 1];
    const auto is_dense = [&](const View& view) {
        return view.inner == 1 && view.spatial[SPATIAL_AXES - 1] == shape.channels;
    };
    const int64_t reach = int64_t{axis.input} + axis.stride + 2 * int64_t{std::abs(axis.padding)};
    if (shape.channels >= few_channels || axis.dilation != 1 || !is_dense(shape.input) ||
        !is_dense(shape.weights) || reach * few_channels > kernel::max_narrow_index) {
        return shape;
    }
    for (int* length : {&axis.input, &axis.taps, &axis.stride, &axis.padding}) {
        *length *= shape.channels;
    }
    shape.channels = 1;
    for (View* view : {&shape.input, &shape.weights}) {
        view->inner = 0;
        view->spatial[SPATIAL_AXES - 1] = 1;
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

    /// The most of each that an item takes.
    struct Config {
        int rows;
        int columns;
        int chunk;
    };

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
        // A chunk of a panel should leave room in a first-level cache of 32 KB.
        const int chunk = RegisterTile(device).columns() <= 16 ? max_chunk : max_chunk / 2;
        return {{96, max_columns, chunk},
                {max_rows, max_columns / 2, chunk},
                {48, max_columns, chunk},
                {max_rows, max_columns, chunk / 2}};
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            add_phase(plan, problem, fold_channels_into_taps(phase), device, config);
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
        const int64_t chunks = divide_up(terms, config.chunk);
        const int64_t panels = divide_up(shape.filters, tile.columns());
        const int64_t row_bytes = shape.groups * panels * tile.columns() * int64_t{sizeof(float)};
        const bool along_rows = depth.dense_run < std::min<int64_t>(rows.dense_run, 2 * tile.width);
        const VectorProduct layout{.rows = rows.numbering,
                                   .depth = depth.numbering,
                                   .panels = static_cast<int>(panels),
                                   .chunk = static_cast<int>(round_up(divide_up(terms, chunks), 8)),
                                   .store = store_of(problem, shape),
                                   .reads_in_place = !along_rows && is_matrix_already(shape),
                                   .panels_offset = plan.reserve(row_bytes * terms),
                                   .terms_offset = plan.reserve(row_bytes * 3)};

        const ProgramSpec program =
            cpu::program("kernels_cl/cpu/convolution_vector.cl", problem, tile,
                         {{"MAX_ROWS", max_rows},
                          {"MAX_PANELS", max_columns / tile.columns()},
                          {"MAX_CHUNK", max_chunk},
                          {"GATHER_ALONG_ROWS", along_rows}});
        const cpu::PanelProduct product{problem, shape, program, constant(layout), panels};
        const int64_t packed_chunks = divide_up(terms, layout.chunk);
        const int64_t packed_shares =
            cpu::balanced_parts(panels, 16, packed_chunks * shape.groups, device);
        plan.launches.push_back(product.launch("pack_weights", slot::weights,
                                               {1, {packed_chunks, packed_shares, shape.groups}}));
        const Grid grid = product.grid(rows.numbering.count, config.rows,
                                       divide_up(shape.filters, config.columns), device);
        plan.launches.push_back(product.launch("convolve_by_vectors", slot::input, grid));
    }
};

}  // namespace

extern constexpr Solver cpu_vector_solver =
    make_solver<CpuVector>({10, "ConvCpuVector", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
