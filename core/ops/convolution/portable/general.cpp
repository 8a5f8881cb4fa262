// The solver that takes every convolution. The others only have to beat it.
#include "core/ops/convolution/gemm.hpp"

namespace tandem::convolution {
namespace {

struct General {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.w.type, device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // Past this many groups, threads loop.
        constexpr int64_t max_groups = int64_t{1} << 20;
        const int threads = std::min(device.max_group_size, 64);
        const int64_t outputs = problem.output().element_count();

        Launch launch{
            .program = ProgramSpec{"kernels_cl/portable/convolution/general.cl",
                                   {{"THREADS", threads},
                                    {"VECTORISED_TENSORS", has_vectorised_tensor(problem)},
                                    {"SUM_INTEGERS", problem.w.type == miopenInt8},
                                    {"COMPUTE_IN_DOUBLE", problem.w.type == miopenDouble},
                                    {"WIDE_INDEX", problem.needs_wide_index()}}},
            .kernel = "convolve_general",
            .grid = {threads, {std::min(divide_up(outputs, threads), max_groups), 1, 1}},
            .arguments = {constant(lower(problem)), constant(outputs), BufferArgument{slot::input},
                          BufferArgument{slot::weights}},
        };
        // Every cold start builds this program for the self-check, and the epilogue is much of its
        // cost.
        if (problem.epilogue.steps() == 0 &&
            problem.epilogue.activation == miopenActivationPASTHRU) {
            launch.program.define(
                {{"EPILOGUE_STEPS", 0}, {"EPILOGUE_ACTIVATION", miopenActivationPASTHRU}});
        }
        append_epilogue_arguments(launch.arguments, problem);
        Plan plan{.launches = {launch}};
        problem.complete(plan, device, true);
        return plan;
    }
};

}  // namespace

extern constexpr Solver general_solver =
    make_solver<General>({1, "ConvGeneral", miopenConvolutionAlgoDirect});

}  // namespace tandem::convolution
