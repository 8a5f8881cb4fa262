// What every C entry point shares. Arguments are validated here: pointers are checked and turned
// into values, and exceptions become a status and one line on stderr. The code behind an entry
// point trusts its inputs.
#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>
#include "core/runtime/call.hpp"
#include "core/tensor/descriptor.hpp"

namespace tandem::api {

/// A thread's stay in an entry point. Entry points nest when the caller's allocator uses them.
class Entrance {
public:
    /// Logs the call, if that is asked for.
    explicit Entrance(std::string_view function);
    Entrance(const Entrance&) = delete;
    Entrance& operator=(const Entrance&) = delete;
    ~Entrance();

    /// Locks a handle's mutex until the calling thread's innermost entry point, if any, returns.
    /// No entry point takes two handles.
    static void hold(std::recursive_mutex& mutex);

private:
    Entrance* outer_;
    std::unique_lock<std::recursive_mutex> lock_;
};

/// See tandemLogFailures.
inline constinit std::atomic<bool> logs_failures = true;

/// Records and logs the exception in flight, and gives its status.
miopenStatus_t report_failure(std::string_view function) noexcept;

/// The cause of this thread's latest failure.
const char* latest_failure();

/// The body of an entry point: `return guard(__func__, [&] { ... });`
template <class Body>
miopenStatus_t guard(std::string_view function, const Body& body) noexcept {
    try {
        Entrance entrance(function);
        body();
        return miopenStatusSuccess;
    } catch (...) {
        return report_failure(function);
    }
}

/// A pointer that the caller must supply. `name` is its parameter's.
template <class Target>
Target* not_null(Target* pointer, std::string_view name) {
    require(pointer != nullptr, "{} is null", name);
    return pointer;
}

/// Where a required result goes.
template <class Value>
Value& result(Value* pointer, std::string_view name) {
    return *not_null(pointer, name);
}

template <class Value>
void set_if_wanted(Value* pointer, const std::type_identity_t<Value>& value) {
    if (pointer != nullptr) *pointer = value;
}

/// The object behind a public pointer type. Each family specialises it, deriving from `Holding`.
template <class Public>
struct Object;

template <class Public, class Value>
struct Holding : Public {
    Value value;
};

template <>
struct Object<miopenTensorDescriptor> : Holding<miopenTensorDescriptor, TensorDescriptor> {};

template <class Public>
auto& object(Public* pointer, std::string_view name) {
    return static_cast<Object<Public>*>(not_null(pointer, name))->value;
}

template <class Public>
void create(Public** created, std::string_view name, decltype(Object<Public>::value) value = {}) {
    Public*& target = result(created, name);
    target = new Object<Public>{{{}, std::move(value)}};
}

/// Null is accepted, as by `free`: clients destroy descriptors that they never made.
template <class Public>
void destroy(Public* pointer) {
    delete static_cast<Object<Public>*>(pointer);
}

/// A descriptor that has been set.
const TensorDescriptor& descriptor(miopenTensorDescriptor_t pointer, std::string_view name);

inline const Tensor& tensor(miopenTensorDescriptor_t pointer, std::string_view name) {
    return descriptor(pointer, name).tensor();
}

/// Where a descriptor's tensor starts in a buffer. Either may be null.
inline Buffer optional_buffer(miopenTensorDescriptor_t described, const void* memory) {
    return Buffer(memory) + (described != nullptr ? object(described, "").byte_offset() : 0);
}

/// The same for a buffer that the caller must supply.
inline Buffer buffer(miopenTensorDescriptor_t described, const void* memory,
                     std::string_view name) {
    return optional_buffer(described, not_null(memory, name));
}

/// A tensor's two parameters, as an entry point receives them.
struct Described {
    miopenTensorDescriptor_t descriptor = nullptr;
    const void* memory = nullptr;
};

/// Reads a host factor such as alpha, which is a double beside double data and otherwise a float.
double factor(const void* pointer, DataType data_type, std::string_view name);

/// The same for a factor that may be null.
inline double factor_or(double fallback, const void* pointer, DataType data_type) {
    return pointer != nullptr ? factor(pointer, data_type, "a factor") : fallback;
}

/// Fails if the value is out of the range of a getter that predates 64-bit sizes.
int to_int(int64_t value);

/// Writes all of `values`, or none if one does not fit. A null array is skipped.
void write_ints(const Extents& values, int* array);

/// The same into an output each, none of which may be null.
void write_each(const Extents& values, std::initializer_list<int*> outputs);

/// An argument of an enumeration whose values run from `first` to `last`.
template <class Enumeration>
Enumeration between(Enumeration first, Enumeration last, const Enumeration& value,
                    std::string_view name) {
    // A C caller may pass any int, which C++ may not read as the enumeration.
    int number = 0;
    std::memcpy(&number, &value, sizeof(number));
    require(number >= static_cast<int>(first) && number <= static_cast<int>(last),
            "{} is {}, which has no meaning", name, number);
    return value;
}

/// The same where they run from 0.
template <class Enumeration>
Enumeration up_to(Enumeration last, const Enumeration& value, std::string_view name) {
    return between(Enumeration{}, last, value, name);
}

/// Fails with `refusal` unless a buffer of the caller's holds the bytes that are needed, if any.
inline void require_room(miopenStatus_t refusal, std::string_view name, const void* buffer,
                         std::size_t bytes, std::int64_t needed) {
    if (needed == 0) return;
    if (buffer == nullptr) fail(refusal, "{} is null, but {} bytes are needed", name, needed);
    if (std::cmp_less(bytes, needed)) {
        fail(refusal, "{} has {} bytes, but {} are needed", name, bytes, needed);
    }
}

/// For functions that take only the floats 1 and 0. They differ in how they refuse others.
/// `suffix` ends the parameters' names, where a function has two pairs.
void require_plain_factors(const void* alpha, const void* beta, miopenStatus_t refusal,
                           std::string_view suffix = "");

/// Reads a factor that has the type of the tensor's elements.
inline double element_factor(const void* pointer, DataType type, std::string_view name) {
    return value_at(not_null(pointer, name), type);
}

}  // namespace tandem::api
