// Setting and reading convolution descriptors, and the output lengths that they imply.
#include "core/api/convolution.hpp"

using namespace tandem;
using namespace tandem::api;
using convolution::Descriptor;

// MIGraphX finds these two by linking, and declares them itself.
extern "C" {
MIOPEN_EXPORT miopenStatus_t
miopenHiddenSetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc, int findMode);
MIOPEN_EXPORT miopenStatus_t
miopenHiddenGetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc, int* findMode);
}

namespace {

Extents per_axis(const int* values, int rank, std::string_view name) {
    require(rank >= 1 && rank <= Descriptor::max_spatial_rank,
            "a convolution has 1 to {} spatial axes, not {}", Descriptor::max_spatial_rank, rank);
    return Extents::copy_of(not_null(values, name), rank);
}

Descriptor& two_dimensional(miopenConvolutionDescriptor_t pointer) {
    Descriptor& value = object(pointer, "convDesc");
    if (value.window.rank() != 2) {
        fail(miopenStatusUnknownError, "convDesc has {} spatial axes; use this function's Nd form",
             value.window.rank());
    }
    return value;
}

miopenConvolutionMode_t mode_of(const Descriptor& value) {
    return value.transposed ? miopenTranspose : miopenConvolution;
}

/// As a descriptor would read them back: vectorised weights give a count of blocks of channels.
Extents reported_output(const Descriptor& value, miopenTensorDescriptor_t x,
                        miopenTensorDescriptor_t w) {
    const Tensor& weights = tensor(w, "filterDesc");
    Extents lengths = convolution::output_lengths(value, tensor(x, "inputTensorDesc"), weights);
    lengths[1] = divide_up(lengths[1], weights.vector_length);
    return lengths;
}

struct Attribute {
    int Descriptor::* member;
    int least;
};

Attribute attribute(miopenConvolutionAttrib_t which) {
    switch (which) {
        case MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL: return {&Descriptor::fp16_alternative, -1};
        case MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC: return {&Descriptor::deterministic, 0};
        case MIOPEN_CONVOLUTION_ATTRIB_FP8_ROUNDING_MODE: return {&Descriptor::fp8_rounding, 0};
        case MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE: return {&Descriptor::math_type, 0};
    }
    fail(miopenStatusBadParm, "{} is not a convolution attribute", static_cast<int>(which));
}

void set_find_mode(miopenConvolutionDescriptor_t pointer, int mode) {
    constexpr int retired = 4;
    require(mode >= miopenConvolutionFindModeNormal &&
                mode <= miopenConvolutionFindModeTrustVerifyFull && mode != retired,
            "{} is not a find mode", mode);
    object(pointer, "convDesc").find_mode = static_cast<miopenConvolutionFindMode_t>(mode);
}

}  // namespace

miopenStatus_t miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t* convDesc) {
    return guard(__func__,
                 [&] { create(convDesc, "convDesc", Descriptor::make(miopenConvolution, {})); });
}

miopenStatus_t miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc) {
    return guard(__func__, [&] { destroy(convDesc); });
}

miopenStatus_t miopenInitConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                               miopenConvolutionMode_t c_mode, int pad_h, int pad_w,
                                               int stride_h, int stride_w, int dilation_h,
                                               int dilation_w) {
    return guard(__func__, [&] {
        object(convDesc, "convDesc") = Descriptor::make(
            c_mode, {{pad_h, pad_w}, {stride_h, stride_w}, {dilation_h, dilation_w}});
    });
}

miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                 int spatialDim, const int* padA,
                                                 const int* strideA, const int* dilationA,
                                                 miopenConvolutionMode_t c_mode) {
    return guard(__func__, [&] {
        const convolution::Window window{per_axis(padA, spatialDim, "padA"),
                                         per_axis(strideA, spatialDim, "strideA"),
                                         per_axis(dilationA, spatialDim, "dilationA")};
        object(convDesc, "convDesc") = Descriptor::make(c_mode, window);
    });
}

miopenStatus_t miopenGetConvolutionSpatialDim(miopenConvolutionDescriptor_t convDesc,
                                              int* spatialDim) {
    return guard(__func__, [&] {
        result(spatialDim, "spatialDim") = object(convDesc, "convDesc").window.rank();
    });
}

miopenStatus_t miopenGetConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                              miopenConvolutionMode_t* c_mode, int* pad_h,
                                              int* pad_w, int* stride_h, int* stride_w,
                                              int* dilation_h, int* dilation_w) {
    return guard(__func__, [&] {
        const Descriptor& value = two_dimensional(convDesc);
        miopenConvolutionMode_t& mode = result(c_mode, "c_mode");
        const auto& [pads, strides, dilations] = value.window;
        write_each({pads[0], pads[1], strides[0], strides[1], dilations[0], dilations[1]},
                   {pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w});
        mode = mode_of(value);
    });
}

miopenStatus_t miopenGetConvolutionNdDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                int requestedSpatialDim, int* spatialDim, int* padA,
                                                int* strideA, int* dilationA,
                                                miopenConvolutionMode_t* c_mode) {
    return guard(__func__, [&] {
        const Descriptor& value = object(convDesc, "convDesc");
        const convolution::Window& window = value.window;
        require(requestedSpatialDim >= 0 && requestedSpatialDim <= window.rank(),
                "{} spatial axes are asked for, but convDesc has {}", requestedSpatialDim,
                window.rank());
        write_ints(Extents::copy_of(window.pads.begin(), requestedSpatialDim), padA);
        write_ints(Extents::copy_of(window.strides.begin(), requestedSpatialDim), strideA);
        write_ints(Extents::copy_of(window.dilations.begin(), requestedSpatialDim), dilationA);
        set_if_wanted(spatialDim, window.rank());
        set_if_wanted(c_mode, mode_of(value));
    });
}

miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t convDesc,
                                              int groupCount) {
    return guard(__func__, [&] { object(convDesc, "convDesc").set_groups(groupCount); });
}

miopenStatus_t miopenGetConvolutionGroupCount(miopenConvolutionDescriptor_t convDesc,
                                              int* groupCount) {
    return guard(__func__,
                 [&] { result(groupCount, "groupCount") = object(convDesc, "convDesc").groups; });
}

miopenStatus_t miopenGetConvolutionPaddingMode(miopenConvolutionDescriptor_t convDesc,
                                               miopenPaddingMode_t* paddingMode) {
    return guard(__func__, [&] {
        not_null(convDesc, "convDesc");
        result(paddingMode, "paddingMode") = miopenPaddingDefault;
    });
}

miopenStatus_t miopenSetTransposeConvOutputPadding(miopenConvolutionDescriptor_t convDesc,
                                                   int adj_h, int adj_w) {
    return guard(__func__, [&] { two_dimensional(convDesc).set_output_pads({adj_h, adj_w}); });
}

miopenStatus_t miopenSetTransposeConvNdOutputPadding(miopenConvolutionDescriptor_t convDesc,
                                                     int spatialDim, const int* adjA) {
    return guard(__func__, [&] {
        object(convDesc, "convDesc").set_output_pads(per_axis(adjA, spatialDim, "adjA"));
    });
}

miopenStatus_t miopenGetConvolutionForwardOutputDim(miopenConvolutionDescriptor_t convDesc,
                                                    miopenTensorDescriptor_t inputTensorDesc,
                                                    miopenTensorDescriptor_t filterDesc, int* n,
                                                    int* c, int* h, int* w) {
    return guard(__func__, [&] {
        write_each(reported_output(two_dimensional(convDesc), inputTensorDesc, filterDesc),
                   {n, c, h, w});
    });
}

miopenStatus_t miopenGetConvolutionNdForwardOutputDim(miopenConvolutionDescriptor_t convDesc,
                                                      miopenTensorDescriptor_t inputTensorDesc,
                                                      miopenTensorDescriptor_t filterDesc,
                                                      int* nDim, int* outputTensorDimA) {
    return guard(__func__, [&] {
        const Extents lengths =
            reported_output(object(convDesc, "convDesc"), inputTensorDesc, filterDesc);
        int& rank = result(nDim, "nDim");
        write_ints(lengths, not_null(outputTensorDimA, "outputTensorDimA"));
        rank = lengths.size();
    });
}

miopenStatus_t miopenSetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                             miopenConvolutionAttrib_t attr, int value) {
    return guard(__func__, [&] {
        const auto [member, least] = attribute(attr);
        require(value >= least && value <= 1, "attribute {} takes {} to 1, not {}",
                static_cast<int>(attr), least, value);
        object(convDesc, "convDesc").*member = value;
    });
}

miopenStatus_t miopenGetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                             miopenConvolutionAttrib_t attr, int* value) {
    return guard(__func__, [&] {
        result(value, "value") = object(convDesc, "convDesc").*attribute(attr).member;
    });
}

miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                            miopenConvolutionFindMode_t findMode) {
    return guard(__func__, [&] { set_find_mode(convDesc, findMode); });
}

miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                            miopenConvolutionFindMode_t* findMode) {
    return guard(__func__,
                 [&] { result(findMode, "findMode") = object(convDesc, "convDesc").find_mode; });
}

miopenStatus_t miopenHiddenSetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                                  int findMode) {
    return guard(__func__, [&] { set_find_mode(convDesc, findMode); });
}

miopenStatus_t miopenHiddenGetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                                  int* findMode) {
    return guard(__func__,
                 [&] { result(findMode, "findMode") = object(convDesc, "convDesc").find_mode; });
}
