/** @file
 * The commands of miopen/misc.h, and of the reductions along one axis. */
#include "reference/misc.hpp"

#include "driver/families/families.hpp"
#include "driver/families/parts/small.hpp"
#include "reference/axis.hpp"

namespace tandem::driver {
namespace {

using client::check;
using reference::Description;
using reference::HostTensor;
using reference::Lengths;
using reference::packed;

/** The tensor that a flag lists. If `contiguous` is 0, its first and last axes lie exchanged. */
Description stored_tensor(const Command& pass, std::string_view flag, std::string_view contiguous) {
    Description tensor = listed_tensor(pass, flag);
    if (pass.integer(contiguous) != 0) return tensor;
    std::swap(tensor.lengths.front(), tensor.lengths.back());
    tensor = packed(tensor.type, tensor.lengths);
    std::swap(tensor.lengths.front(), tensor.lengths.back());
    std::swap(tensor.strides.front(), tensor.strides.back());
    return tensor;
}

/** The descriptors, buffers and first values of an array of inputs. */
struct Inputs {
    void add(const Operand& operand) {
        operands.push_back(&operand);
        descriptors.push_back(operand);
        buffers.push_back(operand.data());
    }

    std::vector<HostTensor> initial() const {
        std::vector<HostTensor> values(operands.size());
        std::ranges::transform(operands, values.begin(), &Operand::initial);
        return values;
    }

    std::vector<const Operand*> operands;
    std::vector<miopenTensorDescriptor_t> descriptors;
    std::vector<const void*> buffers;
};

class Cat final : public PlainOperation {
public:
    Cat(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "Cat") {
        for (const Description& x : inputs_of(pass)) xs_.add(input("x", x, {-100, 100}));
        const Operand& y = output("y", output_of(pass));
        const auto dim = static_cast<int>(pass.integer("dim"));
        launch_ = [&, dim] {
            check(miopenCatForward(handle, static_cast<int>(xs_.buffers.size()),
                                   xs_.descriptors.data(), xs_.buffers.data(), y, y.data(), dim));
        };
        verify_ = [&, dim] { return std::vector{compared(y, concatenate(xs_.initial(), dim))}; };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, output_of(pass), 2, fmt::format("from {}", inputs_of(pass).size()));
    }

    static Flags flags() {
        constexpr std::string_view usual = "2x32x128x128x128";
        return {{"input1", "1", usual, Text{}, "the first input's lengths"},
                {"input2", "2", usual, Text{}, "the next; empty or 0 leaves an input out"},
                {"input3", "3", "", Text{}, "the next"},
                {"input4", "4", "", Text{}, "the next"},
                {"input5", "5", "", Text{}, "the next"},
                {"input6", "6", "", Text{}, "the next"},
                {"input7", "7", "", Text{}, "the next"},
                {"input8", "8", "", Text{}, "the last"},
                {"dim", "d", "0", Integer{}, "the axis"},
                forward_flag()};
    }

private:
    static std::vector<Description> inputs_of(const Command& pass) {
        std::vector<Description> inputs;
        for (const Flag& flag : pass.family().flags) {
            const std::string& lengths = pass.text(flag.name);
            if (flag.name.starts_with("input") && !lengths.empty() && lengths != "0")
                inputs.push_back(listed_tensor(pass, flag.name));
        }
        if (inputs.empty()) throw UsageError("there must be an input");
        return inputs;
    }

    static Description output_of(const Command& pass) {
        const std::vector<Description> inputs = inputs_of(pass);
        const std::size_t axis = axis_in(pass, "dim", inputs.front().lengths);
        Lengths lengths = reference::with_length(inputs.front().lengths, axis, 0);
        for (const Description& x : inputs)
            lengths[axis] += x.lengths[axis_in(pass, "dim", x.lengths)];
        return resized(inputs.front(), lengths);
    }

