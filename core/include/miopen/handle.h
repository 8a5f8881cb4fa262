/** @file
 * Handles, which bind calls to a device and a stream. Calls queue their work and return; the caller
 * waits on the stream. A device buffer is passed as `void*`: on OpenCL it is a `cl_mem` value cast
 * to a pointer, and on HIP a device address. A call gives miopenStatusBadParm if a buffer is known
 * to be too small, or if what it writes overlaps another tensor, unless it works in place. */
#pragma once

#include <miopen/types.h>
#ifndef TANDEM_UNTYPED_QUEUE
#include <miopen/config.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** `cl_command_queue` or `hipStream_t`, spelled so that no vendor header is needed. Code that
 * serves both backends may define TANDEM_UNTYPED_QUEUE, and then compiles the same for either. */
#ifdef TANDEM_UNTYPED_QUEUE
typedef void* miopenAcceleratorQueue_t;
#elif MIOPEN_BACKEND_OPENCL
typedef struct _cl_command_queue* miopenAcceleratorQueue_t;
#else
typedef struct ihipStream_t* miopenAcceleratorQueue_t;
#endif

/** Gives a device buffer of `sizeBytes`, aligned to 16 bytes, or null if it cannot. */
typedef void* (*miopenAllocatorFunction)(void* context, size_t sizeBytes);

/** Frees a buffer that the matching allocator gave. */
typedef void (*miopenDeallocatorFunction)(void* context, void* memory);

/** Spells a status as its enumerator, or gives "Unknown error status". */
MIOPEN_EXPORT const char* miopenGetErrorString(miopenStatus_t error);

/** Gives the version of MIOpen that came with the ROCm runtime that the program has loaded, or else
 * the one in miopen/version.h. TANDEM_MIOPEN_VERSION overrides both. Null outputs are skipped. */
MIOPEN_EXPORT miopenStatus_t miopenGetVersion(size_t* major, size_t* minor, size_t* patch);

/** Makes a handle on the backend that miopen/config.h names. On HIP it works on the null stream,
 * and on OpenCL on a queue of its own. */
MIOPEN_EXPORT miopenStatus_t miopenCreate(miopenHandle_t* handle);

/** Makes a handle that works on the caller's stream, and on that stream's device. An OpenCL queue
 * is retained. */
MIOPEN_EXPORT miopenStatus_t miopenCreateWithStream(miopenHandle_t* handle,
                                                    miopenAcceleratorQueue_t stream);

/** Ends a handle and frees what it owns. */
MIOPEN_EXPORT miopenStatus_t miopenDestroy(miopenHandle_t handle);

/** Queues the handle's later work on another stream. An OpenCL queue is retained, and may not be
 * null. */
MIOPEN_EXPORT miopenStatus_t miopenSetStream(miopenHandle_t handle,
                                             miopenAcceleratorQueue_t streamID);

/** Gives the handle's stream, without retaining it. */
MIOPEN_EXPORT miopenStatus_t miopenGetStream(miopenHandle_t handle,
                                             miopenAcceleratorQueue_t* streamID);

/** Sets where the handle gets its own device memory. A null function means the default one, and a
 * context without an allocator is an error. On OpenCL a null context stands for the `cl_context`.
 */
MIOPEN_EXPORT miopenStatus_t miopenSetAllocator(miopenHandle_t handle,
                                                miopenAllocatorFunction allocator,
                                                miopenDeallocatorFunction deallocator,
                                                void* allocatorContext);

/** Turns the timing of calls on or off. A timed call waits for its kernels. */
MIOPEN_EXPORT miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable);

/** Gives the milliseconds that the kernels of the latest call took, while profiling is on. */
MIOPEN_EXPORT miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float* time);

#ifdef __cplusplus
}
#endif
