// Batch norm and the layer norms.
#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

Call batch_norm_inference(Object x, Object y, Object weight, Object bias, Object running_mean,
                          Object running_var, double epsilon, const ActivationName& activation,
                          const DeviceName& device, Object mean, Object rstd) {
    const std::optional<Activation> function = activation_of(activation);
    const auto work = [=](const View& in, const View& out, const auto&... parameters) {
        const BatchNorm layer{parameters..., epsilon, 0, function};
        layer.mean.empty() ? layer.inference(in, out) : layer.inference_saving(in, out);
    };
    const Array in = as_image(input("x", x));
    return run(
        device,
        {in, as_image(output("out", y)), per_channel(input("weight", weight), in),
         per_channel(input("bias", bias), in), per_channel(input("running_mean", running_mean), in),
         per_channel(input("running_var", running_var), in), per_channel(output("mean", mean), in),
         per_channel(output("rstd", rstd), in)},
        work);
}

Call batch_norm_training(Object x, Object y, Object weight, Object bias, Object running_mean,
                         Object running_var, double momentum, double epsilon, Object residual,
                         const ActivationName& activation, Object mean, Object rstd,
                         const DeviceName& device, Object statistics, Object mask) {
    const std::optional<Activation> function = activation_of(activation);
    const auto work = [=](const View& in, const View& out, const View& addend, const View& given,
                          const View& bits, const auto&... parameters) {
        const BatchNorm layer{parameters..., epsilon, momentum, function, miopenBNSpatial, bits};
        layer.training(in, out, addend, given);
    };
    const Array in = as_image(input("x", x));
    return run(device,
               {in, as_image(output("out", y)), as_image(input("residual", residual)),
                as_image(input("statistics", statistics)), output("mask", mask),
                per_channel(input("weight", weight), in), per_channel(input("bias", bias), in),
                per_channel(updated("running_mean", running_mean), in),
                per_channel(updated("running_var", running_var), in),
                per_channel(output("mean", mean), in), per_channel(output("rstd", rstd), in)},
               work);
}

Call batch_norm_backward(Object dy, Object x, Object weight, Object mean, Object rstd, Object dx,
                         Object dweight, Object dbias, Object bias, Object residual,
                         Object dresidual, const ActivationName& activation,
                         const DeviceName& device, Object mask) {
    const std::optional<Activation> function = activation_of(activation);
    const auto work = [=](const View& scale, const View& shift, const View& centre,
                          const View& inverse, const View& bits, const auto&... others) {
        const BatchNorm layer{.weight = scale,
                              .bias = shift,
                              .mean = centre,
                              .rstd = inverse,
                              .activation = function,
                              .mask = bits};
        layer.backward(others...);
    };
    const Array in = as_image(input("x", x));
    return run(
        device,
        {per_channel(input("weight", weight), in), per_channel(input("bias", bias), in),
         per_channel(input("mean", mean), in), per_channel(input("rstd", rstd), in),
         input("mask", mask), as_image(input("dy", dy)), in, as_image(output("dx", dx)),
         per_channel(output("dweight", dweight), in), per_channel(output("dbias", dbias), in),
         as_image(input("residual", residual)), as_image(output("dresidual", dresidual))},
        work);
}

Call layer_norm(Object x, Object y, Object weight, Object bias, int axis, float epsilon,
                const DeviceName& device) {
    const auto work = [=](const View& in, const View& out, const auto&... affine) {
        Norm{affine..., epsilon}.layer(in, out, axis);
    };
    return run(device,
               {input("x", x), output("out", y), input("weight", weight), input("bias", bias)},
               work);
}

Call group_norm(Object x, Object y, Object weight, Object bias, int groups, float epsilon,
                const DeviceName& device) {
    const auto work = [=](const View& in, const View& out, const auto&... affine) {
        Norm{affine..., epsilon}.group(in, out, groups);
    };
    return run(device,
               {input("x", x), output("out", y), input("weight", weight), input("bias", bias)},
               work);
}

Call rms_norm(Object x, Object y, Object weight, float epsilon, const DeviceName& device) {
    const auto work = [=](const View& in, const View& out, const View& scale) {
        Norm{scale, {}, epsilon}.rms(in, out);
    };
    return run(device, {input("x", x), output("out", y), input("weight", weight)}, work);
}

}  // namespace

void define_norms(nb::module_& module) {
    const auto device = "device"_a.none();
    const auto activation = "activation"_a.none();
    module.def("batch_norm_inference", batch_norm_inference, "x"_a, "y"_a, "weight"_a, "bias"_a,
               "running_mean"_a, "running_var"_a, "eps"_a, activation, device,
               "mean"_a = nb::none(), "rstd"_a = nb::none());
    module.def("batch_norm_training", batch_norm_training, "x"_a, "y"_a, "weight"_a, "bias"_a,
               "running_mean"_a.none(), "running_var"_a.none(), "momentum"_a, "eps"_a,
               "residual"_a.none(), activation, "mean"_a.none(), "rstd"_a.none(), device,
               "statistics"_a = nb::none(), "mask"_a = nb::none());
    module.def("batch_norm_backward", batch_norm_backward, "dy"_a, "x"_a, "weight"_a, "mean"_a,
               "rstd"_a, "dx"_a, "dweight"_a, "dbias"_a, "bias"_a.none(), "residual"_a.none(),
               "dresidual"_a.none(), activation, device, "mask"_a.none());
    module.def("layer_norm", layer_norm, "x"_a, "y"_a, "weight"_a.none(), "bias"_a.none(), "axis"_a,
               "eps"_a, device);
    module.def("group_norm", group_norm, "x"_a, "y"_a, "weight"_a.none(), "bias"_a.none(),
               "groups"_a, "eps"_a, device);
    module.def("rms_norm", rms_norm, "x"_a, "y"_a, "weight"_a.none(), "eps"_a, device);
}

}  // namespace tandem::python