    Inputs xs_;
};

class Glu final : public PlainOperation {
public:
    Glu(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "GLU") {
        const Operand& x = input("x", listed_tensor(pass, "dim_lengths"), {-4, 4});
        const auto dim = static_cast<std::uint32_t>(pass.integer("dim_to_split"));
        if (!is_backward(pass)) {
            const Operand& y = output("y", half_of(pass));
            launch_ = [&, dim] { check(miopenGLUForward(handle, x, x.data(), y, y.data(), dim)); };
            verify_ = [&, dim] { return std::vector{compared(y, glu_forward(x.initial(), dim))}; };
            return;
        }
        const Operand& dy = input("dy", half_of(pass));
        const Operand& dx = output("dx", x.description);
        launch_ = [&, dim] {
            check(miopenGLUBackward(handle, x, x.data(), dy, dy.data(), dx, dx.data(), dim));
        };
        verify_ = [&, dim] {
            return std::vector{compared(dx, glu_backward(x.initial(), dy.initial(), dim))};
        };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, listed_tensor(pass, "dim_lengths"), is_backward(pass) ? 2.5 : 1.5,
                          "to " + reference::join(half_of(pass).lengths));
    }

private:
    static Description half_of(const Command& pass) {
        const Description x = listed_tensor(pass, "dim_lengths");
        const std::size_t axis = axis_in(pass, "dim_to_split", x.lengths);
        if (x.lengths[axis] % 2 != 0) throw UsageError("--dim_to_split needs an even length");
        return resized(x, reference::with_length(x.lengths, axis, x.lengths[axis] / 2));
    }
};

class Rope final : public PlainOperation {
public:
    Rope(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "RoPE") {
        const Operand& x = input("x", listed_tensor(pass, "input"));
        const Operand& cos = input("cos", table_of(pass));
        const Operand& sin = input("sin", cos.description);
        const Operand& y = output("y", x.description);
        const auto call = is_backward(pass) ? miopenRoPEBackward : miopenRoPEForward;
        const auto rotate = is_backward(pass) ? reference::rope_backward : reference::rope_forward;
        launch_ = [&, call] {
            check(call(handle, x, x.data(), cos, cos.data(), sin, sin.data(), y, y.data()));
        };
        verify_ = [&, rotate] {
            return std::vector{
                compared(y, rotate(x.initial(), cos.initial(), sin.initial(), y.type()))};
        };
    }

    static Summary summarize(const Command& pass) {
        Summary summary = summary_of(pass, listed_tensor(pass, "input"), 2);
        summary.bytes += 2 * static_cast<double>(table_of(pass).byte_count());
        return summary;
    }

private:
    static Description table_of(const Command& pass) {
        if (!pass.is_default("table"))
            return packed(pass.type(), numbers_in(pass.text("table"), "table"));
        const Lengths lengths = listed_tensor(pass, "input").lengths;
        return packed(pass.type(),
                      lengths.size() > 1 ? reference::without_axis(lengths, 0) : lengths);
    }
};

class Prelu final : public PlainOperation {
public:
    Prelu(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "PReLU") {
        const Operand& x = input("x", listed_tensor(pass, "input"));
        const Operand& w = input("weight", packed(pass.type(), {pass.integer("NumParameters")}));
        const Operand& dy = input("dy", x.description);
        const Operand& dx = output("dx", x.description);
        const Operand& dw = output("dweight", w.description);
        std::size_t bytes = 0;
        check(miopenGetPReLUBackwardWorkspaceSize(handle, x, w, &bytes));
        workspace_ = Buffer(handle, bytes);
        launch_ = [&] {
            check(miopenPReLUBackward(handle, workspace_.get(), workspace_.size(), x, x.data(), w,
                                      w.data(), dy, dy.data(), dx, dx.data(), dw, dw.data()));
        };
        verify_ = [&] {
            const auto expected = prelu_backward(x.initial(), w.initial(), dy.initial());
            return std::vector{compared(dx, expected.dx), compared(dw, expected.dweight, "Weight")};
        };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, listed_tensor(pass, "input"), 3);
    }

private:
    Buffer workspace_;
};

