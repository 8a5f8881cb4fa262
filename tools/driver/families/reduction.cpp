/** @file
 * The `reduce` commands. */
#include "reference/reduction.hpp"

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

Description reduced(const Command& pass, const Description& input) {
    reference::Lengths lengths = input.lengths;
    for (const std::int64_t axis : numbers_in(pass.text("DimsToReduce"), "DimsToReduce", 0)) {
        if (axis >= std::ssize(lengths)) {
            throw UsageError(fmt::format("--DimsToReduce names the axis {}, but there are {}", axis,
                                         lengths.size()));
        }
        lengths[axis] = 1;
    }
    return resized(input, lengths);
}

class ReductionOperation final : public PlainOperation {
public:
    ReductionOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Reduction"),
          operation_(static_cast<miopenReduceTensorOp_t>(pass.integer("ReduceOp"))),
          call_(operation_, pass.integer("IndicesUsed") != 0,
                static_cast<miopenNanPropagation_t>(pass.integer("NanPropagation")),
                static_cast<miopenDataType_t>(pass.integer("CompType"))) {
        // A long product stays in range only if its terms are near 1.
        const bool multiplies = operation_ == MIOPEN_REDUCE_TENSOR_MUL;
        const Operand& a =
            input("a", listed_tensor(pass, "DimLengths"),
                  {multiplies ? 0.99 : -1, multiplies ? 1.01 : 1, pass.text("in_data")});
        const Operand& c = blended_output("c", reduced(pass, a.description));
        Description positions = c.description;
        positions.type = miopenInt32;
        const Operand& indices = output("indices", positions);
        client::check(miopenGetReductionIndicesSize(handle, call_, a, c, &index_bytes_));
        launch_ = [&, written = index_bytes_ > 0 ? View(indices) : View(),
                   blend = client::Blend{pass.real("alpha"), pass.real("beta")}] {
            call_.forward(a, c, written, blend);
        };
        verify_ = [&] {
            const reference::Reduced expected = reduce(operation_, a.initial(), c.description);
            std::vector checks{compared(c, blended(expected.values, c))};
            if (index_bytes_ > 0) checks.push_back(compared(indices, expected.indices, "Indices"));
            return checks;
        };
    }

private:
    miopenReduceTensorOp_t operation_;
    client::Reduction call_;
    std::size_t index_bytes_ = 0;
};

Summary summarize(const Command& pass) {
    const Description a = listed_tensor(pass, "DimLengths");
    const Description c = reduced(pass, a);
    Summary summary = summary_of(pass, a, 1, "to " + reference::join(c.lengths));
    summary.bytes += static_cast<double>(c.byte_count());
    return summary;
}

}  // namespace

const Family& reduction_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("reduce"),
                     {"reducefp64", miopenDouble},
                     {"reducefp", miopenFloat}},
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
        .summarize = summarize,
        .prepare = prepare<ReductionOperation>,
    };
    return family;
}

}  // namespace tandem::driver
