/** @file
 * What a portable program needs besides MIOpen's functions: finding a device, and moving data to
 * and from it. Every `miopen` function works on the handles made here, whatever their backend,
 * and this header needs neither OpenCL's headers nor HIP's. */
#pragma once

#include <miopen/api.h>
#include <tandem/attention.h>
#include <tandem/fusions.h>
#include <tandem/tensor_functions.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A runtime through which devices are reached. */
typedef enum {
    tandemBackendOpenCL = 0, /**< Buffers are `cl_mem` values, queues `cl_command_queue`. */
    tandemBackendHIP = 1,    /**< Buffers are device pointers, queues `hipStream_t`. */
} tandemBackend_t;

/** A device. The library owns these records and may append fields to them. */
typedef struct {
    const char* name;  /**< What tandemCreate takes, such as "opencl:0". */
    const char* model; /**< What the driver calls it. */
    tandemBackend_t backend;
    bool isGpu;
    int computeUnits;
    size_t memoryBytes;
    /** Why no kernel can be built for it and what to install, or null. Such a device is never the
     * default. */
    const char* obstacle;
    const char* driver;    /**< Its name and version. */
    bool sharesHostMemory; /**< Whether kernels use wrapped host memory in place, at full speed. */
} tandemDevice_t;

/** Tandem's own version, such as "0.1.0". miopenGetVersion gives that of MIOpen's API. */
MIOPEN_EXPORT const char* tandemGetVersion(void);

/** The cause of this thread's latest failure, or "". Valid until its next failure. */
MIOPEN_EXPORT const char* tandemGetLastError(void);

/** Says whether the cause of each failure is also logged, as it is at first. A program that reports
 * the causes itself turns this off. */
MIOPEN_EXPORT void tandemLogFailures(bool logs);

/** Counts the devices of all backends. Finding none is not a failure. */
MIOPEN_EXPORT miopenStatus_t tandemGetDeviceCount(int* count);

/** Describes device `index` of that count. The record lasts as long as the process. */
MIOPEN_EXPORT miopenStatus_t tandemGetDevice(int index, const tandemDevice_t** device);

/** Says why a backend offers no device and what to install, or gives null if it offers some. */
MIOPEN_EXPORT miopenStatus_t tandemGetBackendAbsence(tandemBackend_t backend, const char** reason);

/** Makes a handle with a queue of its own; miopenDestroy ends it.
 * @param device "opencl:0", "hip:1", "opencl:cpu", "opencl:gpu", or a backend alone. Null means
 * the variable TANDEM_DEVICE if it is set, else the first GPU, else a CPU. */
MIOPEN_EXPORT miopenStatus_t tandemCreate(miopenHandle_t* handle, const char* device);

/** Makes a handle that works on the caller's `cl_command_queue` or `hipStream_t`. */
MIOPEN_EXPORT miopenStatus_t tandemCreateWithQueue(miopenHandle_t* handle, tandemBackend_t backend,
                                                   void* queue);

/** Describes a handle's device. The record lasts until the handle ends or changes its device. */
MIOPEN_EXPORT miopenStatus_t tandemGetHandleDevice(miopenHandle_t handle,
                                                   const tandemDevice_t** device);

/** Gives the id of the solver that did the handle's latest operation, or 0 before the first.
 * miopenGetSolverName names it. */
MIOPEN_EXPORT miopenStatus_t tandemGetLastSolver(miopenHandle_t handle, uint64_t* solverId);

/** What the library keeps on disk for the user. */
typedef enum {
    tandemCacheKernels = 0, /**< Compiled kernels. */
    tandemCacheRecords = 1, /**< What Find and searches measured. */
} tandemCache_t;

/** Says where a cache is and how much it holds. Null outputs are skipped.
 * @param folder "" if there is none. Valid until this thread calls this function again. */
MIOPEN_EXPORT miopenStatus_t tandemGetCacheUsage(tandemCache_t cache, const char** folder,
                                                 size_t* entries, size_t* bytes);

/** Deletes a cache's entries, and no other file. Existing handles keep what they have read. */
MIOPEN_EXPORT miopenStatus_t tandemClearCache(tandemCache_t cache);

/** Allocates an uninitialised buffer on the handle's device. No bytes give a null buffer. */
MIOPEN_EXPORT miopenStatus_t tandemAllocate(miopenHandle_t handle, size_t bytes, void** buffer);

/** Makes a buffer of writable host memory, which no other such buffer may overlap. A device that
 * shares the host's memory uses it in place. From a call that takes the buffer until tandemWait or
 * tandemFree returns, the host must neither read nor write that memory. At other times it may. */
MIOPEN_EXPORT miopenStatus_t tandemWrapHostMemory(miopenHandle_t handle, void* host, size_t bytes,
                                                  void** buffer);

/** Frees a buffer from tandemAllocate or tandemWrapHostMemory once the work queued on it is done.
 * Null is ignored. Wrapped memory holds that work's results when this returns. */
MIOPEN_EXPORT miopenStatus_t tandemFree(miopenHandle_t handle, void* buffer);

/** Copies host memory to byte `offset` of a buffer, after the queued work, and waits. */
MIOPEN_EXPORT miopenStatus_t tandemWrite(miopenHandle_t handle, void* buffer, size_t offset,
                                         const void* source, size_t bytes);

/** Copies from byte `offset` of a buffer to host memory, after the queued work, and waits. */
MIOPEN_EXPORT miopenStatus_t tandemRead(miopenHandle_t handle, const void* buffer, size_t offset,
                                        void* destination, size_t bytes);

/** Queues a copy of the first `bytes` of one buffer to another. Ranges that overlap in part are
 * refused. */
