#include "core/ops/registry.hpp"

#include "core/ops/attention/problem.hpp"
#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/convolution/problem.hpp"
#include "core/ops/ctc/problem.hpp"
#include "core/ops/dropout/problem.hpp"
#include "core/ops/elementwise/problem.hpp"
#include "core/ops/layer_norm/problem.hpp"
#include "core/ops/lrn/problem.hpp"
#include "core/ops/matmul/problem.hpp"
#include "core/ops/mha/problem.hpp"
#include "core/ops/misc/problems.hpp"
#include "core/ops/pooling/problem.hpp"
#include "core/ops/reduction/problem.hpp"
#include "core/ops/rnn/problem.hpp"
#include "core/ops/softmax/problem.hpp"

namespace tandem {
namespace {

template <class Value>
const Solver* find_by(Value SolverIdentity::* member, Value value) {
    const auto found = std::ranges::find(all_solvers(), value, member);
    return found != all_solvers().end() ? *found : nullptr;
}

}  // namespace

const std::vector<const Solver*>& all_solvers() {
    static const auto solvers = [] {
        std::vector<const Solver*> all;
        for (const std::span<const Solver* const> list : {
                 convolution::solvers(),
                 elementwise::solvers(),
                 pooling::solvers(),
                 softmax::solvers(),
                 batch_norm::solvers(),
                 reduction::solvers(),
                 lrn::solvers(),
                 dropout::solvers(),
                 layer_norm::solvers(),
                 misc::solvers(),
                 ctc::solvers(),
                 rnn::solvers(),
                 matmul::solvers(),
                 attention::solvers(),
                 mha::solvers(),
             }) {
            all.insert(all.end(), list.begin(), list.end());
        }
        return all;
    }();
    return solvers;
}

const Solver* find_solver(SolverId id) {
    return find_by(&Solver::id, id);
}

const Solver* find_solver(std::string_view name) {
    return find_by(&Solver::name, name);
}

}  // namespace tandem
