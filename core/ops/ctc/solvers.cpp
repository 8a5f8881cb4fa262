// The one solver of the CTC loss (kernels_cl/portable/ctc.cl).
#include "core/ops/common/variants.hpp"
#include "core/ops/ctc/problem.hpp"

namespace tandem::ctc {
namespace {

struct General {
    using Problem = ctc::Problem;

    static Refusal refusal(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return {}; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const kernel::Ctc job = lower(problem);
        const int threads =
            device.is_gpu ? std::min(streaming::independent_threads(device), 128) : 1;
        const Grid each_step = elementwise::grid_of(threads, int64_t{job.steps} * job.batch);
        const int element = size_of(problem.input.type);
        Plan plan;
        const auto add = [&](std::string_view kernel, const Grid& grid,
                             std::optional<Slot> output) {
            Launch& launch = plan.launches.emplace_back(Launch{
                ProgramSpec{"kernels_cl/portable/ctc.cl",
                            {{"THREADS", threads}, {"WIDE_INDEX", problem.needs_wide_index()}}},
                kernel,
                grid,
                {constant(job), BufferArgument{slot::input, element},
                 BufferArgument{slot::workspace, sizeof(float)}}});
            if (output) launch.arguments.emplace_back(BufferArgument{*output, element});
        };
        if (job.takes_logits) add("find_normalizers", each_step, {});
        add("align_labels", {threads, {job.batch, problem.gradients ? 2 : 1, 1}}, slot::losses);
        if (problem.gradients) add("differentiate_loss", each_step, slot::gradients);
        return plan;
    }
};

constexpr Solver general_solver = make_solver<General>({900, "CtcGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array list{&general_solver};
    return list;
}

}  // namespace tandem::ctc
