// Pooling on a CPU (kernels_cl/cpu/pooling). A global average is a reduction. Otherwise the forward
// pass with channels first is left to the portable kernels, which are fast enough there.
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

bool can_reduce(const Problem& problem, const DeviceFacts& device) {
    const Descriptor& pooling = problem.pooling;
    const Extents image = Extents::copy_of(problem.x.lengths.begin() + 2, pooling.rank());
    return problem.direction == Direction::forward && pooling.mode != miopenPoolingMax &&
           pooling.window == image && std::ranges::max(pooling.pads) == 0 &&
           problem.y.element_count() * image.product() == problem.x.element_count() &&
           reduction::cpu_solver.refusal(as_reduction(problem), device).empty();
}

bool can_take_pixels(const Problem& problem, const DeviceFacts& device) {
    const kernel::Pooling shape = lower(problem);
    const kernel::PoolingAxis& channels = shape.axes[POOLING_CHANNELS];
    // Forward, each row of a window is a sum of its own.
    int64_t terms = terms_of_a_sum(shape, problem.direction);
    if (problem.direction == Direction::forward && terms > most_terms) {
        const int64_t row_terms = terms_along(shape.axes[POOLING_WIDTH], problem.direction);
        terms = row_terms + terms / row_terms;
    }
    return channels.x_stride == 1 && channels.y_stride == 1 &&
           (problem.index_bytes == 0 || channels.index_stride == 1) &&
           channels.input >= cpu::vector_width(device) && terms <= most_terms;
}

int64_t planes_of(const Problem& problem) {
    return problem.x.lengths[0] * problem.x.lengths[1];
}

/// The kernel finds a maximum's place in floats, which must be exact.
bool can_find_maxima(const Problem& problem) {
    constexpr double most_in_floats = 0x1p21;
    const Descriptor& pooling = problem.pooling;
    double padded_plane = 1;
    for (int axis = 0; axis < pooling.rank(); ++axis) {
        padded_plane *= static_cast<double>(problem.x.lengths[axis + 2] + 2 * pooling.pads[axis]);
    }
    const int64_t others = std::max({problem.y.element_count() / planes_of(problem),
                                     pooling.window.product(), std::ranges::max(pooling.strides)});
    return std::max(padded_plane, static_cast<double>(others)) <= most_in_floats &&
           problem.index_order.strides == problem.y.strides;
}

bool can_scatter(const Problem& problem) {
    const int64_t terms = terms_of_a_sum(lower(problem), problem.direction);
    return problem.direction == Direction::backward && problem.x.is_packed_channels_first() &&
           problem.y.is_packed_channels_first() &&
           terms <= (problem.x.type == miopenFloat ? most_terms : 1) &&
           (problem.pooling.mode != miopenPoolingMax || can_find_maxima(problem));
}

Launch launch_of(const Problem& problem, const kernel::Pooling& shape, std::string_view file,
                 std::string_view kernel, int64_t tasks, const DeviceFacts& device) {
    Launch launch{cpu::program(file, problem.x.type, device),
                  kernel,
                  cpu::grid_for(tasks, device),
                  {constant(shape), BufferArgument{slot::x}, BufferArgument{slot::y},
                   BufferArgument{slot::indices, std::max(problem.index_bytes, 1)}}};
    launch.program.define({{"IS_MAXIMUM", problem.pooling.mode == miopenPoolingMax},
                           {"INDEX_BYTES", problem.index_bytes},
                           {"HAS_DEPTH", problem.pooling.rank() == 3}});
    return launch;
}

Launch in_pixels(const Problem& problem, const DeviceFacts& device) {
    const bool is_forward = problem.direction == Direction::forward;
    const Extents& written = (is_forward ? problem.y : problem.x).lengths;
    const int64_t rows = written.product() / (written[1] * written[written.size() - 1]);
    return launch_of(problem, lower(problem), "kernels_cl/cpu/pooling/pixels.cl",
                     is_forward ? "pool_pixels" : "gather_pixels", rows, device);
}

Launch by_scattering(const Problem& problem, const DeviceFacts& device) {
    kernel::Pooling shape = lower(problem);
    kernel::PoolingAxis& images = shape.axes[POOLING_IMAGES];
    images.input = static_cast<int>(planes_of(problem));
    images.x_stride = problem.x.element_count() / images.input;
    images.y_stride = problem.y.element_count() / images.input;
    Launch launch = launch_of(problem, shape, "kernels_cl/cpu/pooling/scatter.cl",
                              "scatter_gradients", images.input, device);
    // A block of dx fits a first-level cache, and its dy is one of the kernel's batches. But an
    // average's block has at least enough images to share the work on each window.
    constexpr int64_t block_elements = 4096;
    constexpr int64_t batch_elements = 1024;
    const int64_t least_images = problem.pooling.mode == miopenPoolingMax ? 1 : 4;
    const int64_t fitting =
        std::min(block_elements / images.x_stride, batch_elements / images.y_stride);
    launch.arguments.emplace_back(constant(static_cast<int>(std::max(fitting, least_images))));
    return launch;
}

struct Cpu {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = cpu::refusal(problem.x, device); !reason.empty()) return reason;
        if (can_reduce(problem, device)) return {};
        const Extents& window = problem.pooling.window;
        const double window_size =
            std::accumulate(window.begin(), window.end(), 1.0, std::multiplies());
        return first_unmet({
            {!problem.needs_wide_index() && window_size <= 0x1p30,
             "at most 2^30 elements in a tensor or a window"},
            {!problem.may_overwrite(slot::x), "a window that cannot work in place"},
            {can_take_pixels(problem, device) || can_scatter(problem),
             "a global average, or short sums with channels last or in a gradient"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (can_reduce(problem, device)) {
            Plan plan;
            plan.append(reduction::cpu_solver.plan(as_reduction(problem), device, {}),
                        {{slot::x}, {slot::y}, {empty_slot}});
            return plan;
        }
        const bool takes_pixels = can_take_pixels(problem, device);
        return {.launches = {(takes_pixels ? in_pixels : by_scattering)(problem, device)}};
    }
};

}  // namespace

extern constexpr Solver cpu_solver = make_solver<Cpu>({302, "PoolingCpu"});

}  // namespace tandem::pooling
