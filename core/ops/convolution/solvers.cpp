#include "core/ops/convolution/problem.hpp"
#include "core/solver/solver.hpp"

namespace tandem::convolution {

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        // For CPUs.
        TANDEM_SOLVER(cpu_depthwise_solver),
        TANDEM_SOLVER(cpu_depthwise_nchw_solver),
        TANDEM_SOLVER(cpu_group_lanes_solver),
        TANDEM_SOLVER(cpu_winograd_solver),
        TANDEM_SOLVER(cpu_vector_solver),
        // For few channels in a group.
        TANDEM_SOLVER(depthwise_nchw_solver),
        TANDEM_SOLVER(depthwise_nchw_wgrad_solver),
        TANDEM_SOLVER(depthwise_patch_solver),
        TANDEM_SOLVER(depthwise_patch_wgrad_solver),
        TANDEM_SOLVER(depthwise_solver),
        TANDEM_SOLVER(depthwise_wgrad_solver),
        TANDEM_SOLVER(few_channels_solver),
        TANDEM_SOLVER(overlap_add_solver),
        // On matrix cores.
        TANDEM_SOLVER(narrow_solver),
        TANDEM_SOLVER(narrow_wgrad_solver),
        TANDEM_SOLVER(hopper_nchw_solver),
        TANDEM_SOLVER(hopper_nchw_wgrad_solver),
        TANDEM_SOLVER(hopper_wgrad_solver),
        TANDEM_SOLVER(hopper_solver),
        TANDEM_SOLVER(transposed_matrix_solver),
        TANDEM_SOLVER(matrix_solver),
        // With no special hardware.
        TANDEM_SOLVER(winograd_3x3_solver),
        TANDEM_SOLVER(winograd_rxs_solver),
        TANDEM_SOLVER(winograd_wgrad_solver),
        TANDEM_SOLVER(pointwise_solver),
        TANDEM_SOLVER(direct_solver),
        TANDEM_SOLVER(tiled_solver),
        TANDEM_SOLVER(explicit_gemm_solver),
        TANDEM_SOLVER(general_solver),
    };
    return in_order_of_preference;
}

}  // namespace tandem::convolution
