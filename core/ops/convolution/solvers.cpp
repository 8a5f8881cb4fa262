#include "core/ops/convolution/solvers.hpp"

namespace tandem::convolution {

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        &cpu_vector_solver, &hopper_solver, &hopper_weights_solver,
        &matrix_solver,     &tiled_solver,  &general_solver,
    };
    return in_order_of_preference;
}

}  // namespace tandem::convolution
