// The class Pooling. Its indices lie as y does. They are PyTorch's 64-bit positions in a channel's
// image, or if they are compact, 8-bit positions in the window.
#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

Pooling make(const std::string& name, const Lengths& window, const Lengths& stride,
             const Lengths& padding, bool is_compact) {
    const auto mode =
        named<miopenPoolingMode_t>("pooling", name,
                                   {{"max", miopenPoolingMax},
                                    {"mean", miopenPoolingAverage},
                                    {"mean_with_padding", miopenPoolingAverageInclusive}});
    const Pooling made(mode, with_row(window, 1), with_row(padding, 0), with_row(stride, 1));
    if (is_compact) return made;
    check(miopenSetPoolingWorkSpaceIndexMode(made, miopenPoolingWorkspaceIndexImage));
    check(miopenSetPoolingIndexType(made, miopenIndexUint64));
    return made;
}

void* indices_for(const Pooling& layer, const View& indices) {
    const bool is_compact =
        detail::query<miopenIndexType_t>(miopenGetPoolingIndexType, layer) == miopenIndexUint8;
    return detail::whole(indices, is_compact ? miopenInt8 : miopenInt64, "indices");
}

Call forward(const Pooling& layer, Object x, Object y, Object indices, const DeviceName& device) {
    const auto work = [=](const View& in, const View& out, const View& places) {
        check(miopenPoolingForward(in.handle(), layer, &detail::one, in, in.data(), &detail::zero,
                                   out, out.data(), !places.empty(), indices_for(layer, places),
                                   places.empty() ? 0 : places.bytes()));
    };
    return run(device,
               {as_image(input("x", x)), as_image(output("out", y)), output("indices", indices)},
               work);
}

Call backward(const Pooling& layer, Object dy, Object dx, Object indices,
              const DeviceName& device) {
    const auto work = [=](const View& from, const View& to, const View& places) {
        check(miopenPoolingBackward(to.handle(), layer, &detail::one, from, nullptr, from,
                                    from.data(), to, nullptr, &detail::zero, to, to.data(),
                                    indices_for(layer, places)));
    };
    return run(device,
               {as_image(input("dy", dy)), as_image(output("out", dx)), input("indices", indices)},
               work);
}

}  // namespace

void define_pooling(nb::module_& module) {
    nb::class_<Pooling>(module, "Pooling")
        .def(nb::new_(&make), "mode"_a, "window"_a, "stride"_a, "padding"_a, "is_compact"_a = false)
        .def("forward", forward, "x"_a, "y"_a, "indices"_a.none(), "device"_a.none())
        .def("backward", backward, "dy"_a, "dx"_a, "indices"_a, "device"_a.none());
}

}  // namespace tandem::python
