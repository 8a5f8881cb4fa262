// Softmax and its solvers (kernels_cl/portable/softmax.cl).
#include "core/ops/softmax/problem.hpp"
#include "core/ops/common/rows.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/softmax.h"
}  // namespace tandem::kernel

namespace tandem::softmax {
namespace {

struct Kernels {
    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     streaming::Variant variant) {
        const std::array tensors{problem.input, problem.output, problem.dy.value_or(problem.input),
                                 problem.sums()};
        const streaming::Teams teams(streaming::Rows::of(tensors, SOFTMAX_SUMS),
                                     {.vector_tensors = SOFTMAX_SUMS}, device, variant);
        Launch launch{
            .program = teams.program(
                "kernels_cl/portable/softmax.cl", problem.needs_wide_index(),
                {{"TAKES_LOGARITHM", problem.takes_logarithm}, {"BLENDS", problem.blends}}),
            .kernel = problem.dy ? "softmax_backward" : "softmax_forward",
            .grid = elementwise::grid_of(teams.threads, teams.groups()),
            .arguments = {
                constant(kernel::Softmax{teams.shape, problem.takes_logarithm, problem.blends}),
                scalars_as<Scalars>(miopenFloat), teams.buffer(slot::input),
                teams.buffer(slot::output)}};
        if (problem.dy) launch.arguments.emplace_back(teams.buffer(slot::dy));
        return {.launches = {launch}};
    }
};

}  // namespace

void Descriptor::validate() const {
    require(algorithm >= MIOPEN_SOFTMAX_FAST && algorithm <= MIOPEN_SOFTMAX_LOG,
            "{} is not a softmax algorithm", static_cast<int>(algorithm));
    require(mode == MIOPEN_SOFTMAX_MODE_INSTANCE || mode == MIOPEN_SOFTMAX_MODE_CHANNEL,
            "{} is not a softmax mode", static_cast<int>(mode));
}

Problem::Problem(const Descriptor& descriptor, const Tensor& read, const Tensor& written,
                 const std::optional<Tensor>& gradient)
    : input(read),
      output(written),
      dy(gradient),
      mode(descriptor.mode),
      takes_logarithm(descriptor.algorithm == MIOPEN_SOFTMAX_LOG),
      blends(descriptor.scalars.beta != 0) {
    descriptor.validate();
    const std::string_view name = dy ? "y" : "x";
    require(input.rank() >= 2, "{} has one axis, and so no channels", name);
    streaming::require_supported(input, name);
    streaming::require_alike(output, dy ? "dx" : "y", input, name);
    if (dy) streaming::require_alike(*dy, "dy", input, name);
}

Tensor Problem::sums() const {
    Extents lengths = input.lengths;
    const bool over_channels = mode == MIOPEN_SOFTMAX_MODE_CHANNEL;
    std::fill(lengths.begin() + 1, over_channels ? lengths.begin() + 2 : lengths.end(), 1);
    return streaming::without_gaps({miopenFloat, lengths, input.strides});
}

void Problem::describe(Key& key) const {
    key.operation(dy ? "softmax backward" : "softmax");
    key.field("input", input);
    key.field("output", output);
    if (dy) key.field("dy", *dy);
    key.field("mode", mode);
    key.field("logarithm", takes_logarithm ? 1 : 0);
    key.field("blends", blends ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{
        {slot::input, dy ? "y" : "x", input, Access::read},
        {slot::output, dy ? "dx" : "y", output, blends ? Access::read_write : Access::write}};
    if (dy) list.push_back({slot::dy, "dy", *dy, Access::read});
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    auto other = std::make_unique<Problem>(*this);
    other->input = input.resized(lengths);
    other->output = output.resized(lengths);
    if (dy) other->dy = dy->resized(lengths);
    return other;
}

std::string Problem::driver_command() const {
    // The driver's tensors have rank 4, and spatial axes can be joined without changing the rows.
    const Extents& lengths = input.lengths;
    const int64_t width = input.rank() > 2 ? lengths[input.rank() - 1] : 1;
    DriverCommand command("softmax", input.type);
    const std::string_view layout = DriverCommand::layout_of(input);
    if (!layout.starts_with("NC")) command.add("--layout", layout == "NDHWC" ? "NHWC" : layout);
    return command.add("-n", lengths[0])
        .add("-c", lengths[1])
        .add("-H", input.element_count() / (lengths[0] * lengths[1] * width))
        .add("-W", width)
        .add("-a", takes_logarithm ? MIOPEN_SOFTMAX_LOG : MIOPEN_SOFTMAX_ACCURATE)
        .add("-m", mode)
        .add("-B", blends ? 1 : 0)
        .add("-F", dy ? 2 : 1)
        .text();
}

std::span<const Solver* const> solvers() {
    static const auto portable =
        streaming::solvers_of<Kernels>({400, "SoftmaxGeneral"}, {401, "SoftmaxTuned"});
    static const std::array list{TANDEM_SOLVER(cpu_solver), portable.front(), portable.back()};
    return list;
}

}  // namespace tandem::softmax
