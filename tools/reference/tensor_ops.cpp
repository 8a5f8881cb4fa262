#include "reference/tensor_ops.hpp"

#include <algorithm>
#include <cmath>

#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

double apply(miopenTensorOp_t op, double a, double b) {
    switch (op) {
        case miopenTensorOpAdd: return a + b;
        case miopenTensorOpMul: return a * b;
        case miopenTensorOpMin: return std::isnan(b) ? b : std::min(a, b);
        case miopenTensorOpMax: return std::isnan(b) ? b : std::max(a, b);
    }
    return std::nan("");
}

}  // namespace

Expected transform(const Scaled& x, const Scaled& y) {
    Expected result = exactly({y.tensor.description, x.tensor.values});
    scale(result, x.factor);
    add(result, y.tensor, y.factor);
    return result;
}

Expected combine(miopenTensorOp_t op, const Scaled& a, const Scaled& b, const Scaled& c) {
    Expected result = exactly(c.tensor);
    const double roundoff = arithmetic_roundoff(c.tensor.description.type);
    const Description view = broadcast(b.tensor.lengths(), c.tensor.lengths());
    for_each_element(view, [&](std::size_t index, std::size_t source) {
        const double first = a.factor * a.tensor.values[index];
        const double second = b.factor * b.tensor.values[source];
        const double value = result.tensor.values[index] = apply(op, first, second);
        const double magnitude =
            op == miopenTensorOpAdd ? std::abs(first) + std::abs(second) : std::abs(value);
        result.error[index] = 3 * roundoff * magnitude;
    });
    add(result, c.tensor, c.factor);
    return result;
}

}  // namespace tandem::reference
