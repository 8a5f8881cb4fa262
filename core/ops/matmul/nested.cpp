#include "core/ops/matmul/nested.hpp"

namespace tandem::matmul {

Located transposed(Located matrices) {
    for (Extents* axes : {&matrices.tensor.lengths, &matrices.tensor.strides})
        std::swap(axes->end()[-1], axes->end()[-2]);
    return matrices;
}

void Nester::append(Plan& plan, const Located& a, const Located& b, const Located& c,
                    const DeviceFacts& device) {
    const Problem problem(a.tensor, b.tensor, c.tensor);
    const Plan::Bindings bindings{a.buffer, b.buffer, c.buffer};
    Call scalars;
    scalars.set_scalars(gemm::EpilogueScalars{.alpha = 1});
    for (const Solver* solver : solvers()) {
        if (solver != solvers().back() &&
            !(guess_ && solver->refusal(problem, device).empty() && solver->suits(problem, device)))
            continue;
        Plan& child = known_[{problem.text(), solver->id}];
        if (child.launches.empty()) {
            const std::vector<Config> configs = solver->configs(problem, device);
            child = solver->plan(
                problem, device,
                configs[std::min<std::size_t>(guess_.value_or(0), configs.size() - 1)]);
        }
        if (child.accepts(bindings)) return plan.append(child, bindings, &scalars);
    }
}

}  // namespace tandem::matmul
