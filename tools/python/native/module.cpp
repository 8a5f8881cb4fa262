// The extension module: devices, failures as Python's exceptions, and the operators.
#include "tools/python/native/operators.hpp"
#include "tools/python/native/plan.hpp"

namespace tandem::python {
namespace {

using detail::query;

/// Leaves out the C function that a cause starts with, since the caller has never heard of it.
const char* without_function(const char* cause) {
    const std::string_view text = cause;
    const std::size_t end = text.find(": ");
    const bool names_one = text.starts_with("miopen") || text.starts_with("tandem");
    return names_one && end != std::string_view::npos ? cause + end + 2 : cause;
}

PyObject* exception_for(miopenStatus_t status, PyObject* refusal) {
    switch (status) {
        case miopenStatusBadParm: return refusal;
        case miopenStatusAllocFailed: return PyExc_MemoryError;
        case miopenStatusNotImplemented:
        case miopenStatusUnsupportedOp: return PyExc_NotImplementedError;
        default: return PyExc_RuntimeError;
    }
}

void translate(const std::exception_ptr& thrown, void* refusal) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Error& error) {
        PyErr_SetString(exception_for(error.status(), static_cast<PyObject*>(refusal)),
                        without_function(error.what()));
    }
}

/// The fields of tandem.Device.
nb::tuple fields_of(const tandemDevice_t& device) {
    return nb::make_tuple(device.name, device.model, device.driver, device.isGpu,
                          device.computeUnits, device.memoryBytes, device.sharesHostMemory,
                          device.obstacle != nullptr ? nb::cast(device.obstacle) : nb::none());
}

nb::list devices() {
    nb::list listed;
    for (int index = 0; index < query<int>(tandemGetDeviceCount); ++index) {
        listed.append(fields_of(*query<const tandemDevice_t*>(tandemGetDevice, index)));
    }
    return listed;
}

std::string solver_name(std::uint64_t id) {
    std::array<char, 64> name{};
    check(miopenGetSolverName(id, name.data(), name.size()));
    return name.data();
}

}  // namespace
}  // namespace tandem::python

NB_MODULE(_native, module) {
    using namespace tandem::python;
    tandemLogFailures(false);
    // Cached layers last until the process ends.
    nb::set_leak_warnings(false);
    const nb::handle refusal = PyErr_NewException("tandem.RefusalError", PyExc_ValueError, nullptr);
    module.attr("RefusalError") = refusal;
    nb::register_exception_translator(translate, refusal.ptr());
    module.attr("version") = tandemGetVersion();
    module.def("devices", devices);
    module.def(
        "open_device", [](const DeviceName& name) { return fields_of(open_device(name)); },
        nb::arg().none());
    module.def("solver_name", solver_name);
    define_plans(module);
    define_convolution(module);
    define_norms(module);
    define_pooling(module);
    define_others(module);
}
