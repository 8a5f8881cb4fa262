#include "core/solver/problem.hpp"

namespace tandem {

void Key::operation(std::string_view name) {
    storage_ += name;
    storage_ += ':';
}

void Key::field(std::string_view name, int64_t value) {
    if (form_ == Form::text) {
        storage_ += fmt::format(" {}={}", name, value);
    } else {
        append_bytes({&value, 1});
    }
}

void Key::field(std::string_view name, const Extents& values) {
    if (form_ == Form::text) {
        storage_ += fmt::format(" {}={}", name, values);
    } else {
        storage_ += static_cast<char>(values.size());
        append_bytes({values.begin(), values.end()});
    }
}

void Key::field(std::string_view name, const Tensor& tensor) {
    if (form_ == Form::text) {
        storage_ +=
            fmt::format(" {}={}:{}/{}", name, name_of(tensor.type), tensor.lengths, tensor.strides);
        if (tensor.vector_length > 1) storage_ += fmt::format("/c{}", tensor.vector_length);
    } else {
        storage_ += static_cast<char>(tensor.type);
        storage_ += static_cast<char>(tensor.vector_length);
        field(name, tensor.lengths);
        field(name, tensor.strides);
    }
}

void Key::append_bytes(std::span<const int64_t> values) {
    storage_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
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
    return std::ranges::any_of(operands(), [](const Operand& operand) {
        return std::max(operand.tensor.element_space(), operand.tensor.element_count()) > limit;
    });
}

}  // namespace tandem
