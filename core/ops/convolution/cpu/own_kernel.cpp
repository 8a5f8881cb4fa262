#include "core/ops/convolution/cpu/own_kernel.hpp"

#include "core/ops/gemm/cpu.hpp"

namespace tandem::convolution {

Correlation walked_shape(const Problem& problem) {
    Correlation shape = is_wgrad(problem) ? lower_forward(problem) : lower(problem);
    merge_axes(shape);
    return shape;
}

Plan plan_with(const Problem& problem, const OwnKernel& kernel, const DeviceFacts& device) {
    const gemm::Gemm gemm = gemm_of(problem, lower(problem));
    const int splits = is_wgrad(problem) ? static_cast<int>(kernel.grid.groups[0]) : 1;
    const gemm::EpilogueLayout result = gemm::cpu::epilogue_of_splits(gemm, splits);
    Launch launch{gemm::cpu::program(kernel.file, problem.w.type, result, device),
                  kernel.name,
                  kernel.grid,
                  {constant(kernel.shape), kernel.layout}};
    launch.program.define({{"IS_WGRAD", is_wgrad(problem)}});
    if (is_wgrad(problem)) launch.arguments.emplace_back(constant(result));
    launch.arguments.insert(launch.arguments.end(),
                            {BufferArgument{slot::input}, BufferArgument{slot::weights}});
    Plan plan;
    gemm::cpu::append_splits(plan, std::move(launch), gemm, splits, device);
    return plan;
}

}  // namespace tandem::convolution
