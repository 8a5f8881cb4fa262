// Pooling and its descriptors.
#include <utility>

#include "core/api/handle.hpp"
#include "core/ops/common/variants.hpp"
#include "core/ops/pooling/problem.hpp"

using namespace tandem;
using namespace tandem::api;
using pooling::Descriptor;

template <>
struct api::Object<miopenPoolingDescriptor> : Holding<miopenPoolingDescriptor, Descriptor> {};

namespace {

const Descriptor& already_set(miopenPoolingDescriptor_t pointer) {
    const Descriptor& value = object(pointer, "poolDesc");
    require(value.rank() > 0, "poolDesc has not been set");
    return value;
}

const Descriptor& two_dimensional(miopenPoolingDescriptor_t pointer) {
    const Descriptor& value = already_set(pointer);
    require(value.rank() == 2, "poolDesc has {} spatial axes; use this function's Nd form",
            value.rank());
    return value;
}

void* indices_in(void* workspace, size_t bytes, const pooling::Problem& problem) {
    if (problem.index_bytes == 0) return nullptr;
    if (workspace == nullptr) {
        fail(miopenStatusUnknownError,
             "workSpace is null, but the indices of the maxima belong there");
    }
    require(std::cmp_less_equal(problem.y.element_count(), bytes / problem.index_bytes),
            "workSpaceSize is {}, too little for {} indices of {} bits", bytes,
            problem.y.element_count(), 8 * problem.index_bytes);
    return workspace;
}

}  // namespace

miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t* poolDesc) {
    return guard(__func__, [&] { create(poolDesc, "poolDesc"); });
}

miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t poolDesc) {
    return guard(__func__, [&] { destroy(poolDesc); });
}

miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t mode, int windowHeight,
                                            int windowWidth, int pad_h, int pad_w, int stride_h,
                                            int stride_w) {
    return guard(__func__, [&] {
        object(poolDesc, "poolDesc") = Descriptor::make(mode, {windowHeight, windowWidth},
                                                        {pad_h, pad_w}, {stride_h, stride_w});
    });
}

miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t* mode, int* windowHeight,
                                            int* windowWidth, int* pad_h, int* pad_w, int* stride_h,
                                            int* stride_w) {
    return guard(__func__, [&] {
        const Descriptor& value = two_dimensional(poolDesc);
        miopenPoolingMode_t& mode_result = result(mode, "mode");
        write_each({value.window[0], value.window[1], value.pads[0], value.pads[1],
                    value.strides[0], value.strides[1]},
                   {windowHeight, windowWidth, pad_h, pad_w, stride_h, stride_w});
        mode_result = value.mode;
    });
}

miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc,
                                            miopenPoolingMode_t mode, int nbDims,
                                            const int* windowDimA, const int* padA,
                                            const int* stridesA) {
    return guard(__func__, [&] {
        require(nbDims == 2 || nbDims == 3, "a pooling has 2 or 3 spatial axes, not {}", nbDims);
        object(poolDesc, "poolDesc") =
            Descriptor::make(mode, Extents::copy_of(not_null(windowDimA, "windowDimA"), nbDims),
                             Extents::copy_of(not_null(padA, "padA"), nbDims),
                             Extents::copy_of(not_null(stridesA, "stridesA"), nbDims));
    });
}

miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t poolDesc, int nbDimsRequested,
                                            miopenPoolingMode_t* mode, int* nbDims, int* windowDimA,
                                            int* padA, int* stridesA) {
    return guard(__func__, [&] {
        const Descriptor& value = already_set(poolDesc);
        require(nbDimsRequested >= 0, "nbDimsRequested is negative");
        const int count = std::min(nbDimsRequested, value.rank());
        set_if_wanted(mode, value.mode);
        set_if_wanted(nbDims, value.rank());
        write_ints(Extents::copy_of(value.window.begin(), count), windowDimA);
        write_ints(Extents::copy_of(value.pads.begin(), count), padA);
        write_ints(Extents::copy_of(value.strides.begin(), count), stridesA);
    });
}

miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                         miopenIndexType_t index_type) {
    return guard(__func__, [&] {
        object(poolDesc, "poolDesc").index_type =
            up_to(miopenIndexUint64, index_type, "index_type");
    });
}

miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t poolDesc,
                                         miopenIndexType_t* index_type) {
    return guard(__func__, [&] {
        result(index_type, "index_type") = object(poolDesc, "poolDesc").index_type;
    });
}

miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t poolDesc, miopenPoolingWorkspaceIndexMode_t workspace_index) {
    return guard(__func__, [&] {
        object(poolDesc, "poolDesc").index_mode =
            up_to(miopenPoolingWorkspaceIndexImage, workspace_index, "workspace_index");
    });
}

miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t poolDesc, miopenPoolingWorkspaceIndexMode_t* workspace_index) {
    return guard(__func__, [&] {
        result(workspace_index, "workspace_index") = object(poolDesc, "poolDesc").index_mode;
    });
}

miopenStatus_t miopenGetPoolingPaddingMode(miopenPoolingDescriptor_t poolDesc,
                                           miopenPaddingMode_t* paddingMode) {
    return guard(__func__, [&] {
        not_null(poolDesc, "poolDesc");
        result(paddingMode, "paddingMode") = miopenPaddingDefault;
    });
}

miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                miopenTensorDescriptor_t tensorDesc, int* n, int* c,
                                                int* h, int* w) {
    return guard(__func__, [&] {
        write_each(two_dimensional(poolDesc).output_lengths(tensor(tensorDesc, "tensorDesc")),
                   {n, c, h, w});
    });
}

miopenStatus_t miopenGetPoolingNdForwardOutputDim(miopenPoolingDescriptor_t poolDesc,
                                                  miopenTensorDescriptor_t tensorDesc, int dims,
                                                  int* tensorDimArr) {
    return guard(__func__, [&] {
        const Extents lengths =
            already_set(poolDesc).output_lengths(tensor(tensorDesc, "tensorDesc"));
        require(dims == lengths.size(), "dims is {}, but y has rank {}", dims, lengths.size());
        write_ints(lengths, not_null(tensorDimArr, "tensorDimArr"));
    });
}

miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t yDesc,
                                             size_t* workSpaceSize) {
    return guard(__func__, [&] {
        result(workSpaceSize, "workSpaceSize") = tensor(yDesc, "yDesc").element_count();
    });
}

miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t poolDesc,
                                               miopenTensorDescriptor_t yDesc,
                                               size_t* workSpaceSize) {
    return guard(__func__, [&] {
        size_t bytes = 0;
        const bool overflows = __builtin_mul_overflow(tensor(yDesc, "yDesc").element_count(),
                                                      already_set(poolDesc).index_bytes(), &bytes);
        require(!overflows, "the size of the indices does not fit in 64 bits");
        result(workSpaceSize, "workSpaceSize") = bytes;
    });
}

miopenStatus_t miopenPoolingForward(miopenHandle_t handle, miopenPoolingDescriptor_t poolDesc,
                                    const void* alpha, miopenTensorDescriptor_t xDesc,
                                    const void* x, const void* beta, miopenTensorDescriptor_t yDesc,
                                    void* y, bool do_backward, void* workSpace,
                                    size_t workSpaceSize) {
    return guard(__func__, [&] {
        require_plain_factors(alpha, beta, miopenStatusUnknownError);
        const auto problem = pooling::Problem::forward(
            already_set(poolDesc), tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"), do_backward);
        run(handle, problem,
            {.buffers = {buffer(xDesc, x, "x"), buffer(yDesc, y, "y"),
                         indices_in(workSpace, workSpaceSize, problem)}});
    });
}

miopenStatus_t miopenPoolingBackward(miopenHandle_t handle, miopenPoolingDescriptor_t poolDesc,
                                     const void* alpha, miopenTensorDescriptor_t yDesc,
                                     const void* /*y*/, miopenTensorDescriptor_t dyDesc,
                                     const void* dy, miopenTensorDescriptor_t xDesc,
                                     const void* /*x*/, const void* beta,
                                     miopenTensorDescriptor_t dxDesc, void* dx, void* workSpace) {
    return guard(__func__, [&] {
        require_plain_factors(alpha, beta, miopenStatusUnknownError);
        streaming::require_alike(tensor(dxDesc, "dxDesc"), "dx", tensor(xDesc, "xDesc"), "x");
        const auto problem =
            pooling::Problem::backward(already_set(poolDesc), tensor(yDesc, "yDesc"),
                                       tensor(dyDesc, "dyDesc"), tensor(dxDesc, "dxDesc"));
        run(handle, problem,
            {.buffers = {buffer(dxDesc, dx, "dx"), buffer(dyDesc, dy, "dy"),
                         indices_in(workSpace, SIZE_MAX, problem)}});
    });
}