class Getitem final : public PlainOperation {
public:
    Getitem(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Getitem"), indexing_(indexing_of(pass)) {
        const Operand& dy = input("dy", listed_tensor(pass, "doutput"));
        const Operand& dx = input("dx", destination_of(pass));
        const Operand& error =
            input("error", packed(miopenInt32, {std::ssize(indexing_.dims)}), {0, 0});
        const Description index = packed(miopenInt32, {dy.description.lengths[indexing_.dims[0]]});
        for (const int axis : indexing_.dims) {
            const auto length = static_cast<double>(dx.description.lengths[axis]);
            indices_.add(input("index", index, {-length, length - 1}));
        }
        const auto count = static_cast<std::uint32_t>(indexing_.dims.size());
        std::size_t bytes = 0;
        check(miopenGetGetitemWorkspaceSize(handle, count, indices_.descriptors.data(), &bytes));
        workspace_ = Buffer(handle, bytes);
        launch_ = [&, count] {
            check(miopenGetitemBackward(handle, workspace_.get(), workspace_.size(), dy, dy.data(),
                                        count, indices_.descriptors.data(), indices_.buffers.data(),
                                        dx, dx.data(), error, error.data(), count,
                                        indexing_.dims.data(), indexing_.slices.size() / 4,
                                        indexing_.slices.data(), indexing_.offset));
        };
        verify_ = [&] {
            const auto expected = getitem_backward(indexing_, dy.initial(), indices_.initial(),
                                                   dx.initial(), error.initial());
            return std::vector{compared(dx, expected.dx), compared(error, expected.error, "Error")};
        };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, listed_tensor(pass, "doutput"), 3,
                          "into " + reference::join(destination_of(pass).lengths));
    }

    static Flags flags() {
        return {{"doutput", "O", "128x128", Text{}, "dy's lengths"},
                {"dinput", "N", "128x128", Text{}, "dx's lengths"},
                {"indexs", "D", "", Text{}, "each index tensor's length, which dy also gives"},
                {"indexcount", "1", "1", positive, "index tensors"},
                {"dimcount", "2", "1", positive, "indexed axes"},
                {"dims", "3", "0", Text{}, "the indexed axes"},
                {"slicecount", "4", "0", Integer{}, "slices"},
                {"slices", "5", "", Text{}, "each slice's axis, start, end and step"},
                {"offset", "6", "0", Integer{}, "is added on dx's first axis"},
                direction_flag()};
    }

private:
    static reference::Indexing indexing_of(const Command& pass) {
        const auto list = [&](std::string_view flag, std::string_view count, int each) {
            const Lengths numbers =
                pass.text(flag).empty() ? Lengths{} : numbers_in(pass.text(flag), flag, 0);
            if (std::ssize(numbers) != each * pass.integer(count)) {
                throw UsageError(fmt::format("--{} has {} numbers, but --{} is {}", flag,
                                             numbers.size(), count, pass.integer(count)));
            }
            return reference::to_ints(numbers);
        };
        list("dims", "indexcount", 1);
        return {list("dims", "dimcount", 1), list("slices", "slicecount", 4),
                static_cast<std::uint32_t>(pass.integer("offset"))};
    }

    /** A batch size changes the number of indices if they run along the first axis, and else dx. */
    static Description destination_of(const Command& pass) {
        const std::vector<int> dims = indexing_of(pass).dims;
        const Lengths dy = listed_tensor(pass, "doutput").lengths;
        Command own = pass;
        if (dims[0] == 0) own.reset("batchsize");
        Description dx = listed_tensor(own, "dinput");
        if (std::ranges::max(dims) >= std::ssize(dx.lengths) || dims[0] >= std::ssize(dy))
            throw UsageError("--dims names an axis that is not there");
        if (pass.is_default("indexs") || !pass.is_default("batchsize")) return dx;
        if (numbers_in(pass.text("indexs"), "indexs") != Lengths(dims.size(), dy[dims[0]])) {
            throw UsageError(fmt::format("--indexs must give each index the length {}, as dy does",
                                         dy[dims[0]]));
        }
        return dx;
    }

    reference::Indexing indexing_;
    Inputs indices_;
    Buffer workspace_;
};

