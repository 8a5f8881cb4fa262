// The one solver of local response normalisation (kernels_cl/portable/lrn.cl).
#include "core/ops/lrn/problem.hpp"
#include "kernels_cl/portable/window_sums.h"

namespace tandem::lrn {
namespace {

/// A tensor in which an element's offset is its coordinate along an axis, if there is one.
Tensor coordinates_along(const Tensor& tensor, std::optional<int> axis) {
    Extents lengths = Extents::filled(tensor.rank(), 1);
    if (axis) lengths[*axis] = tensor.lengths[*axis];
    return Tensor::packed(miopenInt32, lengths);
}

kernel::Lrn lower(const Problem& problem) {
    using WindowAxes = std::array<std::optional<int>, 2>;
    const WindowAxes axes =
        problem.lrn.mode == miopenLRNCrossChannel ? WindowAxes{std::nullopt, 1} : WindowAxes{2, 3};
    const Gradients gradients = problem.gradients.value_or(Gradients{problem.y, problem.y});
    const std::array tensors{gradients.dx,
                             problem.x,
                             problem.y,
                             gradients.dy,
                             coordinates_along(problem.x, axes[0]),
                             coordinates_along(problem.x, axes[1])};
    kernel::Lrn job{.elements = elementwise::make_walk(elementwise::merged_axes(tensors)),
                    .before = (problem.lrn.window - 1) / 2,
                    .after = problem.lrn.window / 2,
                    .type = problem.x.type,
                    .keeps_scales = problem.keeps_scales};
    for (int side = 0; const std::optional<int> axis : axes) {
        kernel::WalkAxis& along = job.window[side++];
        along.length = axis ? problem.x.lengths[*axis] : 1;
        std::ranges::transform(tensors, along.strides, [&](const Tensor& tensor) {
            return tensor.strides[axis.value_or(0)];
        });
    }
    return job;
}

struct General {
    using Problem = lrn::Problem;

    static Refusal refusal(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return {}; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const int threads = streaming::independent_threads(device);
        const kernel::Lrn job = lower(problem);
        int64_t terms = 1;
        for (const kernel::WalkAxis& axis : job.window)
            terms *= std::min<int64_t>(problem.lrn.window, axis.length);
        Launch launch{
            .program = ProgramSpec{"kernels_cl/portable/lrn.cl",
                                   {{"THREADS", threads},
                                    {"WIDE_INDEX", problem.needs_wide_index()},
                                    {"LONG_WINDOW", terms > MOST_PLAIN_TERMS}}},
            .kernel = problem.gradients ? "differentiate_responses" : "normalize_responses",
            .grid = elementwise::grid_of(threads, divide_up(problem.x.element_count(), threads)),
            .arguments = {constant(job), scalars_as<kernel::LrnScalars>(miopenFloat)}};
        const auto add = [&](std::initializer_list<Slot> buffers) {
            for (const Slot buffer : buffers)
                launch.arguments.emplace_back(BufferArgument{buffer, size_of(problem.x.type)});
        };
        add({slot::output, slot::x, slot::scales});
        if (problem.gradients) add({slot::y, slot::dy});
        return {.launches = {launch}};
    }
};

extern constexpr Solver general_solver = make_solver<General>({600, "LrnGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::lrn
