// The class Convolution, for one to three dimensions.
#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

Convolution make(const Lengths& stride, const Lengths& padding, const Lengths& dilation, int groups,
                 bool transposed, bool allow_tf32, bool deterministic) {
    const Convolution made(
        {with_row(padding, 0), with_row(stride, 1), with_row(dilation, 1), groups, transposed});
    check(miopenSetConvolutionAttribute(made, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE,
                                        allow_tf32 ? miopenMathDefault : miopenMathPedantic));
    check(miopenSetConvolutionAttribute(made, MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC,
                                        deterministic ? 1 : 0));
    return made;
}

Call forward(const Convolution& layer, Object x, Object w, Object y, Object bias, Object residual,
             const ActivationName& activation, const DeviceName& device) {
    const bool is_plain = bias.is_none() && residual.is_none() && !activation;
    const Activation function = activation_of(activation).value_or(miopenActivationPASTHRU);
    const auto work = [=](const View& in, const View& shift, const View& weights, const View& out,
                          const View& addend) {
        if (is_plain) return layer.forward(in, weights, out);
        layer.forward(in, weights, shift, function, out, addend.empty() ? nullptr : &addend);
    };
    const Array out = as_image(output("out", y));
    return run(device,
               {as_image(input("x", x)), per_channel(input("bias", bias), out),
                as_image(input("w", w)), out, as_image(input("residual", residual))},
               work);
}

Call forward_with_statistics(const Convolution& layer, Object x, Object w, Object y, Object bias,
                             Object statistics, const DeviceName& device) {
    const Array out = as_image(output("out", y));
    return run(
        device,
        {as_image(input("x", x)), as_image(input("w", w)), per_channel(input("bias", bias), out),
         out, as_image(output("statistics", statistics))},
        [=](const auto&... views) { layer.forward_with_statistics(views...); });
}

Call backward_data(const Convolution& layer, Object dy, Object w, Object dx,
                   const DeviceName& device) {
    return run(device,
               {as_image(input("dy", dy)), as_image(input("w", w)), as_image(output("out", dx))},
               [=](const auto&... views) { layer.backward_data(views...); });
}

Call backward_weights(const Convolution& layer, Object dy, Object x, Object dw,
                      const DeviceName& device) {
    return run(device,
               {as_image(input("dy", dy)), as_image(input("x", x)), as_image(output("out", dw))},
               [=](const auto&... views) { layer.backward_weights(views...); });
}

/// Gives a function that builds the programs of one gradient, on any thread. It keeps no array.
nb::object gradient_builder(const Convolution& layer, Object x, Object w, Object y, bool of_weights,
                            const DeviceName& device) {
    const std::array arrays{as_image(input("x", x)).outline(), as_image(input("w", w)).outline(),
                            as_image(input("y", y)).outline()};
    const auto build = [=](const Handle& handle) {
        const auto image = [&](int index) {
            const Array& array = arrays[index];
            return View(handle, nullptr, array.type, array.lengths, array.strides);
        };
        const View dy = image(2);
        const View other = image(of_weights ? 0 : 1);
        const View result = image(of_weights ? 1 : 0);
        std::size_t count = 0;
        const auto best = detail::query<miopenConvSolution_t>(
            of_weights ? miopenConvolutionBackwardWeightsGetSolution
                       : miopenConvolutionBackwardDataGetSolution,
            handle, dy, other, layer, result, 1, &count);
        check((of_weights ? miopenConvolutionBackwardWeightsCompileSolution
                          : miopenConvolutionBackwardDataCompileSolution)(
            handle, dy, other, layer, result, best.solution_id));
    };
    return nb::cpp_function([=] { aside(device, arrays.front(), build); },
                            nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace

void define_convolution(nb::module_& module) {
    const auto device = "device"_a.none();
    nb::class_<Convolution>(module, "Convolution")
        .def(nb::new_(&make), "stride"_a, "padding"_a, "dilation"_a, "groups"_a,
             "transposed"_a = false, "allow_tf32"_a = false, "deterministic"_a = false)
        .def("forward", forward, "x"_a, "w"_a, "y"_a, "bias"_a = nb::none(),
             "residual"_a = nb::none(), "activation"_a = nb::none(), "device"_a = nb::none())
        .def("forward_with_statistics", forward_with_statistics, "x"_a, "w"_a, "y"_a,
             "bias"_a.none(), "statistics"_a, device)
        .def("backward_data", backward_data, "dy"_a, "w"_a, "dx"_a, device)
        .def("backward_weights", backward_weights, "dy"_a, "x"_a, "dw"_a, device)
        .def("gradient_builder", gradient_builder, "x"_a, "w"_a, "y"_a, "of_weights"_a, device);
}

}  // namespace tandem::python