class Kthvalue final : public PlainOperation {
public:
    Kthvalue(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "Kthvalue") {
        const Operand& x = input("x", stored_tensor(pass, "dim-lengths", "is-contiguous"));
        const Lengths& lengths = x.description.lengths;
        const std::size_t axis = axis_in(pass, "dim", lengths);
        const bool keeps = pass.integer("keep-dim") != 0;
        const Operand& y =
            output("y", packed(pass.type(), keeps ? reference::with_length(lengths, axis, 1)
                                                  : reference::without_axis(lengths, axis)));
        const Operand& indices = output("indices", retyped(y.description, miopenInt64));
        const std::size_t k = pass.integer("k");
        launch_ = [&, k, axis, keeps] {
            check(miopenKthvalueForward(handle, x, x.data(), y, y.data(), indices,
                                        static_cast<std::size_t*>(indices.data()), k,
                                        static_cast<int>(axis), keeps));
        };
        verify_ = [&, k, axis] {
            reference::Reduced expected = kth_value(x.initial(), k, axis);
            expected.values.tensor.description = y.description;
            expected.indices.tensor.description = indices.description;
            return std::vector{compared(y, expected.values),
                               compared(indices, expected.indices, "Indices")};
        };
    }

    static Summary summarize(const Command& pass) {
        const Description x = listed_tensor(pass, "dim-lengths");
        return summary_of(pass, x, 1, fmt::format("along {}", axis_in(pass, "dim", x.lengths)));
    }
};

/** Both `reducecalculation` and `reduceextreme`. */
class AxisReduction final : public PlainOperation {
public:
    AxisReduction(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, is_extreme(pass) ? "ReduceExtreme" : "ReduceCalculation") {
        const Description x = listed_tensor(pass, "input");
        const std::size_t axis = axis_in(pass, "DimToReduce", x.lengths);
        const Operand& y = output("y", packed(x.type, reference::without_axis(x.lengths, axis)));
        is_extreme(pass) ? find_extreme(x, static_cast<int>(axis), y)
                         : calculate(x, static_cast<int>(axis), y);
    }

    static Summary summarize(const Command& pass) {
        const Description x = listed_tensor(pass, "input");
        const std::size_t axis = axis_in(pass, "DimToReduce", x.lengths);
        return summary_of(pass, x, 1 + 1 / static_cast<double>(x.lengths[axis]),
                          fmt::format("along {}", axis));
    }

private:
    static bool is_extreme(const Command& pass) { return pass.has("ReduceExtremeOp"); }

    void calculate(const Description& data, int axis, const Operand& y) {
        const auto operation =
            static_cast<miopenReduceCalculationOp_t>(command().integer("ReduceCalculationOp"));
        const auto nan = static_cast<miopenReduceCalculationNanPropagation_t>(
            command().integer("NanPropagation"));
        // A long product stays in range only if its terms are near 1.
        const Operand& x = input(
            "x", data, operation == MIOPEN_REDUCE_CALCULATION_PROD ? Fill{0.99, 1.01} : Fill{});
        launch_ = [&, axis, operation, nan] {
            check(miopenReduceCalculationForward(handle(), nan, nullptr, 0, x, x.data(), axis,
                                                 operation, y, y.data()));
        };
        verify_ = [&, axis, operation, nan] {
            return std::vector{
                compared(y, calculate_along(operation, x.initial(), axis, nan != 0, y.type()))};
        };
    }

    void find_extreme(const Description& data, int axis, const Operand& y) {
        const auto operation =
            static_cast<miopenReduceExtremeOp_t>(command().integer("ReduceExtremeOp"));
        const Operand& x = input("x", data);
        const Operand& indices = output("indices", retyped(y.description, miopenInt32));
        launch_ = [&, axis, operation] {
            check(miopenReduceExtremeForward(handle(), x, x.data(), axis, operation, y, y.data(),
                                             indices, indices.data()));
        };
        verify_ = [&, axis, operation] {
            const reference::Reduced expected = extreme_along(operation, x.initial(), axis);
            std::vector checks{compared(indices, expected.indices, "Indices")};
            if (operation >= MIOPEN_REDUCE_EXTREME_MIN)
                checks.push_back(compared(y, expected.values));
            return checks;
        };
    }
};

