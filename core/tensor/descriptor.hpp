// A tensor as the caller described it, which the getters must give back unchanged and which layout
// inference reads. Everything further in works on the canonical `Tensor`.
#pragma once

#include <optional>

#include "core/tensor/tensor.hpp"

namespace tandem {

using Layout = miopenTensorLayout_t;

class TensorDescriptor {
public:
    /// Not yet set: its rank is 0.
    TensorDescriptor() = default;

    /// Lengths and strides come in N, C, spatial order with the full channel count. Without strides
    /// the tensor is packed: in the layout if one is given, else row-major. Strides given with a
    /// layout must fit it loosely.
    TensorDescriptor(DataType type, const Extents& lengths, std::optional<Layout> layout = {},
                     const std::optional<Extents>& strides = {});

    [[nodiscard]] DataType type() const { return tensor_.type; }
    [[nodiscard]] int rank() const { return lengths_.size(); }
    [[nodiscard]] std::optional<Layout> label() const { return label_; }
    [[nodiscard]] int vector_length() const { return tensor_.vector_length; }
    [[nodiscard]] const Tensor& tensor() const { return tensor_; }

    /// As read back: vectorised layouts count blocks of channels, and CHWNc puts N last.
    [[nodiscard]] const Extents& lengths() const { return lengths_; }
    [[nodiscard]] const Extents& strides() const { return strides_; }

    /// The elements of a buffer that come before the tensor. They are no part of a problem.
    [[nodiscard]] int64_t offset() const { return offset_; }
    [[nodiscard]] int64_t byte_offset() const { return offset_ * size_of(type()); }
    void set_offset(std::uint64_t elements);

private:
    Extents lengths_;
    Extents strides_;
    std::optional<Layout> label_;
    Tensor tensor_;
    int64_t offset_ = 0;
};

}  // namespace tandem
