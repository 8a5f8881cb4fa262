// Pooling on a CPU (kernels_cl/cpu/pooling). A global average is a reduction, and its gradient a
// broadcast. Otherwise the forward pass with channels first is left to the portable kernels, which
// are fast enough there.
#include <bit>
#include <numeric>

#include "core/ops/common/cpu_tiles.hpp"
#include "core/ops/pooling/shape.hpp"
#include "core/ops/reduction/problem.hpp"

namespace tandem::pooling {
namespace {

namespace cpu = streaming::cpu;

/// A plain fp32 sum of so many terms is within 6e-6 of the sum of their magnitudes.
constexpr int64_t most_terms = 96;

reduction::Problem as_reduction(const Problem& problem) {
    return {{.operation = MIOPEN_REDUCE_TENSOR_AVG}, problem.x, problem.y};
}

std::optional<kernel::Tiling> planes_as_rows(const Problem& problem) {
    return cpu::rows_of(elementwise::merged_axes(std::array{problem.x, problem.y}), 1);
}

bool is_global_average(const Problem& problem, const DeviceFacts& device) {
    const Descriptor& pooling = problem.pooling;
    const Extents image = Extents::copy_of(problem.x.lengths.begin() + 2, pooling.rank());
    return pooling.mode != miopenPoolingMax && pooling.window == image &&
           std::ranges::max(pooling.pads) == 0 &&
           problem.y.element_count() * image.product() == problem.x.element_count() &&
           reduction::cpu_solver.refusal(as_reduction(problem), device).empty() &&
           planes_as_rows(problem);
}

/// Forward, each row of a window is a sum of its own.
bool has_too_many_rows(const Problem& problem) {
    const kernel::Pooling shape = lower(problem);
    const int64_t terms = terms_of_a_sum(shape, problem.direction);
    const int64_t row_terms = terms_along(shape.axes[POOLING_WIDTH], problem.direction);
    return terms > most_terms && row_terms + terms / row_terms > most_terms;
}

bool can_take_pixels(const Problem& problem) {
    const kernel::Pooling shape = lower(problem);
    const kernel::PoolingAxis& channels = shape.axes[POOLING_CHANNELS];
    int64_t terms = terms_of_a_sum(shape, problem.direction);
    if (problem.direction == Direction::forward)
        terms = std::min(terms, terms_along(shape.axes[POOLING_WIDTH], problem.direction));
    return channels.x_stride == 1 && channels.y_stride == 1 &&
           (problem.index_bytes == 0 || channels.index_stride == 1) && channels.input > 1 &&
           terms <= most_terms;
}

bool has_planes(const Problem& problem) {
    return problem.x.is_packed_channels_first() && problem.y.is_packed_channels_first();
}

/// With channels first, the scattering kernel takes each plane as an image.
int64_t channels_of_an_image(const Problem& problem) {
    return has_planes(problem) ? 1 : problem.x.lengths[1];
}

int64_t images_of(const Problem& problem) {
    return problem.x.lengths[0] * problem.x.lengths[1] / channels_of_an_image(problem);
}

/// The kernel finds a maximum's place in floats, which must be exact.
bool can_find_maxima(const Problem& problem) {
    constexpr double most_in_floats = 0x1p21;
    const Descriptor& pooling = problem.pooling;
    auto padded_image = static_cast<double>(channels_of_an_image(problem));
    for (int axis = 0; axis < pooling.rank(); ++axis) {
        padded_image *= static_cast<double>(problem.x.lengths[axis + 2] + 2 * pooling.pads[axis]);
    }
    const int64_t others = std::max({problem.y.element_count() / images_of(problem),
                                     pooling.window.product(), std::ranges::max(pooling.strides)});
    return std::max(padded_image, static_cast<double>(others)) <= most_in_floats &&
           problem.index_order.strides == problem.y.strides;
}

bool can_sum_in_dx(const Problem& problem) {
    return terms_of_a_sum(lower(problem), problem.direction) <=
           (problem.x.type == miopenFloat ? most_terms : 1);
}

bool can_scatter(const Problem& problem) {
    const bool has_pixels =
        problem.x.is_packed_channels_last() && problem.y.is_packed_channels_last();
    const int64_t image_size = problem.x.element_count() / images_of(problem);
    return problem.direction == Direction::backward && (has_planes(problem) || has_pixels) &&
           (problem.pooling.mode != miopenPoolingMax || can_find_maxima(problem)) &&
           (can_sum_in_dx(problem) ||
            image_size * size_of(miopenDouble) <= Plan::max_scratch_bytes);
}

/// Gathering lists the windows that cover each pixel, which few channels do not repay, and for a
/// maximum it tests them all. But scattering gives each image to one core.
bool scattering_is_faster(const Problem& problem, const DeviceFacts& device) {
    constexpr int64_t most_windows = 48;
    const bool is_maximum = problem.pooling.mode == miopenPoolingMax;
    const int64_t least_channels = is_maximum ? 32 : 8;
    const int64_t cores = device.compute_units;
    return (is_maximum && terms_of_a_sum(lower(problem), problem.direction) > most_windows) ||
           problem.x.lengths[1] * cores < least_channels * std::min(images_of(problem), cores);
}

Launch launch_of(const Problem& problem, const kernel::Pooling& shape, ProgramSpec program,
                 std::string_view kernel, const Grid& grid) {
    program.define({{"IS_MAXIMUM", problem.pooling.mode == miopenPoolingMax},
                    {"INDEX_BYTES", problem.index_bytes},
                    {"HAS_DEPTH", problem.pooling.rank() == 3}});
    return {std::move(program),
            kernel,
            grid,
            {constant(shape), BufferArgument{slot::x}, BufferArgument{slot::y},
             BufferArgument{slot::indices, std::max(problem.index_bytes, 1)}}};
}

Plan in_pixels(const Problem& problem, const DeviceFacts& device) {
    const bool is_forward = problem.direction == Direction::forward;
    const Extents& written = (is_forward ? problem.y : problem.x).lengths;
    const int64_t rows = written.product() / (written[1] * written[written.size() - 1]);
    const auto lanes =
        static_cast<unsigned>(std::min<int64_t>(written[1], cpu::vector_width(device)));
    ProgramSpec program = cpu::program("kernels_cl/cpu/pooling/pixels.cl", problem.x.type,
                                       static_cast<int>(std::bit_floor(lanes)));
    program.define({{"SUMS_IN_DOUBLE", is_forward && has_too_many_rows(problem)}});
    return {.launches = {launch_of(problem, lower(problem), program,
                                   is_forward ? "pool_pixels" : "gather_pixels",
                                   cpu::grid_for(rows, device))}};
}

Plan by_scattering(const Problem& problem, const DeviceFacts& device) {
    kernel::Pooling shape = lower(problem);
    kernel::PoolingAxis& images = shape.axes[POOLING_IMAGES];
    images.input = static_cast<int>(images_of(problem));
    images.x_stride = problem.x.element_count() / images.input;
    images.y_stride = problem.y.element_count() / images.input;
    // The kernel keeps 32 bytes on its stack for each element of a batch.
    const int64_t batch_elements = device.scarce_stack_bytes == 0 ? 4096 : 1024;
    // A block of dx fits a first-level cache, and its dy is one of the kernel's batches. But an
    // average's block has enough images to share the work on each window, unless it needs scratch
    // memory.
    constexpr int64_t block_elements = 4096;
    const bool sums_in_double = !can_sum_in_dx(problem);
    const int64_t least_images = problem.pooling.mode == miopenPoolingMax || sums_in_double ? 1 : 4;
    const int64_t block_images = std::max(
        std::min(block_elements / images.x_stride, batch_elements / images.y_stride), least_images);

    Plan plan;
    Grid grid = cpu::grid_for(images.input, device);
    if (sums_in_double) {
        const int64_t block_bytes = block_images * images.x_stride * size_of(miopenDouble);
        grid.groups[0] = std::min<int64_t>(
            {images.input, device.compute_units, Plan::max_scratch_bytes / block_bytes});
        plan.reserve(grid.groups[0] * block_bytes);
    }
    ProgramSpec program = cpu::program("kernels_cl/cpu/pooling/scatter.cl", problem.x.type,
                                       cpu::vector_width(device));
    program.define({{"CHANNELS_LAST", channels_of_an_image(problem) > 1},
                    {"SUMS_IN_DOUBLE", sums_in_double},
                    {"BATCH", batch_elements}});
    Launch launch = launch_of(problem, shape, program, "scatter_gradients", grid);
    launch.arguments.emplace_back(BufferArgument{sums_in_double ? temporary_slot : empty_slot});
    launch.arguments.emplace_back(constant(static_cast<int>(block_images)));
    plan.launches = {launch};
    return plan;
}

Plan by_reducing(const Problem& problem, const DeviceFacts& device) {
    Plan plan;
    plan.append(reduction::cpu_solver.plan(as_reduction(problem), device, {}),
                {{slot::x}, {slot::y}, {empty_slot}});
    return plan;
}

Plan by_broadcasting(const Problem& problem, const DeviceFacts& device) {
    const kernel::Tiling rows = planes_as_rows(problem).value_or(kernel::Tiling{});
    const bool runs_across = cpu::runs_across(rows);
    const cpu::Tiles tiles(rows, runs_across ? cpu::least_rows_across : 1, device.compute_units);
    Grid grid = cpu::grid_for(tiles.count(), device);
    if (runs_across) grid.groups[1] = tiles.parts_for(rows.layers, 1, device);
    return {
        .launches = {{tiles.program("kernels_cl/cpu/pooling/broadcast.cl", problem.x.type, device),
                      "broadcast_gradients",
                      grid,
                      {constant(tiles.shape), BufferArgument{slot::x}, BufferArgument{slot::y}}}}};
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.x, device); !reason.empty()) return reason;
        if (is_global_average(problem, device)) return {};
        const Extents& window = problem.pooling.window;
        const double window_size =
            std::accumulate(window.begin(), window.end(), 1.0, std::multiplies());
        return first_unmet({
            {!problem.needs_wide_index() && window_size <= 0x1p30,
             "at most 2^30 elements in a tensor or a window"},
            {!problem.may_overwrite(slot::x), "a window that cannot work in place"},
            {can_take_pixels(problem) || can_scatter(problem),
             "a global average, a packed gradient, or short sums with channels last"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (is_global_average(problem, device)) {
            const bool is_forward = problem.direction == Direction::forward;
            return (is_forward ? by_reducing : by_broadcasting)(problem, device);
        }
        const bool scatters = can_scatter(problem) &&
                              (!can_take_pixels(problem) || scattering_is_faster(problem, device));
        return (scatters ? by_scattering : in_pixels)(problem, device);
    }
};

}  // namespace

extern constexpr Solver cpu_solver = make_solver<Cpu>({302, "PoolingCpu"});

}  // namespace tandem::pooling