Flags loss_flags(std::string_view lengths) {
    return {{"dim", "D", lengths, Text{}, "the input's lengths"},
            {"contiguous", "C", "1", boolean, "0 exchanges the first and last axes in memory"},
            {"reduce", "R", "none", Word{{"none", "sum", "mean"}}, "what is made of the terms"}};
}

miopenLossReductionMode_t reduction_of(const Command& pass) {
    return static_cast<miopenLossReductionMode_t>(position_of(pass, "reduce"));
}

class SoftMargin final : public PlainOperation {
public:
    SoftMargin(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "SoftMarginLoss") {
        const miopenLossReductionMode_t reduction = reduction_of(pass);
        const Operand& x = input("x", input_of(pass), {-4, 4});
        const Operand& t = input("target", x.description);
        if (is_backward(pass)) {
            const Operand& dy = input("dy", x.description);
            const Operand& dx = output("dx", x.description);
            launch_ = [&, reduction] {
                check(miopenSoftMarginLossBackward(handle, x, x.data(), t, t.data(), dy, dy.data(),
                                                   dx, dx.data(), reduction));
            };
            verify_ = [&, reduction] {
                return std::vector{compared(
                    dx, soft_margin_gradient(x.initial(), t.initial(), dy.initial(), reduction))};
            };
            return;
        }
        const bool reduces = reduction != MIOPEN_LOSS_REDUCTION_NONE;
        const Operand& y = output("y", reduces ? packed(pass.type(), {1}) : x.description);
        launch_ = [&, reduction] {
            check(miopenSoftMarginLossForward(handle, x, x.data(), t, t.data(), y, y.data(),
                                              reduction));
        };
        verify_ = [&, reduction] {
            return std::vector{compared(y, soft_margin_loss(x.initial(), t.initial(), reduction))};
        };
    }

    static Summary summarize(const Command& pass) {
        const int forward = reduction_of(pass) == MIOPEN_LOSS_REDUCTION_NONE ? 3 : 2;
        return summary_of(pass, input_of(pass), is_backward(pass) ? 4 : forward,
                          pass.text("reduce"));
    }

private:
    static Description input_of(const Command& pass) {
        if (pass.is_default("stride")) return stored_tensor(pass, "dim", "contiguous");
        Description x{pass.type(), listed_tensor(pass, "dim").lengths,
                      numbers_in(pass.text("stride"), "stride")};
        if (x.strides.size() != x.lengths.size())
            throw UsageError("--stride needs a number for each axis");
        return x;
    }
};

class MultiMargin final : public PlainOperation {
public:
    MultiMargin(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "MultiMarginLoss"),
          loss_{static_cast<int>(pass.integer("power")), static_cast<float>(pass.real("margin")),
                reduction_of(pass)} {
        const Operand& x = input("x", input_of(pass));
        const std::int64_t samples = x.description.lengths[0];
        const std::int64_t classes = x.description.lengths[1];
        const Operand& t =
            input("target", packed(miopenInt64, {samples}), {0, static_cast<double>(classes - 1)});
        const Operand& w = input("weight", packed(pass.type(), {classes}));
        const bool reduces = loss_.reduction != MIOPEN_LOSS_REDUCTION_NONE;
        const Operand& y = output("y", packed(pass.type(), {reduces ? 1 : samples}));
        std::size_t bytes = 0;
        check(miopenGetMultiMarginLossForwardWorkspaceSize(handle, x, t, w, y, loss_.power,
                                                           loss_.margin, loss_.reduction, &bytes));
        workspace_ = Buffer(handle, bytes);
        launch_ = [&] {
            check(miopenMultiMarginLossForward(handle, x, x.data(), t, t.data(), w, w.data(), y,
                                               y.data(), loss_.power, loss_.margin, loss_.reduction,
                                               workspace_.get(), workspace_.size()));
        };
        verify_ = [&] {
            return std::vector{
                compared(y, multi_margin_loss(loss_, x.initial(), t.initial(), w.initial()))};
        };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, input_of(pass), 1, pass.text("reduce"));
    }

private:
    static Description input_of(const Command& pass) {
        Description x = stored_tensor(pass, "dim", "contiguous");
        if (x.lengths.size() != 2) throw UsageError("--dim needs the samples and the classes");
        return x;
    }

    reference::MultiMargin loss_;
    Buffer workspace_;
};

