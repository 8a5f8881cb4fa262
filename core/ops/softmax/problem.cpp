#include "core/ops/softmax/problem.hpp"

namespace tandem::softmax {

Problem::Problem(const Tensor& input, const Tensor& output, miopenSoftmaxAlgorithm_t algorithm,
                 miopenSoftmaxMode_t row_mode, const Scalars& scalars)
    : x(input),
      y(output),
      mode(row_mode),
      takes_logarithm(algorithm == MIOPEN_SOFTMAX_LOG),
      blends(scalars.beta != 0) {
    require(algorithm >= MIOPEN_SOFTMAX_FAST && algorithm <= MIOPEN_SOFTMAX_LOG,
            "{} is not a softmax algorithm", static_cast<int>(algorithm));
    require(mode == MIOPEN_SOFTMAX_MODE_INSTANCE || mode == MIOPEN_SOFTMAX_MODE_CHANNEL,
            "{} is not a softmax mode", static_cast<int>(mode));
    require(x.rank() >= 2 && x.rank() <= SOFTMAX_AXES + 1, "x has rank {}, but must have 2 to {}",
            x.rank(), SOFTMAX_AXES + 1);
    require(x.lengths == y.lengths, "x has the lengths {}, but y has {}", x.lengths, y.lengths);
    require(x.type == y.type, "x is {}, but y is {}", name_of(x.type), name_of(y.type));
}

void Problem::describe(Key& key) const {
    key.operation("softmax");
    key.field("x", x);
    key.field("y", y);
    key.field("mode", mode);
    key.field("logarithm", takes_logarithm ? 1 : 0);
    key.field("blends", blends ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    return {{slot::x, "x", x, Access::read},
            {slot::y, "y", y, blends ? Access::read_write : Access::write}};
}

}  // namespace tandem::softmax
