#include "core/ops/elementwise/solvers.hpp"

namespace tandem::elementwise {

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        TANDEM_SOLVER(transposing_solver),
        TANDEM_SOLVER(packed_solver),
        TANDEM_SOLVER(general_solver),
    };
    return in_order_of_preference;
}

Requirement worth_a_program(const Tensor& data) {
    return {data.element_count() >= least_tuned_elements, "at least 16384 elements"};
}

ProgramSpec program_for(std::string_view file, const Problem& problem, int threads, int lanes) {
    return {file,
            {{"THREADS", threads},
             {"LANES", lanes},
             {"COMPUTE_IN_INTEGERS", problem.number_type() == miopenInt32},
             {"COMPUTE_IN_DOUBLE", problem.number_type() == miopenDouble},
             {"WIDE_INDEX", problem.needs_wide_index()}}};
}

ScalarsArgument factors_of(const Problem& problem) {
    return {.type = problem.number_type(), .count = offsetof(Scalars, epsilon) / sizeof(double)};
}

}  // namespace tandem::elementwise
