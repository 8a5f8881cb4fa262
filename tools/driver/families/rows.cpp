/** @file
 * The `softmax` and `reduce` commands. */
#include <array>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/plain.hpp"
#include "reference/reduction.hpp"
#include "reference/softmax.hpp"
#include "support/operators.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

class SoftmaxOperation final : public PlainOperation {
public:
    SoftmaxOperation(const support::Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Softmax"),
          softmax_{static_cast<miopenSoftmaxAlgorithm_t>(pass.integer("algorithm")),
                   static_cast<miopenSoftmaxMode_t>(pass.integer("mode"))},
          alpha_(static_cast<float>(pass.real("alpha"))),
          beta_(static_cast<float>(pass.real("beta"))) {
        is_backward(pass) ? prepare_backward(image_of(pass)) : prepare_forward(image_of(pass));
    }

private:
    void prepare_forward(const Description& data) {
        const Operand& x = input("x", data, {-5, 5});
        const Operand& y = blended_output("y", data);
        launch_ = [&] {
            return miopenSoftmaxForward_V2(handle(), &alpha_, x.descriptor, x.data(), &beta_,
                                           y.descriptor, y.data(), softmax_.algorithm,
                                           softmax_.mode);
        };
        verify_ = [&] {
            return std::vector{compared(y, blended(softmax_forward(softmax_, x.initial()), y))};
        };
    }

    void prepare_backward(const Description& data) {
        const Operand& y = input(
            "y", data, softmax_.algorithm == MIOPEN_SOFTMAX_LOG ? Fill{-9, -3} : Fill{0, 0.1});
        const Operand& dy = input("dy", data);
        const Operand& dx = blended_output("dx", data);
        launch_ = [&] {
            return miopenSoftmaxBackward_V2(handle(), &alpha_, y.descriptor, y.data(),
                                            dy.descriptor, dy.data(), &beta_, dx.descriptor,
                                            dx.data(), softmax_.algorithm, softmax_.mode);
        };
        verify_ = [&] {
            return std::vector{
                compared(dx, blended(softmax_backward(softmax_, y.initial(), dy.initial()), dx))};
        };
    }

    reference::Softmax softmax_;
    float alpha_;
    float beta_;
};

Summary summarize_softmax(const Command& pass) {
    const int tensors = (is_backward(pass) ? 3 : 2) + (pass.real("beta") != 0 ? 1 : 0);
    return summary_of(pass, image_of(pass), tensors,
                      pass.integer("mode") == 0 ? "by image" : "by channel");
}

Description reduced(const Command& pass, const Description& input) {
    reference::Lengths lengths = input.lengths;
    for (const std::int64_t axis : numbers_in(pass.text("DimsToReduce"), "DimsToReduce", 0)) {
        if (axis >= std::ssize(lengths)) {
            throw UsageError(fmt::format("--DimsToReduce names the axis {}, but there are {}", axis,
                                         lengths.size()));
        }
        lengths[axis] = 1;
    }
    return reference::packed(input.type, lengths);
}

class ReductionOperation final : public PlainOperation {
public:
    ReductionOperation(const support::Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Reduction"),
          operation_(static_cast<miopenReduceTensorOp_t>(pass.integer("ReduceOp"))),
          descriptor_(operation_, static_cast<miopenDataType_t>(pass.integer("CompType")),
                      static_cast<miopenNanPropagation_t>(pass.integer("NanPropagation")),
                      pass.integer("IndicesUsed") != 0),
          factors_{pass.real("alpha"), pass.real("beta")},
          narrow_factors_{static_cast<float>(factors_[0]), static_cast<float>(factors_[1])} {
        // A long product stays in range only if its terms are near 1.
        const bool multiplies = operation_ == MIOPEN_REDUCE_TENSOR_MUL;
        const Operand& a =
            input("a", listed_tensor(pass, "DimLengths"),
                  {multiplies ? 0.99 : -1, multiplies ? 1.01 : 1, pass.text("in_data")});
        const Operand& c = blended_output("c", reduced(pass, a.description));
        const Operand& indices =
            output("indices", reference::packed(miopenInt32, c.description.lengths));
        support::check(miopenGetReductionIndicesSize(handle, descriptor_, a.descriptor,
                                                     c.descriptor, &index_bytes_));
        launch_ = [&] {
            return miopenReduceTensor(this->handle(), descriptor_, indices.data(), index_bytes_,
                                      nullptr, 0, factor_at(0), a.descriptor, a.data(),
                                      factor_at(1), c.descriptor, c.data());
        };
        verify_ = [&] {
            const reference::Reduced expected = reduce(operation_, a.initial(), c.description);
            std::vector checks{compared(c, blended(expected.values, c))};
            if (index_bytes_ > 0) checks.push_back(compared(indices, expected.indices, "Indices"));
            return checks;
        };
    }

private:
    const void* factor_at(std::size_t index) const {
        if (command().type() == miopenDouble) return &factors_[index];
        return &narrow_factors_[index];
    }

    miopenReduceTensorOp_t operation_;
    support::ReductionDescriptor descriptor_;
    std::array<double, 2> factors_;
    std::array<float, 2> narrow_factors_;
    std::size_t index_bytes_ = 0;
};

Summary summarize_reduction(const Command& pass) {
    const Description a = listed_tensor(pass, "DimLengths");
    const Description c = reduced(pass, a);
    Summary summary = summary_of(pass, a, 1, "to " + reference::join(c.lengths));
    summary.bytes += static_cast<double>(c.byte_count());
    return summary;
}

}  // namespace

const Family& softmax_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("softmax")},
        .help = "Softmax",
        .flags = image_flags() + blend_flags() +
                 Flags{direction_flag(),
                       {"algorithm", "a", "1", Integer{0, 2}, "0 fast, 1 accurate, 2 logarithm"},
                       {"mode", "m", "1", boolean, "0 over an image, 1 over channels"}} +
                 common_flags("10"),
        .passes = forward_and_backward,
        .summarize = summarize_softmax,
        .prepare = prepare<SoftmaxOperation>,
    };
    return family;
}

const Family& reduction_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("reduce"), {"reducefp64", miopenDouble}},
        .help = "Reduction along some axes",
        .flags = Flags{{"DimLengths", "D", "100,60,16,240", Text{}, "the input's lengths"},
                       {"DimsToReduce", "R", "0,2", Text{}, "the axes to reduce"},
                       {"ReduceOp", "O", "0", Integer{0, 7}, "a miopenReduceTensorOp_t"},
                       {"CompType", "C", "1", Integer{0, miopenDouble}, "a miopenDataType_t"},
                       {"NanPropagation", "N", "0", boolean, "whether an extreme takes a NaN"},
                       {"IndicesUsed", "I", "0", boolean, "also give an extreme's indices"},
                       direction_flag(false),
                       dump_flag(),
                       {"in_data", "d", "", Text{}, "a file that holds the input", Role::method}} +
                 blend_flags() + overriding_flags() + common_flags("1"),
        .passes = forward_and_backward,
        .summarize = summarize_reduction,
        .prepare = prepare<ReductionOperation>,
    };
    return family;
}

}  // namespace tandem::driver
