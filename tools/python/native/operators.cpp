// What the operators share, and those that need only a few lines.
#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

Call product(Object a, Object b, Object c, Object bias, Object residual,
             const ActivationName& activation, double alpha, bool allow_tf32,
             const DeviceName& device) {
    const std::optional<Activation> function = activation_of(activation);
    const auto work = [=](const View& left, const View& right, const View& out, const View& shift,
                          const View& addend) {
        matmul(left, right, out,
               {.bias = shift,
                .residual = addend,
                .activation = function,
                .alpha = alpha,
                .allow_tf32 = allow_tf32});
    };
    return run(device,
               {input("a", a), input("b", b), output("out", c), input("bias", bias),
                input("residual", residual)},
               work);
}

Call attend(Object q, Object k, Object v, Object o, Object bias, Object key_lengths,
            std::optional<float> scale, const std::optional<std::string>& causal,
            const DeviceName& device) {
    const tandemCausal_t mask =
        causal ? named<tandemCausal_t>(
                     "causal mask", *causal,
                     {{"top_left", tandemCausalTopLeft}, {"bottom_right", tandemCausalBottomRight}})
               : tandemCausalNone;
    const auto work = [=](const View& queries, const View& keys, const View& values,
                          const View& out, const View& addend, const View& lengths) {
        Attention{scale, mask, addend, lengths}.forward(queries, keys, values, out);
    };
    return run(device,
               {input("q", q), input("k", k), input("v", v), output("out", o), input("bias", bias),
                input("key_lengths", key_lengths)},
               work);
}

Call activate(Object x, Object y, const std::string& activation, const DeviceName& device) {
    const std::optional<Activation> function = activation_of(activation);
    const auto work = [=](const View& in, const View& out) { function->forward(in, out); };
    return run(device, {input("x", x), output("out", y)}, work);
}

Call softmax(Object x, Object y, int axis, bool logarithm, const DeviceName& device) {
    const Softmax layer{axis, logarithm ? MIOPEN_SOFTMAX_LOG : MIOPEN_SOFTMAX_ACCURATE};
    return run(device, {input("x", x), output("out", y)},
               [=](const auto&... views) { layer.forward(views...); });
}

Call reduce(Object x, Object y, const std::string& name, const DeviceName& device) {
    const auto operation = named<miopenReduceTensorOp_t>("reduction", name,
                                                         {{"sum", MIOPEN_REDUCE_TENSOR_ADD},
                                                          {"prod", MIOPEN_REDUCE_TENSOR_MUL},
                                                          {"min", MIOPEN_REDUCE_TENSOR_MIN},
                                                          {"max", MIOPEN_REDUCE_TENSOR_MAX},
                                                          {"abs_max", MIOPEN_REDUCE_TENSOR_AMAX},
                                                          {"mean", MIOPEN_REDUCE_TENSOR_AVG},
                                                          {"norm1", MIOPEN_REDUCE_TENSOR_NORM1},
                                                          {"norm2", MIOPEN_REDUCE_TENSOR_NORM2}});
    const auto work = [=](const View& in, const View& out) {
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

Array as_image(Array array) {
    if (array.is_absent() || array.lengths.size() > 3) return array;
    detail::require(array.lengths.size() > 1, array.name, " has no axis of channels");
    array.lengths.resize(3, 1);
    array.strides.resize(3, 1);
    array.strides.insert(array.strides.begin() + 2, array.lengths[2] * array.strides[2]);
    array.lengths.insert(array.lengths.begin() + 2, 1);
    return array;
}

Lengths with_row(Lengths values, int of_row) {
    if (values.size() == 1) values.insert(values.begin(), of_row);
    return values;
}

Array per_channel(Array values, const Array& x) {
    if (!values.has_elements() || !x.has_elements()) return values;
    const std::size_t rank = values.lengths.size();
    const std::size_t count = std::accumulate(values.lengths.begin(), values.lengths.end(),
                                              std::size_t{1}, std::multiplies());
    detail::require(rank == 1 && values.lengths[0] == x.lengths[1], "the data has ", x.lengths[1],
                    " channels, but a parameter has ", count, " values on ", rank, " axes");
    values.lengths.assign(x.lengths.size(), 1);
    values.lengths[1] = x.lengths[1];
    values.strides = Strides(x.lengths.size(), values.strides[0]);
    return values;
}

void define_others(nb::module_& module) {
    const auto device = "device"_a.none();
    module.def("matmul", product, "a"_a, "b"_a, "c"_a, "bias"_a.none(), "residual"_a.none(),
               "activation"_a.none(), "alpha"_a, "allow_tf32"_a, device);
    module.def("attention", attend, "q"_a, "k"_a, "v"_a, "o"_a, "bias"_a.none(),
               "key_lengths"_a.none(), "scale"_a.none(), "causal"_a.none(), device);
    module.def("activate", activate, "x"_a, "y"_a, "activation"_a, device);
    module.def("softmax", softmax, "x"_a, "y"_a, "axis"_a, "logarithm"_a, device);
    module.def("reduce", reduce, "x"_a, "y"_a, "operation"_a, device);
}

}  // namespace tandem::python
