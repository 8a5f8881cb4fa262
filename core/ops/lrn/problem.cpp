// Local response normalisation and its one solver (kernels_cl/portable/lrn.cl).
#include "core/ops/lrn/problem.hpp"
#include <cmath>
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/lrn.h"
}  // namespace tandem::kernel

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
                                    streaming::block_terms(terms)}},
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

constexpr Solver general_solver = make_solver<General>({600, "LrnGeneral"});

}  // namespace

Problem::Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
                 bool keeps, const std::optional<Gradients>& of_backward)
    : lrn(descriptor), x(input), y(output), keeps_scales(keeps), gradients(of_backward) {
    require(lrn.window > 0, "lrnDesc has not been set");
    if (lrn.offset == 0)
        fail(miopenStatusUnknownError, "lrnK is 0, which would divide a window of zeros by zero");
    if (lrn.mode == miopenLRNCrossChannel) {
        require(x.rank() >= 2, "x has one axis, and so no channels");
    } else {
        require(x.rank() == 4, "x has rank {}, but a square window needs rank 4", x.rank());
    }
    streaming::require_supported(x, "x");
    streaming::require_alike(y, "y", x, "x");
    if (gradients) {
        streaming::require_alike(gradients->dy, "dy", x, "x");
        streaming::require_alike(gradients->dx, "dx", x, "x");
    }
}

void Problem::describe(Key& key) const {
    key.operation(gradients ? "lrn backward" : "lrn");
    key.field("x", x);
    key.field("y", y);
    if (gradients) {
        key.field("dy", gradients->dy);
        key.field("dx", gradients->dx);
    }
    key.field("mode", lrn.mode);
    key.field("window", lrn.window);
    key.field("keeps_scales", keeps_scales ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    if (gradients) {
        return {{slot::output, "dx", gradients->dx, Access::write},
                {slot::x, "x", x, Access::read},
                {slot::y, "y", y, Access::read},
                {slot::dy, "dy", gradients->dy, Access::read},
                {slot::scales, "scales", y, Access::read, true}};
    }
    std::vector<Operand> list{{slot::output, "y", y, Access::write},
                              {slot::x, "x", x, Access::read}};
    if (keeps_scales) list.push_back({slot::scales, "scales", y, Access::write});
    return list;
}

std::string Problem::driver_command() const {
    if (x.rank() != 4) return {};
    DriverCommand command("lrn", x.type);
    command.add("-n", x.lengths[0])
        .add("-c", x.lengths[1])
        .add_axes({"-D", "-H", "-W"}, DriverCommand::spatial_lengths(x))
        .add_layout("--layout", x)
        .add("-m", lrn.mode == miopenLRNCrossChannel ? "cross" : "within")
        .add("-N", lrn.window);
    if (!gradients && !keeps_scales) command.add("--do_backward", 0);
    return command.add("-F", gradients ? 2 : 1).text();
}

Call Problem::with_scalars(Call call) const {
    const double side = lrn.window;
    const double area = lrn.mode == miopenLRNCrossChannel ? side : side * side;
    kernel::LrnScalars scalars{lrn.alpha / area, lrn.beta, lrn.offset, -HUGE_VAL, HUGE_VAL};
    // Otherwise s may be negative, and has no root.
    if (lrn.offset > 0 && lrn.alpha >= 0) {
        // The wider types stop where s^-2 would underflow.
        scalars.least_saved = x.type == miopenHalf ? 0x1p-14 : 0x1p-126;
        scalars.most_saved = x.type == miopenHalf ? 65504 : 0x1p60;
        scalars.unit = std::max(lrn.alpha, 1.0);
        scalars.unit_gain = std::pow(scalars.unit, -lrn.beta);
    }
    call.set_scalars(scalars);
    return call;
}

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::lrn
