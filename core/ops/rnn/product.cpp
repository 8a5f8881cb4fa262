#include "core/ops/rnn/product.hpp"

#include "core/ops/convolution/nested.hpp"
#include "core/ops/convolution/solvers.hpp"

namespace tandem::rnn {
namespace {

Tensor as_images(const Matrix& matrix, DataType type) {
    Tensor tensor = matrix.located(type).tensor;
    for (int axis = 0; axis < 2; ++axis) {
        tensor.lengths.push_back(1);
        tensor.strides.push_back(0);
    }
    return tensor;
}

/// The first good guess among the solvers that honour a problem's origins.
Plan best_plan(const convolution::Problem& problem, const DeviceFacts& device,
               streaming::Variant variant) {
    const auto guess = [&](const Solver& solver) {
        return solver.plan(problem, device, solver.configs(problem, device).front());
    };
    const Solver& general = *problem.solvers().back();
    if (variant == streaming::Variant::general) return guess(general);

    const auto [x, w, y] = problem.origins;
    const bool can_be_mapped = std::ranges::all_of(std::array{x, w, y}, [&](int64_t origin) {
        return origin * size_of(problem.w.type) % TensorMapArgument::alignment == 0;
    });
    for (const std::string_view name :
         {"ConvCpuVector", "ConvHopper", "ConvHopperWeights", "ConvMatrixCore", "ConvTiled"}) {
        if (name.starts_with("ConvHopper") && !can_be_mapped) continue;
        const Solver& solver = **std::ranges::find(problem.solvers(), name, &Solver::name);
        if (!solver.refusal(problem, device).empty()) continue;
        Plan plan = guess(solver);
        if (plan.workspace_bytes() == 0) return plan;
    }
    return guess(general);
}

}  // namespace

streaming::Located Matrix::located(DataType type) const {
    return {BufferArgument{slot} + origin * size_of(type),
            {type, {rows, columns}, {rows > 1 ? row_stride : 0, columns > 1 ? 1 : 0}}};
}

void append_product(Plan& plan, convolution::Direction direction,
                    const convolution::ForwardNames<Matrix>& matrices, DataType type,
                    const DeviceFacts& device, streaming::Variant variant) {
    const auto& [x, w, y] = matrices;
    convolution::Problem problem({}, direction,
                                 {as_images(x, type), as_images(w, type), as_images(y, type)});
    problem.origins = {x.origin, w.origin, y.origin};
    convolution::append_nested(plan, problem, best_plan(problem, device, variant),
                               {x.slot, w.slot, y.slot});
}

}  // namespace tandem::rnn
