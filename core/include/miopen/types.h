/** @file
 * The types that every family of functions shares. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <miopen/export.h>

/** Declares an opaque object and its pointer type `name_t`. In C++ the struct is complete and
 * empty, because clients name and derive from it; C has no empty structs. */
#ifdef __cplusplus
#define MIOPEN_DECLARE_OBJECT(name) \
    extern "C++" {                  \
    struct name {};                 \
    }                               \
    typedef struct name* name##_t;
#else
#define MIOPEN_DECLARE_OBJECT(name) typedef struct name* name##_t;
#endif

/** A device, the stream that work is queued on, and the kernels prepared for them. Threads may
 * share a handle, and their calls then take turns. */
MIOPEN_DECLARE_OBJECT(miopenHandle)

/** The element type, lengths and strides of a tensor. It holds no data. */
MIOPEN_DECLARE_OBJECT(miopenTensorDescriptor)

/** The outcome of a call. Each failure also writes one line to stderr that names its cause. */
typedef enum {
    miopenStatusSuccess = 0,
    miopenStatusNotInitialized = 1,
    miopenStatusInvalidValue = 2,
    miopenStatusBadParm = 3, /**< An argument is null, or contradicts another. */
    miopenStatusAllocFailed = 4,
    miopenStatusInternalError = 5,
    miopenStatusNotImplemented = 6, /**< The request is valid, but no kernel serves it. */
    miopenStatusUnknownError = 7,   /**< Any other failure, the device runtime's included. */
    miopenStatusUnsupportedOp = 8,  /**< No kernel serves a fusion plan. */
    miopenStatusGpuOperationsSkipped = 9,
    miopenStatusVersionMismatch = 10,
} miopenStatus_t;

/** The type of a tensor's elements. */
typedef enum {
    miopenHalf = 0,
    miopenFloat = 1,
    miopenInt32 = 2,
    miopenInt8 = 3,
    miopenBFloat16 = 5,
    miopenDouble = 6,
    miopenFloat8_fnuz = 7,
    miopenBFloat8_fnuz = 8,
    miopenInt64 = 9,
    miopenFloat8 = miopenFloat8_fnuz,   /**< Its name up to MIOpen 3.4. */
    miopenBFloat8 = miopenBFloat8_fnuz, /**< Its name up to MIOpen 3.4. */
} miopenDataType_t;

/** The order of a tensor's axes in memory, outermost first. A trailing `c4` or `c8` keeps that
 * many neighbouring channels side by side. */
typedef enum {
    miopenTensorNCHW = 0,
    miopenTensorNHWC = 1,
    miopenTensorCHWN = 2,
    miopenTensorNCHWc4 = 3,
    miopenTensorNCHWc8 = 4,
    miopenTensorCHWNc4 = 5,
    miopenTensorCHWNc8 = 6,
    miopenTensorNCDHW = 7,
    miopenTensorNDHWC = 8,
} miopenTensorLayout_t;

/** How a window operation pads its input. The C API always uses the pads as given. */
typedef enum {
    miopenPaddingDefault = 0,
    miopenPaddingSame = 1,
    miopenPaddingValid = 2,
} miopenPaddingMode_t;
