#include "core/tensor/descriptor.hpp"

#include "core/tensor/layout.hpp"

namespace tandem {
namespace {

/// Leaves room to count a tensor's bytes, at 8 an element, in 63 bits.
constexpr int64_t max_elements = int64_t{1} << 59;

void require_addressable(const Extents& lengths, const Extents& strides) {
    double count = 1;
    double space = 1;
    for (int axis = 0; axis < lengths.size(); ++axis) {
        count *= static_cast<double>(lengths[axis]);
        space += static_cast<double>(lengths[axis] - 1) * static_cast<double>(strides[axis]);
    }
    require(std::max(count, space) < static_cast<double>(max_elements),
            "a tensor of lengths {} is too large to address in 64 bits", lengths);
}

std::optional<Layout> row_major_label(int rank) {
    if (rank == 4) return miopenTensorNCHW;
    if (rank == 5) return miopenTensorNCDHW;
    return std::nullopt;
}

Extents packed_strides(const Extents& lengths, std::optional<Layout> layout) {
    Extents strides = lengths;
    int64_t stride = layout ? vector_length_of(*layout) : 1;
    for (int place = lengths.size() - 1; place >= 0; --place) {
        const int axis = layout ? axis_of(letters_of(*layout)[place], lengths.size()) : place;
        strides[axis] = stride;
        stride *= lengths[axis];
    }
    return strides;
}

}  // namespace

TensorDescriptor::TensorDescriptor(DataType type, const Extents& lengths,
                                   std::optional<Layout> layout,
                                   const std::optional<Extents>& strides)
    : lengths_(lengths), label_(layout || strides ? layout : row_major_label(lengths.size())) {
    size_of(type);
    require(lengths.all_at_least(1), "the lengths {} must all be at least 1", lengths);
    require(!strides || strides->all_at_least(1), "the strides {} must all be at least 1",
            strides.value_or(Extents{}));
    require_addressable(lengths, strides.value_or(Extents::filled(rank(), 1)));

    const int vector_length = label_ ? vector_length_of(*label_) : 1;
    if (label_) {
        require(rank_of(*label_) == rank(), "the layout {} does not suit {} axes",
                letters_of(*label_), rank());
        require(lengths[1] % vector_length == 0, "{} channels do not divide into vectors of {}",
                lengths[1], vector_length);
        lengths_[1] /= vector_length;
    }
    strides_ = strides ? *strides : packed_strides(lengths_, label_);

    tensor_ = {
        .type = type, .lengths = lengths, .strides = strides_, .vector_length = vector_length};
    for (int axis = 0; axis < rank(); ++axis) {
        if (lengths_[axis] == 1) tensor_.strides[axis] = 0;
    }

    if (layout && strides) {
        require(fits(*this, letters_of(*layout)), "the strides {} do not fit {}", *strides,
                letters_of(*layout));
    }
    if (layout == miopenTensorCHWNc4 || layout == miopenTensorCHWNc8) {
        std::rotate(lengths_.begin(), lengths_.begin() + 1, lengths_.end());
        std::rotate(strides_.begin(), strides_.begin() + 1, strides_.end());
    }
}

void TensorDescriptor::set_offset(std::uint64_t elements) {
    require(elements <= max_elements / 8, "the offset {} is beyond any buffer", elements);
    offset_ = static_cast<int64_t>(elements);
}

}  // namespace tandem
