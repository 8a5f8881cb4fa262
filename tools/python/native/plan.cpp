#include "tools/python/native/plan.hpp"

#include <map>
#include <unordered_map>
#include <utility>
#include <variant>

#include <nanobind/stl/map.h>

#include "tools/python/native/operators.hpp"

namespace tandem::python {
namespace {

/// None, then a call's arguments, and then what its steps have made.
struct Value {
    nb::object object;
    std::byte* start = nullptr;  ///< An array's, once it has been looked up.
};

using Values = std::vector<Value>;
using Places = std::vector<std::size_t>;  ///< Among the values.

Values values_of(const nb::tuple& arguments) {
    constexpr std::size_t usual_steps = 8;
    Values values;
    values.reserve(1 + arguments.size() + usual_steps);
    values.push_back({nb::none()});
    for (const nb::handle each : arguments) values.push_back({nb::borrow(each)});
    return values;
}

nb::tuple gather(const Values& values, const Places& places) {
    auto objects = nb::steal<nb::tuple>(PyTuple_New(std::ssize(places)));
    if (!objects.is_valid()) throw nb::python_error();
    for (Py_ssize_t index = 0; const std::size_t place : places)
        PyTuple_SetItem(objects.ptr(), index++, values[place].object.inc_ref().ptr());
    return objects;
}

nb::object result_of(PyObject* returned) {
    if (returned == nullptr) throw nb::python_error();
    return nb::steal(returned);
}

/// The calls that each solver has run, by their label. The GIL guards the counts.
using Counts = std::map<std::uint64_t, std::size_t>;
std::map<std::string, Counts> counts_by_label;

struct FunctionStep {
    void replay(Values& values) const {
        values.push_back(
            {result_of(PyObject_CallObject(function.ptr(), gather(values, operands).ptr()))});
    }

    nb::object function;
    Places operands;
};

/// Gives a tensor with no elements. The previous call's is given again if its user has let go of
/// it, and has neither resized it nor given it to autograd.
struct PlaceholderStep {
    void replay(Values& values) {
        nb::object tensor = kept;
        if (!is_as_new(tensor)) kept = tensor = make();
        values.push_back({std::move(tensor)});
    }

    [[nodiscard]] bool is_as_new(nb::handle tensor) const {
        // A reference from PyTorch's C++ counts as one of Python's too.
        constexpr Py_ssize_t own_references = 2;
        if (Py_REFCNT(tensor.ptr()) != own_references) return false;
        const std::optional<dlpack::Tensor> now = describe(tensor);
        return now && now->ndim == 1 && now->shape[0] == 0 &&
               nb::getattr(tensor, requires_grad).is(Py_False);
    }

    nb::object make;
    nb::object kept;
    nb::str requires_grad{"requires_grad"};
};

struct LibraryStep {
    void replay(Values& values) {
        std::array<std::byte*, Call::max_arrays> starts{};
        for (std::size_t index = 0; const std::size_t place : operands) {
            auto& [object, start] = values[place];
            if (start == nullptr && !object.is_none()) start = start_of(describe(object).value());
            starts[index++] = start;
        }
        const std::uint64_t solver = call.repeat(std::span(starts).first(operands.size()));
        ++(*counts)[solver];
    }

    Call call;
    Places operands;
    Counts* counts;
};

class Plan {
public:
    explicit Plan(const nb::tuple& arguments) : recorded_(values_of(arguments)) {}

    nb::object read(const nb::callable& getter) {
        const auto known = std::ranges::find_if(
            settings_, [&](const auto& each) { return each.first.is(getter); });
        return (known != settings_.end() ? *known : settings_.emplace_back(getter, getter()))
            .second;
    }

    nb::object apply(const nb::callable& function, const nb::args& operands) {
        const FunctionStep step{function, places_of(operands)};
        step.replay(recorded_);
        steps_.emplace_back(step);
        return recorded_.back().object;
    }

    nb::object keep_placeholder(const nb::callable& make) {
        recorded_.push_back({make()});
        steps_.emplace_back(PlaceholderStep{make, recorded_.back().object});
        return recorded_.back().object;
    }

    void note(const std::string& label, const Call& call) {
        const auto sources = std::views::transform(call.arrays(), &Array::source);
        Counts& counts = counts_by_label[label];
        steps_.emplace_back(LibraryStep{call, places_of(sources), &counts});
        ++counts[call.first_solver()];
    }

    void drop_steps() {
        for (const auto& step : steps_) {
            if (!std::holds_alternative<LibraryStep>(step)) recorded_.pop_back();
        }
        steps_.clear();
    }

    void finish(nb::handle results) {
        // One step may have made the whole of a tuple.
        gives_tuple_ = nb::isinstance<nb::tuple>(results) && !results.is(recorded_.back().object);
        results_ =
            places_of(gives_tuple_ ? nb::borrow<nb::tuple>(results) : nb::make_tuple(results));
        recorded_.clear();
    }

    [[nodiscard]] bool suits_settings() const {
        return std::ranges::all_of(settings_, [](const auto& setting) {
            const nb::object now = result_of(PyObject_CallNoArgs(setting.first.ptr()));
            return now.is(setting.second) || now.equal(setting.second);
        });
    }

    nb::object replay(Values values) {
        for (auto& step : steps_) std::visit([&](auto& each) { each.replay(values); }, step);
        return gives_tuple_ ? gather(values, results_) : values[results_.front()].object;
    }

private:
    Places places_of(const auto& objects) const {
        Places places;
        for (const nb::handle object : objects) {
            const auto found = std::ranges::find_if(
                recorded_, [&](const Value& value) { return value.object.is(object); });
            if (found == recorded_.end())
                throw std::logic_error("a kernel uses a value that its plan cannot make again");
            places.push_back(found - recorded_.begin());
        }
        return places;
    }

