#include "core/ops/lrn/problem.hpp"

#include "core/ops/streaming/variants.hpp"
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
                    .is_backward = problem.gradients.has_value(),
                    .keeps_scales = problem.keeps_scales};
    if (problem.gradients) std::swap(job.before, job.after);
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
        Launch launch{
            .program =
                ProgramSpec{"kernels_cl/portable/lrn.cl",
                            {{"THREADS", threads}, {"WIDE_INDEX", problem.needs_wide_index()}}},
            .kernel = "normalize_responses",
            .grid = elementwise::grid_of(threads, divide_up(problem.x.element_count(), threads)),
            .arguments = {constant(lower(problem)), scalars_as<kernel::LrnScalars>(miopenFloat)}};
        for (Slot buffer = slot::output; buffer <= slot::scales; ++buffer) {
            launch.arguments.emplace_back(BufferArgument{buffer, size_of(problem.x.type)});
        }
        return {.launches = {launch}};
    }
};

constexpr Solver general_solver = make_solver<General>({600, "LrnGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

Problem::Problem(const Descriptor& descriptor, const Tensor& input, const Tensor& output,
                 bool keeps, const std::optional<Gradients>& of_backward)
    : lrn(descriptor), x(input), y(output), keeps_scales(keeps), gradients(of_backward) {
    require(lrn.window > 0, "lrnDesc has not been set");
    if (lrn.offset == 0)
        fail(miopenStatusUnknownError, "lrnK is 0, which would divide a window of zeros by zero");
    require(x.rank() == 4, "x has rank {}, and not 4", x.rank());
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
    return DriverCommand("lrn", x.type)
        .add("-n", x.lengths[0])
        .add("-c", x.lengths[1])
        .add("-H", x.lengths[2])
        .add("-W", x.lengths[3])
        .add_layout("--layout", x)
        .add("-m", lrn.mode == miopenLRNCrossChannel ? "cross" : "within")
        .add("-N", lrn.window)
        .add("-F", gradients ? 2 : 1)
        .text();
}

Call Problem::with_scalars(Call call) const {
    const double side = lrn.window;
    const double area = lrn.mode == miopenLRNCrossChannel ? side : side * side;
    call.set_scalars(kernel::LrnScalars{lrn.alpha / area, lrn.beta, lrn.offset});
    return call;
}

}  // namespace tandem::lrn
