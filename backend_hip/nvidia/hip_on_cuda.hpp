// The HIP names that the backend and its tests use, mapped onto the CUDA driver and NVRTC. HIP has
// headers of its own for this, but no packaged release of them compiles against CUDA 13.
#pragma once

#include <cuda.h>
#include <nvrtc.h>

#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): the names are HIP's.

using hipError_t = CUresult;
using hipEvent_t = CUevent;
using hipFunction_t = CUfunction;
using hipGraph_t = CUgraph;
using hipGraphExec_t = CUgraphExec;
using hipGraphNode_t = CUgraphNode;
using hipModule_t = CUmodule;
using hipStream_t = CUstream;
using hipStreamCaptureMode = CUstreamCaptureMode;
using hipStreamCaptureStatus = CUstreamCaptureStatus;
using hiprtcProgram = nvrtcProgram;
using hiprtcResult = nvrtcResult;

inline constexpr auto hipSuccess = CUDA_SUCCESS;
inline constexpr auto hipErrorInvalidConfiguration = CUDA_ERROR_INVALID_VALUE;
inline constexpr auto hipErrorInvalidValue = CUDA_ERROR_INVALID_VALUE;
inline constexpr auto hipErrorLaunchOutOfResources = CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
inline constexpr auto hipErrorOutOfMemory = CUDA_ERROR_OUT_OF_MEMORY;
inline constexpr auto hipEventDefault = CU_EVENT_DEFAULT;
inline constexpr auto hipEventDisableTiming = CU_EVENT_DISABLE_TIMING;
inline constexpr unsigned hipHostRegisterMapped = CU_MEMHOSTREGISTER_DEVICEMAP;
inline constexpr unsigned hipHostRegisterPortable = CU_MEMHOSTREGISTER_PORTABLE;
inline constexpr auto hipStreamDefault = CU_STREAM_DEFAULT;
inline constexpr auto hipStreamNonBlocking = CU_STREAM_NON_BLOCKING;
inline constexpr auto hipStreamCaptureModeGlobal = CU_STREAM_CAPTURE_MODE_GLOBAL;
inline constexpr auto hipStreamCaptureModeRelaxed = CU_STREAM_CAPTURE_MODE_RELAXED;
inline constexpr auto hipStreamCaptureStatusNone = CU_STREAM_CAPTURE_STATUS_NONE;
#define hipStreamPerThread CU_STREAM_PER_THREAD
inline constexpr auto HIPRTC_SUCCESS = NVRTC_SUCCESS;

inline constexpr auto hipDeviceSynchronize = cuCtxSynchronize;
inline constexpr auto hipEventCreateWithFlags = cuEventCreate;
inline constexpr auto hipEventDestroy = cuEventDestroy;
inline constexpr auto hipEventElapsedTime = cuEventElapsedTime;
inline constexpr auto hipEventRecord = cuEventRecord;
inline constexpr auto hipEventSynchronize = cuEventSynchronize;
inline constexpr auto hipGraphDestroy = cuGraphDestroy;
inline constexpr auto hipGraphExecDestroy = cuGraphExecDestroy;
inline constexpr auto hipGraphInstantiateWithFlags = cuGraphInstantiateWithFlags;
inline constexpr auto hipGraphLaunch = cuGraphLaunch;
inline constexpr auto hipHostRegister = cuMemHostRegister;
inline constexpr auto hipHostUnregister = cuMemHostUnregister;
inline constexpr auto hipModuleGetFunction = cuModuleGetFunction;
inline constexpr auto hipModuleLoadData = cuModuleLoadData;
inline constexpr auto hipModuleUnload = cuModuleUnload;
inline constexpr auto hipStreamBeginCapture = cuStreamBeginCapture;
inline constexpr auto hipStreamCreateWithFlags = cuStreamCreate;
inline constexpr auto hipStreamDestroy = cuStreamDestroy;
inline constexpr auto hipStreamEndCapture = cuStreamEndCapture;
inline constexpr auto hipStreamSynchronize = cuStreamSynchronize;
inline constexpr auto hipStreamWaitEvent = cuStreamWaitEvent;
inline constexpr auto hipThreadExchangeStreamCaptureMode = cuThreadExchangeStreamCaptureMode;

inline constexpr auto hiprtcCompileProgram = nvrtcCompileProgram;
inline constexpr auto hiprtcCreateProgram = nvrtcCreateProgram;
inline constexpr auto hiprtcDestroyProgram = nvrtcDestroyProgram;
inline constexpr auto hiprtcGetErrorString = nvrtcGetErrorString;
inline constexpr auto hiprtcGetProgramLog = nvrtcGetProgramLog;
inline constexpr auto hiprtcGetProgramLogSize = nvrtcGetProgramLogSize;
// Machine code and not PTX, which the driver would compile again, and cannot if NVRTC is newer.
inline constexpr auto hiprtcGetCode = nvrtcGetCUBIN;
inline constexpr auto hiprtcGetCodeSize = nvrtcGetCUBINSize;

inline const char* hipGetErrorName(hipError_t error) {
    const char* name = nullptr;
    return cuGetErrorName(error, &name) == CUDA_SUCCESS ? name : "an unknown error";
}

inline hipError_t hipGetDeviceCount(int* count) {
    const CUresult result = cuInit(0);
    return result == CUDA_SUCCESS ? cuDeviceGetCount(count) : result;
}

inline hipError_t hipMalloc(void** buffer, std::size_t bytes) {
    CUdeviceptr address = 0;
    const CUresult result = cuMemAlloc(&address, bytes);
    *buffer =
        reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): as CUDA's API.
    return result;
}

inline hipError_t hipFree(void* buffer) {
    return cuMemFree(reinterpret_cast<CUdeviceptr>(buffer));
}

inline hipError_t hipHostGetDevicePointer(void** buffer, void* host, unsigned flags) {
    return cuMemHostGetDevicePointer(reinterpret_cast<CUdeviceptr*>(buffer), host, flags);
}

inline hipError_t hipMemGetAddressRange(void** start, std::size_t* bytes, void* address) {
    return cuMemGetAddressRange(reinterpret_cast<CUdeviceptr*>(start), bytes,
                                reinterpret_cast<CUdeviceptr>(address));
}

/// The driver tells the direction from the addresses.
enum hipMemcpyKind { hipMemcpyHostToDevice, hipMemcpyDeviceToDevice, hipMemcpyDefault };

inline hipError_t hipMemcpyAsync(void* destination, const void* source, std::size_t bytes,
                                 hipMemcpyKind /*kind*/, hipStream_t stream) {
    return cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(destination),
                         reinterpret_cast<CUdeviceptr>(source), bytes, stream);
}

inline hipError_t hipStreamGetCaptureInfo(hipStream_t stream, hipStreamCaptureStatus* status,
                                          unsigned long long* id) {
    cuuint64_t capture = 0;
#if CUDA_VERSION >= 13000
    const CUresult result =
        cuStreamGetCaptureInfo(stream, status, &capture, nullptr, nullptr, nullptr, nullptr);
#else
    const CUresult result =
        cuStreamGetCaptureInfo(stream, status, &capture, nullptr, nullptr, nullptr);
#endif
    *id = capture;
    return result;
}

// NOLINTEND(readability-identifier-naming)
