// What the operators share, and those that need only a few lines.
#include "tools/python/native/operators.hpp"

#include "tools/python/native/keys.hpp"

namespace tandem::python {
namespace {

std::uint64_t product(Object a, Object b, Object c, Object bias, Object residual,
                      const ActivationName& activation, double alpha, bool allow_tf32,
                      const DeviceName& device) {
    const auto work = [&](const View& left, const View& right, const View& out, const View& shift,
                          const View& addend) {
        matmul(left, right, out,
               {.bias = shift,
                .residual = addend,
                .activation = activation_of(activation),
                .alpha = alpha,
                .allow_tf32 = allow_tf32});
    };
    return run(device,
               {input("a", a), input("b", b), output("out", c), input("bias", bias),
                input("residual", residual)},
               work);
}

std::uint64_t activate(Object x, Object y, const std::string& activation,
                       const DeviceName& device) {
    const auto work = [&](const View& in, const View& out) {
        activation_of(activation)->forward(in, out);
    };
    return run(device, {input("x", x), output("out", y)}, work);
}

std::uint64_t softmax(Object x, Object y, int axis, bool logarithm, const DeviceName& device) {
    const Softmax layer{axis, logarithm ? MIOPEN_SOFTMAX_LOG : MIOPEN_SOFTMAX_ACCURATE};
    return run(device, {input("x", x), output("out", y)},
               [&](const auto&... views) { layer.forward(views...); });
}

std::uint64_t reduce(Object x, Object y, const std::string& name, const DeviceName& device) {
    const auto operation = named<miopenReduceTensorOp_t>("reduction", name,
                                                         {{"sum", MIOPEN_REDUCE_TENSOR_ADD},
                                                          {"prod", MIOPEN_REDUCE_TENSOR_MUL},
                                                          {"min", MIOPEN_REDUCE_TENSOR_MIN},
                                                          {"max", MIOPEN_REDUCE_TENSOR_MAX},
                                                          {"abs_max", MIOPEN_REDUCE_TENSOR_AMAX},
                                                          {"mean", MIOPEN_REDUCE_TENSOR_AVG},
                                                          {"norm1", MIOPEN_REDUCE_TENSOR_NORM1},
                                                          {"norm2", MIOPEN_REDUCE_TENSOR_NORM2}});
    const auto work = [&](const View& in, const View& out) {
        const miopenDataType_t type = in.type() == miopenDouble ? miopenDouble : miopenFloat;
        Reduction(operation, false, MIOPEN_PROPAGATE_NAN, type).forward(in, out);
    };
    return run(device, {input("x", x), output("out", y)}, work);
}

}  // namespace

// Each has the parameters that PyTorch gives it by default.
std::optional<Activation> activation_of(const ActivationName& name) {
    if (!name) return std::nullopt;
    struct Function {
        miopenActivationMode_t mode;
        double alpha = 1;
    };
    const auto [mode, alpha] = named<Function>("activation", *name,
                                               {{"relu", {miopenActivationRELU}},
                                                {"relu6", {miopenActivationCLIPPEDRELU, 6}},
                                                {"leaky_relu", {miopenActivationLEAKYRELU, 0.01}},
                                                {"elu", {miopenActivationELU}},
                                                {"gelu", {tandemActivationGELU}},
                                                {"gelu_tanh", {tandemActivationGELUTanh}},
                                                {"silu", {tandemActivationSiLU}},
                                                {"hardswish", {tandemActivationHardSwish}},
                                                {"sigmoid", {miopenActivationLOGISTIC}},
                                                {"tanh", {miopenActivationTANH}},
                                                {"softplus", {miopenActivationSOFTRELU}},
                                                {"abs", {miopenActivationABS}}});
    return Activation(mode, alpha);
}

View as_image(const View& view) {
    if (view.empty() || view.rank() > 3) return view;
    return view.reshape({view.length(0), view.length(1), 1, -1});
}

Lengths with_row(Lengths values, int of_row) {
    if (values.size() == 1) values.insert(values.begin(), of_row);
    return values;
}

View per_channel(const View& values, const View& x) {
    if (values.empty()) return values;
    detail::require(values.rank() == 1 && values.length(0) == x.length(1), "the data has ",
                    x.length(1), " channels, but a parameter has ", values.size(), " values on ",
                    values.rank(), " axes");
    Lengths lengths(x.rank(), 1);
    lengths[1] = x.length(1);
    return recalled_view(values.handle(), values.data(), values.type(), lengths,
                         Strides(x.rank(), values.strides()[0]), values.offset());
}

void define_others(nb::module_& module) {
    const auto device = "device"_a.none();
    module.def("matmul", product, "a"_a, "b"_a, "c"_a, "bias"_a.none(), "residual"_a.none(),
               "activation"_a.none(), "alpha"_a, "allow_tf32"_a, device);
    module.def("activate", activate, "x"_a, "y"_a, "activation"_a, device);
    module.def("softmax", softmax, "x"_a, "y"_a, "axis"_a, "logarithm"_a, device);
    module.def("reduce", reduce, "x"_a, "y"_a, "operation"_a, device);
}

}  // namespace tandem::python
