#include "core/solver/problem.hpp"

namespace tandem {
namespace {

/// Varints keep a key short to hash and to compare.
template <class Output>
Output write_varint(int64_t value, Output next) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7U) *next++ = static_cast<char>(rest | 0x80U);
    *next++ = static_cast<char>(rest);
    return next;
}

template <class Output>
Output write_varints(const Extents& values, Output next) {
    *next++ = static_cast<char>(values.size());
    for (const int64_t value : values) next = write_varint(value, next);
    return next;
}

/// Text is kept out of line, so that a warm call does not pay for its stack frame.
template <class Value>
[[gnu::noinline]] void append_text(std::string& storage, std::string_view name,
                                   const Value& value) {
    if constexpr (std::is_same_v<Value, Tensor>) {
        storage +=
            fmt::format(" {}={}:{}/{}", name, name_of(value.type), value.lengths, value.strides);
        if (value.vector_length > 1) storage += fmt::format("/c{}", value.vector_length);
    } else {
        storage += fmt::format(" {}={}", name, value);
    }
}

}  // namespace

void Key::operation(std::string_view name) {
    storage_ += name;
    storage_ += ':';
}

void Key::field(std::string_view name, int64_t value) {
    if (form_ == Form::text) return append_text(storage_, name, value);
    write_varint(value, std::back_inserter(storage_));
}

void Key::field(std::string_view name, const Extents& values) {
    if (form_ == Form::text) return append_text(storage_, name, values);
    write_varints(values, std::back_inserter(storage_));
}

void Key::field(std::string_view name, const Tensor& tensor) {
    if (form_ == Form::text) return append_text(storage_, name, tensor);
    constexpr int most_bytes_of_a_varint = 10;
    std::array<char, 4 + 2 * Extents::capacity * most_bytes_of_a_varint> bytes;
    bytes[0] = static_cast<char>(tensor.type);
    bytes[1] = static_cast<char>(tensor.vector_length);
    const char* end = write_varints(tensor.strides, write_varints(tensor.lengths, &bytes[2]));
    storage_.append(bytes.data(), end - bytes.data());
}

std::vector<Problem::Size> Problem::sizes() const {
    const Tensor tensor = operands().front().tensor;
    std::vector<Size> sizes;
    for (const int64_t length : tensor.lengths) sizes.push_back({length});
    return sizes;
}

std::string Problem::text() const {
    std::string storage;
    Key key(storage, Key::Form::text);
    describe(key);
    return storage;
}

bool Problem::needs_wide_index() const {
    // Half the range, so that tiles which overhang a tensor can still be indexed.
    constexpr int64_t limit = int64_t{1} << 30;
    return imitates_wide_index || std::ranges::any_of(operands(), [](const Operand& operand) {
               const Tensor& tensor = operand.tensor;
               return std::max(tensor.element_space(), tensor.element_count()) > limit;
           });
}

}  // namespace tandem
