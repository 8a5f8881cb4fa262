// The operators that run on kernels_cl/portable/misc/pointwise.cl. Those that split, join or index
// a tensor give that kernel views of it.
#include <numeric>

#include "core/ops/misc/problems.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/pointwise.h"
}  // namespace tandem::kernel

namespace tandem::misc {
namespace {

using namespace std::string_view_literals;

/// The driver's words for the operations, in their order.
constexpr std::array operation_names{"abs"sv,
                                     "neg"sv,
                                     "sign"sv,
                                     "floor"sv,
                                     "ceil"sv,
                                     "round"sv,
                                     "reciprocal"sv,
                                     "sqrt"sv,
                                     "exp"sv,
                                     "log"sv,
                                     "sin"sv,
                                     "cos"sv,
                                     "erf"sv,
                                     "cast"sv,
                                     "add"sv,
                                     "sub"sv,
                                     "mul"sv,
                                     "div"sv,
                                     "pow"sv,
                                     "min"sv,
                                     "max"sv,
                                     "prelu"sv,
                                     "equal"sv,
                                     "less"sv,
                                     "less_or_equal"sv,
                                     "glu"sv,
                                     "soft_margin"sv,
                                     "gather"sv,
                                     "where"sv,
                                     "glu_gradient"sv,
                                     "soft_margin_gradient"sv};
static_assert(operation_names.size() == kernel::OP_SOFT_MARGIN_GRADIENT + 1);
static_assert(kernel::OP_ERF == +tandemUnaryErf &&
              kernel::OP_LESS_OR_EQUAL - kernel::OP_ADD == tandemBinaryLessOrEqual);

/// `tensors` are the kernel's first streams, and `job` has all else.
Launch launch_of(const Problem& problem, kernel::Pointwise job, std::vector<Located> tensors,
                 const DeviceFacts& device, Variant variant,
                 int most_lanes = elementwise::widest_access) {
    constexpr int stream_count = POINTWISE_SECOND_OUTPUT + 1;
    constexpr int most_repeats = 8;
    tensors.resize(stream_count, Located{{empty_slot}, {}});
    const Streams streams(std::move(tensors), variant, most_lanes);
    // A GPU's memory stays busy only if a thread with narrow vectors has several loads in flight.
    const int repeats =
        variant == Variant::tuned && device.is_gpu
            ? std::min(elementwise::widest_access / streams.vector_bytes(), most_repeats)
            : 1;
    job.streams = streams.shape;
    Launch launch = streams.launch(problem, device, "kernels_cl/portable/misc/pointwise.cl",
                                   "evaluate_pointwise", {{"OPERATION", job.operation}}, repeats);
    launch.program.define({{"REPEATS", repeats}});
    launch.arguments.emplace_back(constant(job));
    for (int tensor = 0; tensor < stream_count; ++tensor)
        launch.arguments.emplace_back(streams.buffer(tensor));
    return launch;
}

/// So many positions of an axis, from `start` on.
Located slice_of(const Located& whole, int axis, int64_t start, int64_t length) {
    return {whole.buffer + start * whole.tensor.strides[axis] * size_of(whole.tensor.type),
            narrowed(whole.tensor, axis, length)};
}

}  // namespace

Launch copy_launch(const Problem& problem, const Located& from, const Located& to,
                   const DeviceFacts& device, Variant of_plan) {
    return launch_of(problem, {.operation = kernel::OP_CAST}, {to, from}, device,
                     streaming::variant_for(to.tensor.element_count(), of_plan));
}

Pointwise::Pointwise(int operation, std::string_view output_name, const Tensor& output)
    : Problem(KernelFile::pointwise), operation_(operation) {
    add(output_slot, output_name, output, Access::write);
}

void Pointwise::add_broadcast(Slot slot, std::string_view name, const Tensor& input) {
    const Tensor& output = at(output_slot);
    require(input.rank() <= output.rank() && at_rank(input, output.rank()).broadcasts_to(output),
            "{} has the lengths {}, which do not broadcast to the output's {}", name, input.lengths,
            output.lengths);
    add(slot, name, at_rank(input, output.rank()), Access::read);
}

void Pointwise::add_alike(Slot slot, std::string_view name, const Tensor& input) {
    add(slot, name, input, Access::read);
    require_same_lengths(output_slot, slot);
    require_same_type(output_slot, slot);
    require_real(slot);
}

Pointwise Pointwise::cast(const Tensor& x, const Tensor& y) {
    Pointwise problem(kernel::OP_CAST, "y", y);
    problem.add_broadcast(a_slot, "x", x);
    problem.computes_ = x.type != y.type;
    for (const DataType type : {x.type, y.type}) {
        if (problem.computes_ && (type == miopenFloat8_fnuz || type == miopenBFloat8_fnuz))
            fail(miopenStatusNotImplemented, "there is no cast to or from {}", name_of(type));
    }
    return problem;
}

Pointwise Pointwise::unary(tandemUnaryOp_t operation, const Tensor& x, const Tensor& y) {
    Pointwise problem(operation, "y", y);
    problem.add_broadcast(a_slot, "x", x);
    for (const Slot slot : {a_slot, output_slot}) problem.require_real(slot);
    return problem;
}

Pointwise Pointwise::binary(tandemBinaryOp_t operation, const Tensor& a, const Tensor& b,
                            const Tensor& c) {
    Pointwise problem(kernel::OP_ADD + static_cast<int>(operation), "c", c);
    problem.add_broadcast(a_slot, "a", a);
    problem.add_broadcast(b_slot, "b", b);
    for (const Slot slot : {a_slot, b_slot}) problem.require_real(slot);
    if (operation >= tandemBinaryEqual) {
        require(c.type == miopenInt8, "c is {}, but a comparison gives int8", name_of(c.type));
    } else {
        problem.require_real(output_slot);
    }
    return problem;
}

Pointwise Pointwise::where(const Tensor& condition, const Tensor& a, const Tensor& b,
                           const Tensor& c) {
    Pointwise problem(kernel::OP_WHERE, "c", c);
    problem.computes_ = false;
    problem.add_broadcast(a_slot, "condition", condition);
    problem.add_broadcast(b_slot, "a", a);
    problem.add_broadcast(c_slot, "b", b);
    require(condition.type == miopenInt8, "condition is {}, and not int8", name_of(condition.type));
    for (const Slot slot : {b_slot, c_slot}) problem.require_same_type(slot, output_slot);
    return problem;
}

Pointwise Pointwise::soft_margin(const Tensor& input, const Tensor& target, const Tensor& output) {
    Pointwise problem(kernel::OP_SOFT_MARGIN, "output", output);
    problem.add_alike(a_slot, "input", input);
    problem.add_alike(b_slot, "target", target);
    return problem;
}

Pointwise Pointwise::soft_margin_gradient(const Tensor& input, const Tensor& target,
                                          const Tensor& doutput, const Tensor& dinput,
                                          miopenLossReductionMode_t reduction) {
    Pointwise problem(kernel::OP_SOFT_MARGIN_GRADIENT, "dinput", dinput);
    problem.reduction_ = reduction;
    problem.add_alike(a_slot, "input", input);
    problem.add_alike(b_slot, "target", target);
    if (reduction != MIOPEN_LOSS_REDUCTION_NONE && doutput.element_count() == 1) {
        problem.add_broadcast(c_slot, "doutput", Tensor::packed(doutput.type, {1}));
        problem.require_same_type(c_slot, a_slot);
    } else {
        problem.add_alike(c_slot, "doutput", doutput);
    }
    return problem;
}

void Pointwise::describe(Key& key) const {
    describe_operands(key, operation_names[operation_]);
    key.field("reduction", reduction_);
}

std::string Pointwise::driver_command() const {
    if (operation_ == kernel::OP_SOFT_MARGIN || operation_ == kernel::OP_SOFT_MARGIN_GRADIENT) {
        return command_for("softmarginloss", "-D", a_slot)
            .add("-R", reduction_word(reduction_))
            .add("-F", has(c_slot) ? 2 : 1)
            .text();
    }
    const Slot first = operation_ == kernel::OP_WHERE ? b_slot : a_slot;
    DriverCommand command = command_for("pointwise", "-A", first);
    if (has(first + 1)) command.add("-B", to_string(at(first + 1).lengths));
    return command.add("-Y", to_string(at(output_slot).lengths))
        .add("-o", operation_names[operation_])
        .add("--out_type", name_of(at(output_slot).type))
        .text();
}

Resized Pointwise::resized(const Extents& lengths) const {
    auto other = std::make_unique<Pointwise>(*this);
    other->resize_all(lengths);
    return other;
}

Plan Pointwise::plan(const DeviceFacts& device, Variant variant) const {
    const bool averages = reduction_ == MIOPEN_LOSS_REDUCTION_MEAN;
    const kernel::Pointwise job{.divisor = averages ? at(output_slot).element_count() : 1,
                                .operation = operation_};
    const std::vector tensors{located(output_slot), located(a_slot), located(b_slot),
                              located(c_slot)};
    return {.launches = {launch_of(*this, job, tensors, device, variant)}};
}

Glu::Glu(const Tensor& input, const Tensor& halved, const Tensor* input_gradient, int64_t axis)
    : Problem(KernelFile::pointwise), axis_(static_cast<int>(axis)) {
    const bool is_backward = input_gradient != nullptr;
    const std::string_view name = is_backward ? "outputGrad" : "output";
    add(halved_slot, name, halved, is_backward ? Access::read : Access::write);
    add(input_slot, "input", input, Access::read);
    streaming::require_axis(axis, input, "input");
    const int64_t length = input.lengths[axis_];
    require(length % 2 == 0, "axis {} of input has the odd length {}", axis, length);
    const Extents half = narrowed(input, axis_, length / 2).lengths;
    require(halved.lengths == half, "{} has the lengths {}, but half of input has {}", name,
            halved.lengths, half);
    require_same_type(halved_slot, input_slot);
    require_real(input_slot);
    if (!is_backward) return;
    add(input_gradient_slot, "inputGrad", *input_gradient, Access::write);
    require_same_lengths(input_gradient_slot, input_slot);
    require_same_type(input_gradient_slot, input_slot);
}

void Glu::describe(Key& key) const {
    describe_operands(key, "glu");
    key.field("axis", axis_);
}

std::string Glu::driver_command() const {
    return command_for("glu", "-D", input_slot)
        .add("-R", axis_)
        .add("-F", has(input_gradient_slot) ? 2 : 1)
        .text();
}

Resized Glu::resized(const Extents& lengths) const {
    auto other = std::make_unique<Glu>(*this);
    Extents doubled = lengths;
    doubled[axis_] *= 2;
    other->resize_all(doubled);
    other->resize(halved_slot, lengths);
    return other;
}

Plan Glu::plan(const DeviceFacts& device, Variant variant) const {
    const int64_t length = at(halved_slot).lengths[axis_];
    const auto half = [&](Slot slot, int number) {
        return slice_of(located(slot), axis_, number * length, length);
    };
    const Located value = half(input_slot, 0);
    const Located gate = half(input_slot, 1);
    if (!has(input_gradient_slot)) {
        return {.launches = {launch_of(*this, {.operation = kernel::OP_GLU},
                                       {located(halved_slot), value, gate}, device, variant)}};
    }
    const std::vector tensors{half(input_gradient_slot, 0), value, gate, located(halved_slot),
                              half(input_gradient_slot, 1)};
    return {.launches = {launch_of(*this, {.operation = kernel::OP_GLU_GRADIENT}, tensors, device,
                                   variant)}};
}

Cat::Cat(const Tensor& y, int axis) : Problem(KernelFile::pointwise), axis_(axis) {
    computes_ = false;
    add(y_slot, "y", y, Access::write);
    streaming::require_axis(axis, y, "y");
}

void Cat::append(const Tensor& x) {
    const Tensor& y = at(y_slot);
    const Slot slot = first_x_slot + inputs_++;
    add(slot, "x", x, Access::read);
    require_same_type(slot, y_slot);
    require(x.rank() == y.rank() && x.lengths == narrowed(y, axis_, x.lengths[axis_]).lengths,
            "an x has the lengths {}, which differ from y's {} off axis {}", x.lengths, y.lengths,
            axis_);
    length_ += x.lengths[axis_];
    require(length_ <= y.lengths[axis_], "the inputs are longer along axis {} than y's {}", axis_,
            y.lengths[axis_]);
}

void Cat::trim_output() {
    add(y_slot, "y", narrowed(at(y_slot), axis_, length_), Access::write);
}

void Cat::describe(Key& key) const {
    describe_operands(key, "cat");
    key.field("axis", axis_);
}

std::string Cat::driver_command() const {
    constexpr int most_inputs_of_the_driver = 8;
    if (inputs_ > most_inputs_of_the_driver) return {};
    DriverCommand command = command_for("cat", "--input1", first_x_slot);
    for (int input = 1; input < inputs_; ++input) {
        command.add(fmt::format("--input{}", input + 1),
                    to_string(at(first_x_slot + input).lengths));
    }
    if (inputs_ == 1) command.add("--input2", 0);
    return command.add("-d", axis_).text();
}

/// Along the axis, the size is that of the longest input.
std::vector<Problem::Size> Cat::sizes() const {
    std::vector<Size> list = Problem::sizes();
    list[axis_].length = 1;
    for (Slot slot = first_x_slot; slot < first_x_slot + inputs_; ++slot)
        list[axis_].length = std::max(list[axis_].length, at(slot).lengths[axis_]);
    return list;
}

Resized Cat::resized(const Extents& lengths) const {
    // Lengths keep their remainders, so that each input keeps its alignment in y.
    constexpr int64_t period = elementwise::widest_access;
    auto other = std::make_unique<Cat>(*this);
    Extents each = lengths;
    other->length_ = 0;
    for (Slot slot = first_x_slot; slot < first_x_slot + inputs_; ++slot) {
        const int64_t length = at(slot).lengths[axis_];
        each[axis_] = length - std::max<int64_t>(length - lengths[axis_], 0) / period * period;
        other->resize(slot, each);
        other->length_ += each[axis_];
    }
    each[axis_] = other->length_;
    other->resize(y_slot, each);
    return other;
}

Plan Cat::plan(const DeviceFacts& device, Variant variant) const {
    Plan plan;
    int64_t start = 0;
    for (Slot slot = first_x_slot; slot < first_x_slot + inputs_; ++slot) {
        const int64_t length = at(slot).lengths[axis_];
        const Located part = slice_of(located(y_slot), axis_, start, length);
        plan.launches.push_back(copy_launch(*this, located(slot), part, device, variant));
        start += length;
    }
    return plan;
}

Gather::Gather(int axis, const Tensor& x, const Tensor& indices, const Tensor& y)
    : Problem(KernelFile::pointwise),
      axis_(axis < 0 && axis >= -x.rank() ? axis + x.rank() : axis) {
    computes_ = false;
    streaming::require_axis(axis_, x, "x");
    const bool drops_axis = indices.element_count() == 1 && y.rank() < x.rank();
    add(y_slot, "y", drops_axis ? streaming::with_axis_kept(y, "y", x, axis_) : y, Access::write);
    add(x_slot, "x", x, Access::read);
    add(indices_slot, "indices", drops_axis ? Tensor::packed(indices.type, {1}) : indices,
        Access::read);
    require_indices(indices_slot);
    require_same_type(y_slot, x_slot);
    const Extents lengths = spliced(x.lengths, at(indices_slot).lengths);
    require(at(y_slot).lengths == lengths, "y has the lengths {}, but the gather gives {}",
            y.lengths, lengths);
}

Extents Gather::spliced(const Extents& of_x, const Extents& of_indices) const {
    Extents values = Extents::copy_of(of_x.begin(), axis_);
    for (const int64_t value : of_indices) values.push_back(value);
    for (int axis = axis_ + 1; axis < of_x.size(); ++axis) values.push_back(of_x[axis]);
    return values;
}

void Gather::describe(Key& key) const {
    describe_operands(key, "gather");
    key.field("axis", axis_);
}

std::string Gather::driver_command() const {
    return command_for("gather", "-X", x_slot)
        .add("-I", to_string(at(indices_slot).lengths))
        .add("--index_type", name_of(at(indices_slot).type))
        .add("-d", axis_)
        .text();
}

Resized Gather::resized(const Extents& lengths) const {
    const int index_rank = at(indices_slot).rank();
    Extents of_x = at(x_slot).lengths;
    for (int axis = 0; axis < of_x.size(); ++axis)
        of_x[axis] = lengths[axis < axis_ ? axis : axis + index_rank - 1];
    of_x[axis_] = std::min<int64_t>(at(x_slot).lengths[axis_], elementwise::widest_access);
    auto other = std::make_unique<Gather>(*this);
    other->resize(y_slot, lengths);
    other->resize(x_slot, of_x);
    other->resize(indices_slot, Extents::copy_of(lengths.begin() + axis_, index_rank));
    return other;
}

Plan Gather::plan(const DeviceFacts& device, Variant variant) const {
    const Tensor& x = at(x_slot);
    const Tensor& indices = at(indices_slot);
    const Tensor& y = at(y_slot);
    const Tensor slice{x.type, y.lengths, spliced(x.strides, Extents::filled(indices.rank(), 0))};
    const Tensor picks{indices.type, y.lengths,
                       spliced(Extents::filled(x.rank(), 0), indices.strides)};
    const kernel::Pointwise job{.slices = x.lengths[axis_],
                                .slice_stride = x.strides[axis_],
                                .operation = kernel::OP_GATHER};
    // A vector must lie within one slice.
    const bool has_vectors = elementwise::merged_axes(std::array{y, picks}).front().strides[1] == 0;
    const int64_t most_lanes =
        has_vectors ? std::gcd(job.slice_stride, elementwise::widest_access) : 1;
    const std::vector<Located> tensors{located(y_slot), {{x_slot}, slice}, {{indices_slot}, picks}};
    return {.launches = {
                launch_of(*this, job, tensors, device, variant, static_cast<int>(most_lanes))}};
}

}  // namespace tandem::misc
