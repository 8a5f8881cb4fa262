/** @file
 * The commands of tandem/tensor_functions.h: `pointwise`, `gather`, `pad` and `resize`. */
#include "reference/tensor_functions.hpp"

#include "driver/families/families.hpp"
#include "driver/families/parts/small.hpp"

namespace tandem::driver {
namespace {

using reference::Description;
using reference::Lengths;
using reference::packed;

constexpr std::array all_types{miopenFloat, miopenHalf,  miopenBFloat16, miopenDouble,
                               miopenInt8,  miopenInt32, miopenInt64};

Word type_words(std::span<const miopenDataType_t> types) {
    Word words;
    for (const miopenDataType_t type : types) words.choices.push_back(type_name(type));
    return words;
}

miopenDataType_t type_in(const Command& pass, std::string_view flag) {
    return *std::ranges::find(all_types, pass.text(flag), type_name);
}

Summary moving(const Command& pass, const Description& y, double bytes_read,
               std::string_view detail) {
    Summary summary = summary_of(pass, y, 1, detail);
    summary.bytes += bytes_read;
    return summary;
}

double bytes_of(const Description& tensor) {
    return static_cast<double>(tensor.byte_count());
}

class Pointwise final : public PlainOperation {
public:
    Pointwise(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Pointwise") {
        const int operation = position_of(pass, "operation");
        const Operand& a = input("a", input_of(pass, "a"), {-4, 4});
        const Operand& y = output("y", output_of(pass));
        if (operation == cast) {
            launch_ = [&] { client::cast(a, y); };
            verify_ = [&] { return checked(y, reference::cast(a.initial(), y.description)); };
        } else if (operation < cast) {
            const auto function = static_cast<tandemUnaryOp_t>(operation);
            launch_ = [&, function] { client::unary(function, a, y); };
            verify_ = [&, function] {
                return checked(y, unary(function, a.initial(), y.description));
            };
        } else {
            combine(operation, a, input("b", input_of(pass, "b"), {-4, 4}), y);
        }
    }

    static Summary summarize(const Command& pass) {
        const bool has_b = position_of(pass, "operation") > cast;
        return moving(pass, output_of(pass),
                      bytes_of(input_of(pass, "a")) + (has_b ? bytes_of(input_of(pass, "b")) : 0),
                      pass.text("operation"));
    }

    static Flags flags() {
        const Word operations{
            {"abs", "neg", "sign", "floor", "ceil",  "round", "reciprocal",    "sqrt", "exp",
             "log", "sin", "cos",  "erf",   "cast",  "add",   "sub",           "mul",  "div",
             "pow", "min", "max",  "prelu", "equal", "less",  "less_or_equal", "where"}};
        return {{"output", "Y", "100x3x32x32", Text{}, "the output's lengths"},
                {"a", "A", "", Text{}, "those of the first input, if it broadcasts"},
                {"b", "B", "", Text{}, "those of the second"},
                {"operation", "o", "add", operations, "the function"},
                {"out_type", "", "", type_words(all_types), "the output's type, if it has its own"},
                forward_flag()};
    }

private:
    /** Places among the operations' words. */
    static constexpr int cast = tandemUnaryErf + 1;
    static constexpr int first_binary = cast + 1;
    static constexpr int where = first_binary + tandemBinaryLessOrEqual + 1;

    static Description output_of(const Command& pass) {
        const int operation = position_of(pass, "operation");
        const bool compares = operation >= first_binary + tandemBinaryEqual && operation != where;
        const miopenDataType_t usual = compares ? miopenInt8 : pass.type();
        return retyped(listed_tensor(pass, "output"),
                       pass.is_default("out_type") ? usual : type_in(pass, "out_type"));
    }

    /** An input follows the output's batch, unless it broadcasts along that. */
    static Description input_of(const Command& pass, std::string_view flag) {
        Description y = listed_tensor(pass, "output");
        if (pass.is_default(flag)) return y;
        Lengths lengths = numbers_in(pass.text(flag), flag);
        if (lengths.size() != y.lengths.size()) return packed(y.type, lengths);
        if (lengths[0] > 1 && !pass.is_default("batchsize")) lengths[0] = y.lengths[0];
        return resized(y, lengths);
    }

    std::vector<Check> checked(const Operand& y, const reference::Expected& expected) const {
        return {compared(y, expected)};
    }

