#include "core/ops/dropout/problem.hpp"

#include "core/solver/driver_command.hpp"

namespace tandem::dropout {

Problem::Problem(const Rule& applied, const Tensor& read, const Tensor& written)
    : rule(applied), input(read), output(written) {
    streaming::require_supported(input, "the input");
    streaming::require_alike(output, "the output", input, "the input");
}

void Problem::describe(Key& key) const {
    key.operation("dropout");
    key.field("input", input);
    key.field("output", output);
    key.field("probability_bits", std::bit_cast<std::int32_t>(rule.probability));
    key.field("mask", static_cast<int>(rule.mask));
    key.field("advances", rule.advances ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::input, "input", input, Access::read},
                              {slot::output, "output", output, Access::write}};
    if (rule.mask != Mask::drawn) {
        list.push_back({slot::mask, "mask", Tensor::packed(miopenInt8, input.lengths),
                        rule.mask == Mask::given ? Access::read : Access::write});
    }
    if (rule.mask != Mask::given && rule.probability > 0) {
        list.push_back({slot::generator, "states",
                        Tensor::packed(miopenInt8, {sizeof(kernel::Generator)}),
                        rule.advances ? Access::read_write : Access::read});
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    return std::make_unique<Problem>(rule, input.resized(lengths), output.resized(lengths));
}

std::string Problem::driver_command() const {
    return DriverCommand("dropout", input.type)
        .add("-d", streaming::with_commas(input.lengths))
        .add_layout_of_list(input)
        .add("-p", fmt::format("{}", rule.probability))
        .add("-e", rule.mask == Mask::given ? 1 : 0)
        .add("-F", 1)
        .text();
}

}  // namespace tandem::dropout