MIOPEN_EXPORT miopenStatus_t tandemCopy(miopenHandle_t handle, void* destination,
                                        const void* source, size_t bytes);

/** Makes the handle borrow each call's temporary memory from a pool that its queue orders, such as
 * a framework's allocator. `release` is called as soon as the call's work is queued. The handle
 * then needs no scratch arena, and a convolution that is given no workspace borrows one too.
 * @param allocate Gives a buffer that is aligned to 16 bytes, or null. With two null functions the
 * handle goes back to memory of its own. */
MIOPEN_EXPORT miopenStatus_t tandemSetMemoryPool(miopenHandle_t handle,
                                                 miopenAllocatorFunction allocate,
                                                 miopenDeallocatorFunction release, void* context);

/** Waits for all the work queued on the handle. */
MIOPEN_EXPORT miopenStatus_t tandemWait(miopenHandle_t handle);

/** c = activation(alpha * a b + beta * c + bias + residual).
 *
 * The last two axes of a, b and c are M x K, K x N and M x N, and any axes before them are
 * the batch. Any strides will do, so a transpose is a descriptor with two strides exchanged. As in
 * NumPy, the batches of a and b broadcast to that of c, and the bias and the residual to c itself.
 *
 * | a and b | Sums in | c |
 * |---|---|---|
 * | fp32, fp16 or bf16 | fp32 | fp32, fp16 or bf16 |
 * | fp64 | fp64 | fp64 |
 * | int8, with K below 2^17 | int32 | int32, int8, fp32, fp16 or bf16; integers are rounded, and
 * saturate |
 *
 * The call needs no workspace. With a beta of 0 it never reads c. The residual may be c itself.
 * @param alpha,beta Host floats, or doubles for fp64.
 * @param biasDesc,residualDesc,activDesc Null leaves that step out. The two tensors are fp32, fp16,
 * bf16, int32 or of c's type.
 * @param allowTF32 Lets fp32 operands be rounded to TF32, where the device multiplies that faster.
 */
MIOPEN_EXPORT miopenStatus_t tandemMatmul(miopenHandle_t handle, const void* alpha,
                                          miopenTensorDescriptor_t aDesc, const void* a,
                                          miopenTensorDescriptor_t bDesc, const void* b,
                                          const void* beta, miopenTensorDescriptor_t biasDesc,
                                          const void* bias, miopenTensorDescriptor_t residualDesc,
                                          const void* residual,
                                          miopenActivationDescriptor_t activDesc, bool allowTF32,
                                          miopenTensorDescriptor_t cDesc, void* c);

/** Copies a convolution's w or a matmul's b into a new read-only buffer, which stands for them in
 * any call. Since it cannot change, the handle keeps each form into which a kernel rearranges it,
 * and later calls skip that work. Use it with the same lengths and strides, and an offset of 0.
 * The call waits for the copy, after which the original may be freed. */
MIOPEN_EXPORT miopenStatus_t tandemPackWeights(miopenHandle_t handle,
                                               miopenTensorDescriptor_t wDesc, const void* w,
                                               const void** packed);

/** Frees what tandemPackWeights made, once the work queued on it is done. Null is ignored. */
MIOPEN_EXPORT miopenStatus_t tandemFreePackedWeights(miopenHandle_t handle, const void* packed);

/** Makes a tensor start so many elements into its buffer, in every call that takes the descriptor.
 * An OpenCL buffer allows no pointer arithmetic. Setting the descriptor again resets this to 0. */
MIOPEN_EXPORT miopenStatus_t tandemSetTensorOffset(miopenTensorDescriptor_t tensorDesc,
                                                   size_t elements);

/** Reads back a descriptor's offset. */
MIOPEN_EXPORT miopenStatus_t tandemGetTensorOffset(miopenTensorDescriptor_t tensorDesc,
                                                   size_t* elements);

/** @name Tensor operations on part of a buffer
 * These forms of MIOpen's functions add an offset in elements to that of each descriptor.
 * @{ */

/** miopenSetTensor at an offset. */
MIOPEN_EXPORT miopenStatus_t tandemSetTensorAt(miopenHandle_t handle,
                                               miopenTensorDescriptor_t yDesc, void* y,
                                               const void* alpha, size_t yOffset);

/** miopenScaleTensor at an offset. */
MIOPEN_EXPORT miopenStatus_t tandemScaleTensorAt(miopenHandle_t handle,
                                                 miopenTensorDescriptor_t yDesc, void* y,
                                                 const void* alpha, size_t yOffset);

/** miopenOpTensor at offsets. */
MIOPEN_EXPORT miopenStatus_t tandemOpTensorAt(miopenHandle_t handle, miopenTensorOp_t tensorOp,
                                              const void* alpha1, miopenTensorDescriptor_t aDesc,
                                              const void* A, const void* alpha2,
                                              miopenTensorDescriptor_t bDesc, const void* B,
                                              const void* beta, miopenTensorDescriptor_t cDesc,
                                              void* C, size_t aOffset, size_t bOffset,
                                              size_t cOffset);

/** miopenTransformTensor at offsets. */
MIOPEN_EXPORT miopenStatus_t tandemTransformTensorAt(miopenHandle_t handle, const void* alpha,
                                                     miopenTensorDescriptor_t xDesc, const void* x,
                                                     const void* beta,
                                                     miopenTensorDescriptor_t yDesc, void* y,
                                                     size_t xOffset, size_t yOffset);

/** @} */

/** Ends a softmax descriptor, for which MIOpen's API has no call. */
MIOPEN_EXPORT miopenStatus_t tandemDestroySoftmaxDescriptor(miopenSoftmaxDescriptor_t softmaxDesc);

#ifdef __cplusplus
}
#endif
