/** @file
 * Dropout: each element becomes 0 with probability p, and is otherwise divided by 1 - p. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A probability, and the generator that masks are drawn from. */
MIOPEN_DECLARE_OBJECT(miopenDropoutDescriptor)

/** The API's one name for a generator. Tandem's is Philox 4x32-10, so a mask depends on the seed
 * and on each element's row-major index, and not on the device, the type or the layout. */
typedef enum {
    MIOPEN_RNG_PSEUDO_XORWOW = 0,
} miopenRNGType_t;

/** Makes a descriptor that drops nothing. */
MIOPEN_EXPORT miopenStatus_t miopenCreateDropoutDescriptor(miopenDropoutDescriptor_t* dropoutDesc);

/** Ends a descriptor. The states remain the caller's. */
MIOPEN_EXPORT miopenStatus_t miopenDestroyDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc);

/** Gives the size of the mask: a byte for each element in row-major order, 1 where it is kept. */
MIOPEN_EXPORT miopenStatus_t miopenDropoutGetReserveSpaceSize(miopenTensorDescriptor_t xDesc,
                                                              size_t* reserveSpaceSizeInBytes);

/** Gives the size of the device buffer that holds the generator's state. */
MIOPEN_EXPORT miopenStatus_t miopenDropoutGetStatesSize(miopenHandle_t handle,
                                                        size_t* stateSizeInBytes);

/** Sets every field, and seeds the generator in `states`, which may be null if nothing is drawn.
 * With `use_mask` the forward pass reads its mask from the reserve space. With `state_evo` each
 * forward pass draws a new mask; without, the same one. */
MIOPEN_EXPORT miopenStatus_t miopenSetDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                                        miopenHandle_t handle, float dropout,
                                                        void* states, size_t stateSizeInBytes,
                                                        unsigned long long seed, bool use_mask,
                                                        bool state_evo, miopenRNGType_t rng_mode);

/** Sets every field, and leaves the generator in `states` where it was. */
MIOPEN_EXPORT miopenStatus_t miopenRestoreDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                                            miopenHandle_t handle, float dropout,
                                                            void* states, size_t stateSizeInBytes,
                                                            unsigned long long seed, bool use_mask,
                                                            bool state_evo,
                                                            miopenRNGType_t rng_mode);

/** Reads back the fields whose pointers are not null. */
MIOPEN_EXPORT miopenStatus_t miopenGetDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                                        miopenHandle_t handle, float* dropout,
                                                        void** states, unsigned long long* seed,
                                                        bool* use_mask, bool* state_evo,
                                                        miopenRNGType_t* rng_mode);

/** Applies a mask to x, and stores it in the reserve space unless that is null. `noise_shape` is
 * null, or has the rank and element count of x. */
MIOPEN_EXPORT miopenStatus_t miopenDropoutForward(
    miopenHandle_t handle, miopenDropoutDescriptor_t dropoutDesc,
    miopenTensorDescriptor_t noise_shape, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t yDesc, void* y, void* reserveSpace, size_t reserveSpaceSizeInBytes);

/** Applies to dy the mask in the reserve space, or if that is null the latest mask drawn. */
MIOPEN_EXPORT miopenStatus_t miopenDropoutBackward(
    miopenHandle_t handle, miopenDropoutDescriptor_t dropoutDesc,
    miopenTensorDescriptor_t noise_shape, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t dxDesc, void* dx, void* reserveSpace, size_t reserveSpaceSizeInBytes);

#ifdef __cplusplus
}
#endif
