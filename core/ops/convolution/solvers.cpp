#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        &cpu_depthwise_solver,
        &cpu_winograd_solver,
        &cpu_vector_solver,
        &depthwise_solver,
        &depthwise_weights_solver,
        &hopper_solver,
        &hopper_weights_solver,
        &matrix_solver,
        &winograd_3x3_solver,
        &winograd_rxs_solver,
        &pointwise_solver,
        &direct_solver,
        &tiled_solver,
        &explicit_gemm_solver,
        &general_solver,
    };
    return in_order_of_preference;
}

}  // namespace tandem::convolution
