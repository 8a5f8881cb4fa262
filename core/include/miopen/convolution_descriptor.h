/** @file
 * The geometry and options of a convolution. It is a cross-correlation: output position o and tap t
 * read input position o * stride - pad + t * dilation, and the outside is zero. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Pads, strides, dilations, groups and options. */
MIOPEN_DECLARE_OBJECT(miopenConvolutionDescriptor)

/** Which way a convolution maps C channels of x to K of y, in G groups. */
typedef enum {
    miopenConvolution = 0, /**< Weights have the lengths K, C / G, filter. */
    miopenTranspose = 1,   /**< The data gradient of the above; weights are C, K / G, filter. */
    miopenGroupConv = 2,   /**< An old name for miopenConvolution. */
    miopenDepthwise = 3,   /**< An old name for miopenConvolution. */
} miopenConvolutionMode_t;

/** The options of miopenSetConvolutionAttribute. */
typedef enum {
    /** -1 (default), 0 or 1. It changes nothing: fp16 subnormals are exact on every device. */
    MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL = 0,
    MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1, /**< 1 asks for the same bits on every run. */
#ifdef MIOPEN_BETA_API
    MIOPEN_CONVOLUTION_ATTRIB_FP8_ROUNDING_MODE = 2, /**< A miopenF8RoundingMode_t. */
#endif
    MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE = 3, /**< A miopenMathType_t. */
} miopenConvolutionAttrib_t;

#ifdef MIOPEN_BETA_API
/** How 8-bit floats are rounded. A new descriptor is stochastic. */
typedef enum {
#ifdef MIOPEN_BETA_API
    miopenF8RoundingModeStandard = 0,
#endif
#ifdef MIOPEN_BETA_API
    miopenF8RoundingModeStochastic = 1,
#endif
} miopenF8RoundingMode_t;
#endif

/** The precision in which float data may be multiplied. */
typedef enum {
    miopenMathDefault = 0,  /**< TF32 is allowed. */
    miopenMathPedantic = 1, /**< Full precision, which is what a new descriptor asks for. */
} miopenMathType_t;

/** How much a Find call measures. */
typedef enum {
    miopenConvolutionFindModeNormal = 1, /**< Times every candidate. */
    miopenConvolutionFindModeFast = 2,   /**< Takes a stored result, or else guesses. */
    miopenConvolutionFindModeHybrid =
        3, /**< Takes a stored result, or else times every candidate. */
    miopenConvolutionFindModeDynamicHybrid = 5,
    miopenConvolutionFindModeTrustVerify = 6,
    miopenConvolutionFindModeTrustVerifyFull = 7,
    miopenConvolutionFindModeDefault = 5,
} miopenConvolutionFindMode_t;

/** Makes a descriptor of two spatial axes, with no padding, unit steps and one group. */
MIOPEN_EXPORT miopenStatus_t
miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t* convDesc);

/** Ends a descriptor. */
MIOPEN_EXPORT miopenStatus_t
miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc);

/** Sets a geometry of two spatial axes, and resets groups, output padding, attributes and find
 * mode. */
MIOPEN_EXPORT miopenStatus_t miopenInitConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                             miopenConvolutionMode_t c_mode,
                                                             int pad_h, int pad_w, int stride_h,
                                                             int stride_w, int dilation_h,
                                                             int dilation_w);

/** The same for `spatialDim` axes, outermost first. */
MIOPEN_EXPORT miopenStatus_t miopenInitConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t convDesc, int spatialDim, const int* padA, const int* strideA,
    const int* dilationA, miopenConvolutionMode_t c_mode);

/** Counts the spatial axes. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionSpatialDim(miopenConvolutionDescriptor_t convDesc,
                                                            int* spatialDim);

/** Reads back a geometry of two spatial axes, and fails on any other. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionDescriptor(miopenConvolutionDescriptor_t convDesc,
                                                            miopenConvolutionMode_t* c_mode,
                                                            int* pad_h, int* pad_w, int* stride_h,
                                                            int* stride_w, int* dilation_h,
                                                            int* dilation_w);

/** Reads back the first `requestedSpatialDim` axes of the geometry, and how many it has. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionNdDescriptor(
    miopenConvolutionDescriptor_t convDesc, int requestedSpatialDim, int* spatialDim, int* padA,
    int* strideA, int* dilationA, miopenConvolutionMode_t* c_mode);

/** Splits the channels of x and y into equal ranges that are convolved apart. */
MIOPEN_EXPORT miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t convDesc,
                                                            int groupCount);

/** Reads back the number of groups. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionGroupCount(miopenConvolutionDescriptor_t convDesc,
                                                            int* groupCount);

/** Gives miopenPaddingDefault, since the pads are always explicit. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionPaddingMode(miopenConvolutionDescriptor_t convDesc,
                                                             miopenPaddingMode_t* paddingMode);

/** Lengthens the output of a transposed convolution, by less than the stride on each axis. */
MIOPEN_EXPORT miopenStatus_t
miopenSetTransposeConvOutputPadding(miopenConvolutionDescriptor_t convDesc, int adj_h, int adj_w);

/** The same for any number of spatial axes. */
MIOPEN_EXPORT miopenStatus_t miopenSetTransposeConvNdOutputPadding(
    miopenConvolutionDescriptor_t convDesc, int spatialDim, const int* adjA);

/** Gives the lengths of y for a convolution of two spatial axes. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionForwardOutputDim(
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t inputTensorDesc,
    miopenTensorDescriptor_t filterDesc, int* n, int* c, int* h, int* w);

/** Gives the rank and lengths of y. The array needs room for the rank of x. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionNdForwardOutputDim(
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t inputTensorDesc,
    miopenTensorDescriptor_t filterDesc, int* nDim, int* outputTensorDimA);

/** Sets an option. A value that it does not list is refused. */
MIOPEN_EXPORT miopenStatus_t miopenSetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                                           miopenConvolutionAttrib_t attr,
                                                           int value);

/** Reads back an option. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionAttribute(miopenConvolutionDescriptor_t convDesc,
                                                           miopenConvolutionAttrib_t attr,
                                                           int* value);

/** Replaces the find mode, which starts as the variable MIOPEN_FIND_MODE says. */
MIOPEN_EXPORT miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                                          miopenConvolutionFindMode_t findMode);

/** Reads back the find mode. */
MIOPEN_EXPORT miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t convDesc,
                                                          miopenConvolutionFindMode_t* findMode);

#ifdef __cplusplus
}
#endif