/** For an operator that is only a gradient. */
std::vector<Command> backward_only(Command command, const Choices& choices) {
    if (choices.direction == Direction::as_written && command.integer("forw") == 1)
        throw UsageError(fmt::format("{} has only a backward pass, which is -F 2", command.name()));
    std::vector<Command> passes = forward_and_backward(std::move(command), choices);
    std::erase_if(passes, [](const Command& pass) { return !is_backward(pass); });
    return passes;
}

}  // namespace

std::span<const Family> misc_families() {
    static const std::array all{
        small_family<Cat>({TANDEM_ALL_VARIANTS("cat")}, "Concatenation", Cat::flags()),
        small_family<Glu>({TANDEM_REAL_VARIANTS("glu")}, "Gated linear unit",
                          {{"dim_lengths", "D", "256x512", Text{}, "the input's lengths"},
                           {"dim_to_split", "R", "0", Integer{}, "the axis that is halved"},
                           either_direction_flag()}),
        small_family<Rope>(
            {TANDEM_REAL_VARIANTS("rope")}, "Rotary position embedding",
            {{"input", "X", "100x3x32x32", Text{}, "the lengths"},
             {"table", "", "", Text{}, "those of cos and sin, if not all but the first"},
             either_direction_flag()}),
        small_family<Prelu>({TANDEM_REAL_VARIANTS("prelu")}, "The gradients of PReLU",
                            {{"input", "D", "256x4x1x1x8723", Text{}, "the lengths"},
                             {"NumParameters", "P", "1", positive, "weights: 1, or one a channel"},
                             direction_flag()},
                            backward_only),
        small_family<Getitem>({TANDEM_REAL_VARIANTS("getitem")}, "The gradient of indexing",
                              Getitem::flags(), backward_only),
        small_family<Kthvalue>(
            {TANDEM_FLOAT_VARIANTS("kthvalue")}, "The k-th smallest value along an axis",
            {{"dim-lengths", "D", "256x4x2", Text{}, "the input's lengths"},
             {"k", "k", "1", positive, "the rank, from 1"},
             {"dim", "d", "-1", Integer{-8}, "the axis"},
             {"keep-dim", "K", "0", boolean, "the outputs keep that axis"},
             {"is-contiguous", "c", "1", boolean, "0 exchanges the first and last axes in memory"},
             forward_flag()}),
        small_family<AxisReduction>(
            {TANDEM_REAL_VARIANTS("reducecalculation")}, "Sum or product along an axis",
            {{"input", "X", "256x4x8732", Text{}, "the lengths"},
             {"DimToReduce", "R", "1", Integer{}, "the axis"},
             {"NanPropagation", "N", "0", boolean, "1 leaves NaNs out"},
             {"ReduceCalculationOp", "O", "2", Integer{1, 2}, "1 product, 2 sum"},
             forward_flag()}),
        small_family<AxisReduction>(
            {TANDEM_REAL_VARIANTS("reduceextreme")}, "Extreme along an axis",
            {{"input", "X", "21x500x375", Text{}, "the lengths"},
             {"DimToReduce", "R", "0", Integer{}, "the axis"},
             {"ReduceExtremeOp", "O", "1", Integer{1, 4}, "1 argmin, 2 argmax, 3 min, 4 max"},
             forward_flag()}),
        small_family<SoftMargin>({TANDEM_REAL_VARIANTS("softmarginloss")}, "Soft margin loss",
                                 loss_flags("4x25x4x25") + Flags{{"stride", "S", "-1", Text{},
                                                                  "the strides, in place of -C"},
                                                                 either_direction_flag()}),
        small_family<MultiMargin>(
            {TANDEM_REAL_VARIANTS("multimarginloss")}, "Multi-class hinge loss",
            loss_flags("41x4") + Flags{{"power", "", "1", Integer{1, 2}, "of each hinge"},
                                       {"margin", "", "1", Real{}, "the margin"},
                                       forward_flag()}),
    };
    return all;
}

}  // namespace tandem::driver
