// The solver that takes every attention (kernels_cl/portable/attention/general.cl).
#include "core/ops/attention/launch.hpp"

namespace tandem::attention {
namespace {

struct General {
    static Refusal refusal(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return {}; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // Past so many groups, threads loop.
        constexpr int64_t max_groups = int64_t{1} << 20;
        const int threads = std::min(device.max_group_size, 64);
        const ProgramSpec program{
            "kernels_cl/portable/attention/general.cl",
            {{"THREADS", threads}, {"COLUMNS", general_columns}, {"WIDE_INDEX", 1}}};
        const auto launch_of = [&](Pass pass, std::string_view kernel) -> Launch {
            const int64_t groups =
                divide_up(problem.key_heads_of_batch() * resident_rows(problem, pass), threads) *
                divide_up(problem.head_size(), general_columns);
            return {program,
                    kernel,
                    {threads, {std::min(groups, max_groups), 1, 1}},
                    arguments_of(problem)};
        };
        if (!problem.is_backward()) return {{launch_of(Pass::forward, "attend_general")}};
        return {{launch_of(Pass::dq, "dq_general"), launch_of(Pass::dkv, "dkv_general")}};
    }
};

constexpr Solver general_solver = make_solver<General>({1900, "AttentionGeneral"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        TANDEM_SOLVER(cpu_few_queries_solver),
        TANDEM_SOLVER(cpu_vector_solver),
        TANDEM_SOLVER(matrix_solver),
        TANDEM_SOLVER(tiled_solver),
        &general_solver,
    };
    return in_order_of_preference;
}

}  // namespace tandem::attention