    void combine(int operation, const Operand& a, const Operand& b, const Operand& y) {
        if (operation == where) {
            const Operand& condition =
                input("condition", retyped(y.description, miopenInt8), {0, 1});
            launch_ = [&] { client::where(condition, a, b, y); };
            verify_ = [&] {
                return checked(y, reference::where(condition.initial(), a.initial(), b.initial(),
                                                   y.description));
            };
            return;
        }
        const auto function = static_cast<tandemBinaryOp_t>(operation - first_binary);
        launch_ = [&, function] { client::binary(function, a, b, y); };
        verify_ = [&, function] {
            return checked(y, binary(function, a.initial(), b.initial(), y.description));
        };
    }
};

class Gather final : public PlainOperation {
public:
    Gather(const Handle& handle, const Command& pass) : PlainOperation(handle, pass, "Gather") {
        const Operand& x = input("x", source_of(pass), {-100, 100});
        const std::size_t axis = axis_in(pass, "axis", x.description.lengths);
        const auto length = static_cast<double>(x.description.lengths[axis]);
        const Operand& indices = input("indices", indices_of(pass), {-length, length - 1});
        const Operand& y = output("y", output_of(pass));
        launch_ = [&, axis] { client::gather(x, indices, y, static_cast<int>(axis)); };
        verify_ = [&, axis] {
            return std::vector{
                compared(y, reference::gather(x.initial(), indices.initial(), axis))};
        };
    }

    static Summary summarize(const Command& pass) {
        return summary_of(pass, output_of(pass), 2, "from " + pass.text("input"));
    }

private:
    /** A batch size replaces the first length of the indices, and not of x. */
    static Description source_of(Command pass) {
        pass.reset("batchsize");
        return listed_tensor(pass, "input");
    }

    static Description indices_of(const Command& pass) {
        return packed(type_in(pass, "index_type"), listed_tensor(pass, "indices").lengths);
    }

    static Description output_of(const Command& pass) {
        const Lengths x = source_of(pass).lengths;
        return packed(pass.type(), reference::gathered_lengths(x, indices_of(pass).lengths,
                                                               axis_in(pass, "axis", x)));
    }
};

/** Both `pad` and `resize`. */
class Resample final : public PlainOperation {
public:
    Resample(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, pass.has("before") ? "Pad" : "Resize") {
        const Operand& x = input("x", listed_tensor(pass, "input"), {-100, 100});
        const Operand& y = output("y", listed_tensor(pass, "output"));
        const int mode = position_of(pass, "mode");
        if (pass.has("before")) {
            const reference::Padding padding{static_cast<tandemPadMode_t>(mode),
                                             numbers_in(pass.text("before"), "before", INT_MIN),
                                             pass.real("value")};
            launch_ = [&, padding] {
                client::pad(x, y, padding.before, padding.mode, padding.value);
            };
            verify_ = [&, padding] {
                return std::vector{compared(y, pad(padding, x.initial(), y.description.lengths))};
            };
            return;
        }
        const reference::Resizing resizing{
            static_cast<tandemResizeMode_t>(mode),
            static_cast<tandemResizeCoordinates_t>(position_of(pass, "coordinates"))};
        launch_ = [&, resizing] { client::resize(x, y, resizing.mode, resizing.coordinates); };
        verify_ = [&, resizing] {
            return std::vector{compared(y, resize(resizing, x.initial(), y.description.lengths))};
        };
    }

    static Summary summarize(const Command& pass) {
        const Description x = listed_tensor(pass, "input");
        return moving(pass, listed_tensor(pass, "output"), bytes_of(x),
                      "from " + reference::join(x.lengths));
    }

    static Flags flags(std::string_view output) {
        return {{"input", "X", "100x3x32x32", Text{}, "x's lengths"},
                {"output", "Y", output, Text{}, "y's lengths"},
                forward_flag()};
    }
};

}  // namespace

std::span<const Family> tensor_function_families() {
    static const std::array all{
        small_family<Pointwise>({TANDEM_ALL_VARIANTS("pointwise")},
                                "A cast, or a function of broadcast tensors", Pointwise::flags()),
        small_family<Gather>({TANDEM_ALL_VARIANTS("gather")}, "Slices at given positions",
                             {{"input", "X", "1000x256", Text{}, "x's lengths"},
                              {"indices", "I", "8x128", Text{}, "those of the indices"},
                              {"index_type", "", "int64", Word{{"int32", "int64"}}, "their type"},
                              {"axis", "d", "0", Integer{-8}, "the axis of x"},
                              forward_flag()}),
        small_family<Resample>(
            {TANDEM_ALL_VARIANTS("pad")}, "Padding",
            Resample::flags("100x3x34x34") +
                Flags{{"before", "p", "0,0,1,1", Text{}, "the padding at the start of each axis"},
                      {"mode", "m", "constant", Word{{"constant", "edge", "reflect", "wrap"}, true},
                       "what lies outside"},
                      {"value", "v", "0", Real{}, "the constant"}}),
        small_family<Resample>(
            {TANDEM_ALL_VARIANTS("resize")}, "Nearest or linear resizing",
            Resample::flags("100x3x64x64") +
                Flags{{"mode", "m", "linear",
                       Word{{"linear", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                            true},
                       "what is read between elements"},
                      {"coordinates", "c", "half_pixel",
                       Word{{"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"},
                            true},
                       "where y's positions lie"}}),
    };
    return all;
}

}  // namespace tandem::driver
