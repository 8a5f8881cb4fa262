// Setting and reading tensor descriptors.
#include <tandem/tandem.h>

#include "core/api/entry_point.hpp"
#include "core/tensor/layout.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

template <class Integer>
Extents read_lengths(const Integer* lengths, int rank) {
    if (lengths == nullptr) fail(miopenStatusInvalidValue, "the array of lengths is null");
    if (rank < 1) fail(miopenStatusInvalidValue, "a tensor cannot have {} axes", rank);
    return Extents::copy_of(lengths, rank);
}

template <class Integer>
void set_from_arrays(miopenTensorDescriptor_t target, DataType type, int rank,
                     const Integer* lengths, const Integer* strides) {
    TensorDescriptor& value = object(target, "tensorDesc");
    const Extents given_lengths = read_lengths(lengths, rank);
    std::optional<Extents> given_strides;
    if (strides != nullptr) given_strides = Extents::copy_of(strides, rank);
    value = TensorDescriptor(type, given_lengths, {}, given_strides);
}

}  // namespace

miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t* tensorDesc) {
    return guard(__func__, [&] { create(tensorDesc, "tensorDesc"); });
}

miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensorDesc) {
    return guard(__func__, [&] { destroy(tensorDesc); });
}

miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t dataType, int n, int c, int h, int w) {
    return guard(__func__, [&] {
        object(tensorDesc, "tensorDesc") = TensorDescriptor(dataType, {n, c, h, w});
    });
}

miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensorDesc,
                                             miopenDataType_t dataType, int n, int c, int h, int w,
                                             int nStride, int cStride, int hStride, int wStride) {
    return guard(__func__, [&] {
        const Extents strides{nStride, cStride, hStride, wStride};
        object(tensorDesc, "tensorDesc") = TensorDescriptor(dataType, {n, c, h, w}, {}, strides);
    });
}

miopenStatus_t miopenSetNdTensorDescriptorWithLayout(miopenTensorDescriptor_t tensorDesc,
                                                     miopenDataType_t dataType,
                                                     miopenTensorLayout_t tensorLayout,
                                                     const int* lens, int num_lens) {
    return guard(__func__, [&] {
        TensorDescriptor& value = object(tensorDesc, "tensorDesc");
        value = TensorDescriptor(dataType, read_lengths(lens, num_lens), tensorLayout);
    });
}

miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                         miopenDataType_t dataType, int nbDims, const int* dimsA,
                                         const int* stridesA) {
    return guard(__func__, [&] { set_from_arrays(tensorDesc, dataType, nbDims, dimsA, stridesA); });
}

miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t dataType, int nbDims,
                                           const size_t* dimsA, const size_t* stridesA) {
    return guard(__func__, [&] { set_from_arrays(tensorDesc, dataType, nbDims, dimsA, stridesA); });
}

miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t* dataType, int* n, int* c, int* h,
                                           int* w, int* nStride, int* cStride, int* hStride,
                                           int* wStride) {
    return guard(__func__, [&] {
        const TensorDescriptor& value = descriptor(tensorDesc, "tensorDesc");
        require(value.rank() == 4, "tensorDesc has {} axes, not 4", value.rank());
        DataType& type = result(dataType, "dataType");
        Extents numbers = value.lengths();
        for (const int64_t stride : value.strides()) numbers.push_back(stride);
        write_each(numbers, {n, c, h, w, nStride, cStride, hStride, wStride});
        type = value.type();
    });
}

miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensorDesc, int* size) {
    return guard(__func__, [&] { result(size, "size") = object(tensorDesc, "tensorDesc").rank(); });
}

miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensorDesc,
                                         miopenDataType_t* dataType, int* dimsA, int* stridesA) {
    return guard(__func__, [&] {
        const TensorDescriptor& value = object(tensorDesc, "tensorDesc");
        if (stridesA != nullptr) std::ranges::for_each(value.strides(), to_int);
        write_ints(value.lengths(), dimsA);
        write_ints(value.strides(), stridesA);
        set_if_wanted(dataType, value.type());
    });
}

miopenStatus_t miopenGetTensorDescriptorV2(miopenTensorDescriptor_t tensorDesc,
                                           miopenDataType_t* dataType, size_t* dimsA,
                                           size_t* stridesA) {
    return guard(__func__, [&] {
        const TensorDescriptor& value = object(tensorDesc, "tensorDesc");
        if (dimsA != nullptr) std::ranges::copy(value.lengths(), dimsA);
        if (stridesA != nullptr) std::ranges::copy(value.strides(), stridesA);
        set_if_wanted(dataType, value.type());
    });
}

miopenStatus_t miopenGetTensorLayout(miopenTensorDescriptor_t tensorDesc,
                                     miopenTensorLayout_t* layout) {
    return guard(__func__, [&] {
        const TensorDescriptor& value = descriptor(tensorDesc, "tensorDesc");
        Layout& reported = result(layout, "layout");
        const std::optional<Layout> found = reported_layout(value);
        if (!found)
            fail(miopenStatusInternalError, "the strides {} fit no layout", value.strides());
        reported = *found;
    });
}

miopenStatus_t miopenGetTensorElementSpace(miopenTensorDescriptor_t tensorDesc,
                                           size_t* elementSpace) {
    return guard(__func__, [&] {
        result(elementSpace, "elementSpace") = tensor(tensorDesc, "tensorDesc").element_space();
    });
}

miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensorDesc, size_t* numBytes) {
    return guard(__func__, [&] {
        const TensorDescriptor& value = descriptor(tensorDesc, "tensorDesc");
        result(numBytes, "numBytes") = value.byte_offset() + value.tensor().bytes();
    });
}

miopenStatus_t miopenIsTensorPacked(miopenTensorDescriptor_t tensorDesc, bool* isPacked) {
    return guard(__func__, [&] {
        result(isPacked, "isPacked") = tensor(tensorDesc, "tensorDesc").is_packed();
    });
}

miopenStatus_t miopenGetTensorVectorLength(miopenTensorDescriptor_t tensorDesc,
                                           size_t* vectorLength) {
    return guard(__func__, [&] {
        result(vectorLength, "vectorLength") = tensor(tensorDesc, "tensorDesc").vector_length;
    });
}

miopenStatus_t tandemSetTensorOffset(miopenTensorDescriptor_t tensorDesc, size_t elements) {
    return guard(__func__, [&] {
        // Setting the descriptor afterwards would drop the offset.
        descriptor(tensorDesc, "tensorDesc");
        object(tensorDesc, "tensorDesc").set_offset(elements);
    });
}

miopenStatus_t tandemGetTensorOffset(miopenTensorDescriptor_t tensorDesc, size_t* elements) {
    return guard(__func__,
                 [&] { result(elements, "elements") = object(tensorDesc, "tensorDesc").offset(); });
}
