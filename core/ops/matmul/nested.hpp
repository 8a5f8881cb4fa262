// Matmuls as steps of another operator's plan. That operator's configurations are the matmul's:
// number i takes the i-th guess for each product, so that one search tunes both.
#pragma once

#include <map>

#include "core/ops/common/variants.hpp"
#include "core/ops/matmul/problem.hpp"

namespace tandem::matmul {

using streaming::Located;

/// Exchanges the last two axes.
Located transposed(Located matrices);

class Nester {
public:
    /// With no guess, each product takes the general solver, which assumes no alignment.
    explicit Nester(std::optional<int> guess) : guess_(guess) {}

    /// Appends c = a b. The product's temporary memory follows what the plan has reserved.
    void append(Plan& plan, const Located& a, const Located& b, const Located& c,
                const DeviceFacts& device);

private:
    std::optional<int> guess_;
    std::map<std::pair<std::string, SolverId>, Plan>
        known_;  ///< A recurrent network repeats a few.
};

/// Like make_solver, for a definition whose `plan` takes a Nester last.
template <class Definition>
constexpr Solver make_nesting_solver(SolverIdentity identity) {
    using Untyped = detail::Untyped<Definition>;
    return {identity, Untyped::refusal, Untyped::suits,
            [](const tandem::Problem&, const DeviceFacts&) {
                return std::vector<Config>{{}, {1}, {2}, {3}};
            },
            [](const tandem::Problem& problem, const DeviceFacts& device, const Config& config) {
                return Definition::plan(Untyped::typed(problem), device,
                                        Nester(config.empty() ? 0 : config.front()));
            }};
}

}  // namespace tandem::matmul
