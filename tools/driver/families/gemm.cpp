/** @file
 * The `gemm` commands: a batch of matrix products, with tandemMatmul's epilogue if asked. */
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"
#include "reference/convolution.hpp"
#include "reference/matmul.hpp"
#include "reference/number_format.hpp"

namespace tandem::driver {
namespace {

using reference::Description;

constexpr std::array result_types{miopenFloat,  miopenHalf,  miopenBFloat16,
                                  miopenDouble, miopenInt32, miopenInt8};

miopenDataType_t type_of(const Command& command, std::string_view flag, miopenDataType_t usual) {
    if (!command.is_default(flag)) return result_types.at(position_of(command, flag));
    return usual == miopenInt8 ? miopenInt32 : usual;
}

Description matrices(miopenDataType_t type, std::int64_t count, std::int64_t rows,
                     std::int64_t columns, bool is_column_major) {
    Description description = reference::packed(type, {count, rows, columns});
    if (is_column_major) description.strides = {rows * columns, 1, rows};
    return description;
}

struct GemmShape {
    explicit GemmShape(const Command& command) {
        const auto is_set = [&](std::string_view flag) { return command.integer(flag) != 0; };
        const auto count_of = [&](std::string_view operand) {
            return command.text("broadcast") == operand ? 1 : command.integer("batch_count");
        };
        const std::int64_t m = command.integer("a_h");
        const std::int64_t k = command.integer("a_w");
        const std::int64_t n = command.integer("b_w");
        a = matrices(command.type(), count_of("a"), m, k, is_set("transA") != is_set("isColMajor"));
        b = matrices(command.type(), count_of("b"), k, n, is_set("transB") != is_set("isColMajor"));
        c = matrices(type_of(command, "out_type", a.type), count_of("c"), m, n,
                     is_set("isColMajor"));
        if (const std::string& kind = command.text("bias"); kind != "none") {
            bias = reference::packed(type_of(command, "bias_type", c.type),
                                     {kind == "columns" ? 1 : m, kind == "rows" ? 1 : n});
        }
        if (is_set("residual")) residual = c;
        allows_tf32 = a.type == miopenFloat && command.integer("math_type") == miopenMathDefault;
    }

    Description a;
    Description b;
    Description c;
    std::optional<Description> bias;
    std::optional<Description> residual;
    bool allows_tf32 = false;
};

/** Integers fill the range of int8. */
Fill fill_for(const Description& tensor, double reach = 1) {
    const bool holds_integers = reference::unit_roundoff(tensor.type) == 0;
    return holds_integers ? Fill{INT8_MIN, INT8_MAX} : Fill{-reach, reach};
}

std::optional<reference::Activation> activation_of(const Command& command) {
    if (command.is_default("activMode")) return std::nullopt;
    return {{static_cast<miopenActivationMode_t>(command.integer("activMode")),
             command.real("activ_alpha"), command.real("activ_beta"), command.real("activ_gamma")}};
}

class GemmOperation final : public PlainOperation {
public:
    GemmOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "GEMM"),
          shape_(pass),
          a_(input("a", shape_.a, fill_for(shape_.a))),
          // These weights keep c about as large as a, as a network's do.
          b_(weights("b", shape_.b, fill_for(shape_.b, std::sqrt(3 / pass.real("a_w"))))),
          c_(pass.real("beta") != 0 ? input("c", shape_.c, fill_for(shape_.c))
                                    : output("c", shape_.c)),
          bias_(optional_input("bias", shape_.bias)),
          residual_(optional_input("residual", shape_.residual)),
          epilogue_{.alpha = pass.real("alpha"),
                    .beta = pass.real("beta"),
                    .allow_tf32 = shape_.allows_tf32} {
        if (bias_ != nullptr) epilogue_.bias = *bias_;
        if (residual_ != nullptr) epilogue_.residual = *residual_;
        if (const auto given = activation_of(pass))
            epilogue_.activation.emplace(given->mode, given->alpha, given->beta, given->gamma);
        launch_ = [this] { client::matmul(a_, b_, c_, epilogue_); };
        verify_ = [this] {
            return std::vector<Check>{
                {"Forward GEMM", reference::compare(c_.values(), expected())}};
        };
    }

    void print_times(const Times& times) const override {
        if (command().integer("wall") != 0)
            fmt::print("Wall-clock Time Gemm Elapsed: {:f} ms\n", times.wall_average);
        fmt::print("GPU Kernel Time Gemm Elapsed: {:f} ms\n", times.kernel_average);
    }

private:
    const Operand* optional_input(std::string_view name, const std::optional<Description>& tensor) {
        return tensor ? &input(name, *tensor, fill_for(*tensor)) : nullptr;
    }

