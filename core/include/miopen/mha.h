/** @file
 * The descriptor of multi-head attention, which runs as a Find 2.0 problem (miopen/find.h).
 * tandem/attention.h has plain calls for the same kernels. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The scale of an attention's scores. */
MIOPEN_DECLARE_OBJECT(miopenMhaDescriptor)

/** Which keys a query sees. A run's argument `miopenTensorMhaMask` points to one on the host. */
typedef enum {
    miopenMhaMaskNone = 0,
    miopenMhaMaskCausal = 1, /**< Query i sees the keys 0 to i. */
} miopenMhaMask_t;

/** Makes a descriptor with a scale of 1. tandemDestroyMhaDescriptor ends it. */
MIOPEN_EXPORT miopenStatus_t miopenCreateMhaDescriptor(miopenMhaDescriptor_t* mhaDesc);

/** Sets the factor of q k^T, which must be finite. */
MIOPEN_EXPORT miopenStatus_t miopenSetMhaDescriptor(miopenMhaDescriptor_t mhaDesc, float scale);

/** Reads back the scale. */
MIOPEN_EXPORT miopenStatus_t miopenGetMhaDescriptor(miopenMhaDescriptor_t mhaDesc, float* scale);

#ifdef __cplusplus
}
#endif
