#include "core/ops/batch_norm/solvers.hpp"

namespace tandem::batch_norm {

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        TANDEM_SOLVER(cpu_solver),
        TANDEM_SOLVER(packed_solver),
        TANDEM_SOLVER(general_solver),
    };
    return in_order_of_preference;
}

}  // namespace tandem::batch_norm