    reference::Expected expected() const {
        reference::Matmul product{
            .alpha = command().real("alpha"),
            .beta = command().real("beta"),
            .activation = activation_of(command()),
            .operand_roundoff = shape_.allows_tf32 ? reference::tf32_roundoff : 0};
        if (bias_ != nullptr) product.bias = bias_->initial();
        if (residual_ != nullptr) product.residual = residual_->initial();
        return reference::matmul(
            product, a_.initial(), b_.initial(),
            product.beta != 0 ? c_.initial() : reference::HostTensor{shape_.c});
    }

    GemmShape shape_;
    const Operand& a_;
    const Operand& b_;
    const Operand& c_;
    const Operand* bias_;
    const Operand* residual_;
    client::Epilogue epilogue_;
};

std::vector<Command> passes(Command command, const Choices& choices) {
    if (choices.direction == Direction::backward_data ||
        choices.direction == Direction::backward_weights)
        return {};
    if (choices.direction == Direction::fused) {
        command.set("bias", "columns");
        command.set("activMode", miopenActivationRELU);
    }
    if (choices.tf32) command.set("math_type", miopenMathDefault);
    command.reset("forw");
    return {command};
}

Summary summarize(const Command& pass) {
    const GemmShape shape(pass);
    const std::int64_t count = pass.integer("batch_count");
    const auto letter = [](const Description& operand) {
        return operand.strides.back() == 1 ? 'N' : 'T';
    };
    Summary summary{
        .direction = pass.is_default("activMode") ? "fwd" : "fused",
        .layout = {letter(shape.a), letter(shape.b), letter(shape.c)},
        .shape = fmt::format("{}m{} n{} k{}", count > 1 ? fmt::format("b{} ", count) : "",
                             pass.text("a_h"), pass.text("b_w"), pass.text("a_w")),
        .flops = 2 * static_cast<double>(shape.c.element_count()) * pass.real("a_w"),
        .tf32 = shape.allows_tf32};
    const auto old_c = pass.real("beta") != 0 ? std::optional(shape.c) : std::nullopt;
    for (const std::optional<Description>& tensor :
         {{shape.a}, {shape.b}, {shape.c}, old_c, shape.bias, shape.residual}) {
        if (tensor) summary.bytes += static_cast<double>(tensor->byte_count());
    }
    return summary;
}

Flags own_flags() {
    constexpr Integer length{1, (1 << 30) - 1};
    Word types;
    for (const miopenDataType_t type : result_types) types.choices.push_back(type_name(type));
    return {
        {"a_h", "m", "256", length, "M: the rows of a and c"},
        {"b_w", "n", "256", length, "N: the columns of b and c"},
        {"a_w", "k", "256", length, "K: the length of each sum"},
        {"batch_count", "b", "1", positive, "products"},
        {"transA", "u", "0", boolean, "a is stored as K x M"},
        {"transB", "v", "0", boolean, "b is stored as N x K"},
        {"isColMajor", "C", "0", boolean, "all three are stored in column-major order"},
        {"forw", "F", "1", boolean, "0 and 1 both mean the product"},
        {"broadcast", "", "none", Word{{"none", "a", "b"}}, "the operand that the batch shares"},
        {"bias", "", "none", Word{{"none", "columns", "rows", "full"}, true},
         "add 1 x N, M x 1 or M x N values"},
        {"residual", "", "0", boolean, "add a tensor like c"},
        {"activMode", "", "0", Integer{0, tandemActivationHardSwish}, "a miopenActivationMode_t"},
        {"activ_alpha", "", "1", Real{}, "the activation's alpha"},
        {"activ_beta", "", "1", Real{}, "the activation's beta"},
        {"activ_gamma", "", "1", Real{}, "the activation's gamma"},
        {"out_type", "", "", types, "c's type, by default a's, or int32 for int8"},
        {"bias_type", "", "", types, "the bias's type, by default c's, or int32 for int8"},
        {"math_type", "", "-1", Integer{-1, 1}, "0 permits TF32"},
        pack_flag(),
    };
}

Flags method_flags() {
    Flags flags = common_flags("10");
    std::ranges::find(flags, "verify", &Flag::name)->fallback = "0";  // As in MIOpenDriver.
    return flags + device_flags();
}

}  // namespace

const Family& gemm_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("gemm"),
                     {"gemmfp64", miopenDouble},
                     {"gemmint8", miopenInt8}},
        .help = "The matrix product",
        .flags = own_flags() + blend_flags() + method_flags(),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<GemmOperation>,
    };
    return family;
}

}  // namespace tandem::driver
