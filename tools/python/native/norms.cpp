// Batch norm and the layer norms.
#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

std::uint64_t batch_norm_inference(Object x, Object y, Object weight, Object bias, Object mean,
                                   Object variance, double epsilon,
                                   const ActivationName& activation, const DeviceName& device) {
    const auto work = [&](const View& in, const View& out, const auto&... parameters) {
        const View image = as_image(in);
        const BatchNorm layer{per_channel(parameters, image)..., {}, {}, epsilon, 0,
                              activation_of(activation)};
        layer.inference(image, as_image(out));
    };
    return run(device,
               {input("x", x), output("out", y), input("weight", weight), input("bias", bias),
                input("running_mean", mean), input("running_var", variance)},
               work);
}

/// What training would have saved, if the batch had had the running statistics.
std::uint64_t save_estimates(Object running_mean, Object running_var, double epsilon, Object mean,
                             Object rstd, const DeviceName& device) {
    const auto work = [&](const View& centre, const View& variance, const View& copy,
                          const View& inverse) {
        Activation(miopenActivationPASTHRU).forward(centre, copy);
        Activation(miopenActivationPOWER, epsilon, 1, -0.5).forward(variance, inverse);
    };
    return run(device,
               {input("running_mean", running_mean), input("running_var", running_var),
                output("mean", mean), output("rstd", rstd)},
               work);
}

std::uint64_t batch_norm_training(Object x, Object y, Object weight, Object bias,
                                  Object running_mean, Object running_var, double momentum,
                                  double epsilon, Object residual, const ActivationName& activation,
                                  Object mean, Object rstd, const DeviceName& device,
                                  Object statistics, Object mask) {
    const auto work = [&](const View& in, const View& out, const View& addend, const View& given,
                          const View& bits, const auto&... parameters) {
        const View image = as_image(in);
        const BatchNorm layer{per_channel(parameters, image)..., epsilon,         momentum,
                              activation_of(activation),         miopenBNSpatial, bits};
        layer.training(image, as_image(out), as_image(addend), as_image(given));
    };
    return run(device,
               {input("x", x), output("out", y), input("residual", residual),
                input("statistics", statistics), output("mask", mask), input("weight", weight),
                input("bias", bias), updated("running_mean", running_mean),
                updated("running_var", running_var), output("mean", mean), output("rstd", rstd)},
               work);
}

std::uint64_t batch_norm_backward(Object dy, Object x, Object weight, Object mean, Object rstd,
                                  Object dx, Object dweight, Object dbias, Object bias,
                                  Object residual, Object dresidual,
                                  const ActivationName& activation, const DeviceName& device,
                                  Object mask) {
    const auto work = [&](const View& gradient, const View& in, const View& out, const View& addend,
                          const View& addend_out, const View& bits, const auto&... parameters) {
        const View image = as_image(in);
        const auto [scale, shift, centre, inverse, dscale, dshift] =
            std::array{per_channel(parameters, image)...};
        const BatchNorm layer{.weight = scale,
                              .bias = shift,
                              .mean = centre,
                              .rstd = inverse,
                              .activation = activation_of(activation),
                              .mask = bits};
        layer.backward(as_image(gradient), image, as_image(out), dscale, dshift, as_image(addend),
                       as_image(addend_out));
    };
    return run(device,
               {input("dy", dy), input("x", x), output("dx", dx), input("residual", residual),
                output("dresidual", dresidual), input("mask", mask), input("weight", weight),
                input("bias", bias), input("mean", mean), input("rstd", rstd),
                output("dweight", dweight), output("dbias", dbias)},
               work);
}

std::uint64_t layer_norm(Object x, Object y, Object weight, Object bias, int axis, float epsilon,
                         const DeviceName& device) {
    const auto work = [&](const View& in, const View& out, const auto&... affine) {
        Norm{affine..., epsilon}.layer(in, out, axis);
    };
    return run(device,
               {input("x", x), output("out", y), input("weight", weight), input("bias", bias)},
               work);
}

std::uint64_t group_norm(Object x, Object y, Object weight, Object bias, int groups, float epsilon,
                         const DeviceName& device) {
    const auto work = [&](const View& in, const View& out, const auto&... affine) {
        Norm{affine..., epsilon}.group(in, out, groups);
    };
    return run(device,
               {input("x", x), output("out", y), input("weight", weight), input("bias", bias)},
               work);
}

std::uint64_t rms_norm(Object x, Object y, Object weight, float epsilon, const DeviceName& device) {
    const auto work = [&](const View& in, const View& out, const View& scale) {
        Norm{scale, {}, epsilon}.rms(in, out);
    };
    return run(device, {input("x", x), output("out", y), input("weight", weight)}, work);
}

}  // namespace

void define_norms(nb::module_& module) {
    const auto device = "device"_a.none();
    const auto activation = "activation"_a.none();
    module.def("batch_norm_inference", batch_norm_inference, "x"_a, "y"_a, "weight"_a, "bias"_a,
               "running_mean"_a, "running_var"_a, "eps"_a, activation, device);
    module.def("save_estimates", save_estimates, "running_mean"_a, "running_var"_a, "eps"_a,
               "mean"_a, "rstd"_a, device);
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