    Values recorded_;
    std::vector<std::pair<nb::object, nb::object>> settings_;  ///< Each getter, and what it gave.
    std::vector<std::variant<FunctionStep, PlaceholderStep, LibraryStep>> steps_;
    Places results_;
    bool gives_tuple_ = false;
};

/// Bytes that are equal for two calls if those differ only in the addresses of their arrays.
class Signature {
public:
    /// Also notes where the arrays start.
    explicit Signature(Values& arguments) {
        constexpr std::size_t usual_bytes = 512;
        bytes.reserve(usual_bytes);
        for (Value& each : arguments) each.start = add(each.object);
    }

    std::string bytes;
    /// False if there is anything but DLPack's arrays, None, numbers, text, and lists of these.
    bool is_complete = true;

private:
    template <class Element>
    void add_all(std::span<Element> elements) {
        bytes.append(reinterpret_cast<const char*>(elements.data()), elements.size_bytes());
    }

    void add_tagged(char tag, const auto&... fields) {
        bytes.push_back(tag);
        (add_all(std::span(&fields, 1)), ...);
    }

    std::byte* add(nb::handle object) {
        PyObject* const pointer = object.ptr();
        if (object.is_none()) {
            add_tagged('n');
        } else if (PyLong_CheckExact(pointer) || PyBool_Check(pointer)) {
            add_tagged('i', PyLong_AsLongLong(pointer));
        } else if (PyFloat_CheckExact(pointer)) {
            add_tagged('f', PyFloat_AsDouble(pointer));
        } else if (PyUnicode_CheckExact(pointer)) {
            bytes.append("s").append(nb::borrow<nb::str>(object).c_str()).push_back('\0');
        } else if (PyList_CheckExact(pointer)) {
            const Py_ssize_t length = PyList_Size(pointer);
            add_tagged('l', length);
            for (Py_ssize_t index = 0; index < length; ++index) add(PyList_GetItem(pointer, index));
        } else if (const std::optional<dlpack::Tensor> tensor = describe(object)) {
            add_tagged('a', tensor->device, tensor->dtype, tensor->ndim);
            add_all(std::span(tensor->shape, tensor->ndim));
            add_all(std::span(tensor->strides, tensor->ndim));
            return start_of(*tensor);
        } else {
            is_complete = false;
        }
        return nullptr;
    }
};

class Kernel {
public:
    explicit Kernel(nb::callable record) : record_(std::move(record)) {}

    nb::object call(const nb::tuple& arguments) {
        Values values = values_of(arguments);
        const Signature signature(values);
        if (const nb::object plan = find(signature)) {
            try {
                return nb::inst_ptr<Plan>(plan)->replay(std::move(values));
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): Python deals with failures.
            }
        }
        const nb::object recorded = record_(*arguments);
        const nb::object plan = recorded[0];
        if (signature.is_complete && nb::isinstance<Plan>(plan)) {
            if (plans_.size() >= max_plans) clear();
            plans_.emplace(signature.bytes, plan);
        }
        return recorded[1];
    }

    /// Freeing a plan's tensor releases the GIL, so the plans leave the map before they are freed.
    void clear() { const auto dropped = std::exchange(plans_, {}); }

private:
    static constexpr std::size_t max_plans = 4096;

    [[nodiscard]] nb::object find(const Signature& signature) const {
        if (!signature.is_complete) return {};
        const auto [first, last] = plans_.equal_range(signature.bytes);
        for (const auto& [bytes, plan] : std::ranges::subrange(first, last)) {
            if (nb::inst_ptr<Plan>(plan)->suits_settings()) return plan;
        }
        return {};
    }

    nb::callable record_;
    std::unordered_multimap<std::string, nb::object> plans_;
};

/// The type's own slot, which spares a call nanobind's lookup and a second tuple.
PyObject* call_kernel(PyObject* kernel, PyObject* arguments, PyObject* /*keywords*/) noexcept {
    try {
        return nb::inst_ptr<Kernel>(kernel)->call(nb::borrow<nb::tuple>(arguments)).release().ptr();
    } catch (nb::python_error& error) {
        error.restore();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
    return nullptr;
}

std::map<std::string, Counts> solver_calls(bool reset) {
    auto counted = counts_by_label;
    if (reset) {
        for (auto& [label, counts] : counts_by_label) counts.clear();
    }
    return counted;
}

}  // namespace

void define_plans(nb::module_& module) {
    const nb::class_<Call> opaque(module, "Call");
    nb::class_<Plan>(module, "Plan")
        .def(nb::init<const nb::tuple&>())
        .def("read", &Plan::read)
        .def("apply", &Plan::apply)
        .def("keep_placeholder", &Plan::keep_placeholder)
        .def("note", &Plan::note)
        .def("drop_steps", &Plan::drop_steps)
        .def("finish", &Plan::finish);
    static const std::array<PyType_Slot, 2> slots{
        {{Py_tp_call, reinterpret_cast<void*>(call_kernel)}}};
    nb::class_<Kernel>(module, "Kernel", nb::type_slots(slots.data()))
        .def(nb::init<nb::callable>())
        .def("clear", &Kernel::clear);
    module.def("solver_calls", solver_calls);
}

}  // namespace tandem::python
