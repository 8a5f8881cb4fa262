// PReLU's gradients and the reduced margin losses (kernels_cl/portable/misc/term_sum.cl). Where the
// rows' sums are not yet the result, a nested reduction adds them up.
#include "core/ops/common/rows.hpp"
#include "core/ops/misc/problems.hpp"
#include "core/ops/reduction/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/term_sum.h"
}  // namespace tandem::kernel

namespace tandem::misc {

TermSum::TermSum(int term, const Tensor& input, miopenLossReductionMode_t reduction)
    : Problem(KernelFile::term_sum), term_(term), reduction_(reduction) {
    add(input_slot, "input", input, Access::read);
    require_real(input_slot);
}

void TermSum::add_like_input(Slot slot, std::string_view name, const Tensor& tensor,
                             Access access) {
    add(slot, name, tensor, access);
    require_same_lengths(slot, input_slot);
    require_same_type(slot, input_slot);
}

void TermSum::add_loss(const Tensor& output) {
    const int64_t count = reduction_ == MIOPEN_LOSS_REDUCTION_NONE ? rows() : 1;
    require(output.element_count() == count && (output.rank() == 1 || !is_hinge()),
            "output has the lengths {}, but the loss has {}", output.lengths, count);
    add(result_slot, "output", count > 1 ? output : Tensor::packed(output.type, {1}),
        Access::write);
    require_same_type(result_slot, input_slot);
}

TermSum TermSum::prelu_gradients(const Tensor& input, const Tensor& weight, const Tensor& doutput,
                                 const Tensor* dinput, const Tensor* dweight) {
    TermSum problem(TERM_PRELU, input, MIOPEN_LOSS_REDUCTION_NONE);
    problem.add(row_slot, "weight", weight, Access::read);
    problem.require_same_type(row_slot, input_slot);
    const int64_t channels = input.rank() > 1 ? input.lengths[1] : 1;
    require(weight.lengths == Extents{1} || weight.lengths == Extents{channels},
            "weight has the lengths {}, and not 1 or the {} of input's channels", weight.lengths,
            channels);
    problem.add_like_input(second_slot, "doutput", doutput, Access::read);
    if (dinput != nullptr) problem.add_like_input(gradient_slot, "dinput", *dinput, Access::write);
    if (dweight != nullptr) {
        problem.add(result_slot, "dweight", *dweight, Access::write);
        problem.require_same_lengths(result_slot, row_slot);
        problem.require_same_type(result_slot, input_slot);
    }
    return problem;
}

TermSum TermSum::soft_margin(const Tensor& input, const Tensor& target, const Tensor& output,
                             miopenLossReductionMode_t reduction) {
    TermSum problem(TERM_SOFT_MARGIN, input, reduction);
    problem.add_like_input(second_slot, "target", target, Access::read);
    problem.add_loss(output);
    return problem;
}

TermSum TermSum::multi_margin(const Tensor& input, const Tensor& target, const Tensor* weight,
                              const Tensor& output, int64_t power,
                              miopenLossReductionMode_t reduction) {
    require(power == 1 || power == 2, "p is {}, and not 1 or 2", power);
    require(input.rank() == 2, "input has the lengths {}, and not samples by classes",
            input.lengths);
    TermSum problem(power == 1 ? TERM_HINGE : TERM_SQUARED_HINGE, input, reduction);
    require(target.type == miopenInt64, "target is {}, and not int64", name_of(target.type));
    require(target.lengths == Extents{input.lengths[0]},
            "target has the lengths {}, but there are {} samples", target.lengths,
            input.lengths[0]);
    problem.add(row_slot, "target", target, Access::read);
    if (weight != nullptr) {
        require(weight->lengths == Extents{input.lengths[1]},
                "weight has the lengths {}, but there are {} classes", weight->lengths,
                input.lengths[1]);
        problem.add(weight_slot, "weight", *weight, Access::read);
        problem.require_same_type(weight_slot, input_slot);
    }
    problem.add_loss(output);
    return problem;
}

bool TermSum::is_hinge() const {
    return term_ >= TERM_HINGE;
}

Tensor TermSum::per_row(int64_t stride) const {
    Tensor tensor = at_rank({}, at(input_slot).rank());
    if (rows() > 1) {
        tensor.lengths[row_axis()] = rows();
        tensor.strides[row_axis()] = stride;
    }
    return tensor;
}

int64_t TermSum::divisor() const {
    if (reduction_ == MIOPEN_LOSS_REDUCTION_MEAN) return at(input_slot).element_count();
    return is_hinge() ? at(input_slot).lengths[1] : 1;
}

void TermSum::describe(Key& key) const {
    constexpr std::array<std::string_view, 4> names{"prelu backward", "soft margin loss",
                                                    "hinge loss", "squared hinge loss"};
    describe_operands(key, names[term_]);
    key.field("reduction", reduction_);
}

bool TermSum::may_overwrite(Slot input) const {
    return term_ == TERM_PRELU && input <= second_slot;
}

std::string TermSum::driver_command() const {
    if (term_ == TERM_PRELU)
        return command_for("prelu", "-D", input_slot).add("-P", rows()).add("-F", 2).text();
    DriverCommand command =
        command_for(is_hinge() ? "multimarginloss" : "softmarginloss", "-D", input_slot);
    if (is_hinge()) command.add("--power", term_ == TERM_HINGE ? 1 : 2);
    return command.add("-R", reduction_word(reduction_)).text();
}

Resized TermSum::resized(const Extents& lengths) const {
    auto other = std::make_unique<TermSum>(*this);
    for (const Slot slot : {input_slot, second_slot, gradient_slot}) other->resize(slot, lengths);
    if (rows() > 1) {
        for (const Slot slot : {row_slot, result_slot}) other->resize(slot, {lengths[row_axis()]});
    }
    if (has(weight_slot)) other->resize(weight_slot, {lengths[1]});
    return other;
}

Plan TermSum::plan(const DeviceFacts& device, Variant variant) const {
    // A thread holds a chunk of two inputs.
    const streaming::Needs needs{.vector_tensors = SUM_ROW_INPUT,
                                 .chunk_bytes = device.has_few_registers ? 16 : 64,
                                 .chunks = 4,
                                 .most_threads = 256};
    const Tensor& input = at(input_slot);
    const auto or_input = [&](Slot slot) { return has(slot) ? at(slot) : input; };
    const auto teams_for = [&](int64_t result_stride) {
        const std::array tensors{
            input,
            or_input(second_slot),
            or_input(gradient_slot),
            per_row(at(row_slot).strides[0]),
            per_row(result_stride),
            is_hinge() ? Tensor{input.type, input.lengths, {0, 1}} : per_row(0)};
        return streaming::Teams(streaming::Rows::of(tensors, SUM_ROW_INPUT), needs, device,
                                variant);
    };
    const Tensor& result = at(result_slot);
    const int64_t parts = teams_for(1).parts(needs, device);
    const bool has_second_stage = has(result_slot) && parts * rows() > result.element_count();
    const streaming::Teams teams = teams_for(has_second_stage ? 1 : result.strides[0]);

    Plan plan;
    Located sums = located(result_slot);
    if (has_second_stage) {
        sums.tensor = Tensor::packed(number_type(), {parts, rows()});
        sums.buffer = BufferArgument{temporary_slot} + plan.reserve(sums.tensor.bytes());
    }
    const kernel::TermSum job{.shape = teams.shape,
                              .part_vectors = divide_up(teams.shape.elements.count, parts),
                              .part_stride = rows(),
                              .divisor = divisor(),
                              .classes = input.lengths[1],
                              .class_stride = input.strides[1],
                              .weight_stride = has(weight_slot) ? at(weight_slot).strides[0] : -1,
                              .term = term_,
                              .stores_gradient = has(gradient_slot),
                              .stores_sums = has(result_slot),
                              .result_type = sums.tensor.type};
    Launch& launch = plan.launches.emplace_back(Launch{
        .program = teams.program("kernels_cl/portable/misc/term_sum.cl", needs_wide_index(),
                                 {{"TERM", term_}}),
        .kernel = "sum_terms",
        .grid = elementwise::grid_of(teams.threads, teams.groups()),
        .arguments = {constant(job), ScalarsArgument{number_type()}, teams.buffer(input_slot),
                      teams.buffer(second_slot), teams.buffer(gradient_slot),
                      BufferArgument{row_slot}, BufferArgument{weight_slot}, sums.buffer}});
    launch.program.define({{"COMPUTE_IN_DOUBLE", number_type() == miopenDouble}});
    launch.grid.groups[2] = parts;
    if (has_second_stage)
        reduction::append_sum(plan, sums, {{result_slot}, at_rank(result, 2)}, device, variant);
    return plan;
}

}  // namespace tandem::misc
