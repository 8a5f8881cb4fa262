// The HIP calls that the backend makes, bound at first use to the libraries that were found at run
// time. Within the namespace `tandem` these hide the declarations in HIP's headers, which still
// give the types. The signatures are the same from ROCm 5 to 7, apart from a `const`.
#pragma once

#include <algorithm>
#include <cstddef>

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include "backend_hip/amd/libraries.hpp"

namespace tandem {
namespace hip {

/// A symbol's name as a template's argument.
template <std::size_t size>
struct Symbol {
    consteval Symbol(const char (&text)[size]) { std::copy_n(text, size, name); }

    char name[size]{};
};

template <const Library& (*library)(), Symbol symbol, class Result, class... Parameters>
Result call_library(Parameters... arguments) {
    static const auto function =
        reinterpret_cast<Result (*)(Parameters...)>(library().require(symbol.name));
    return function(arguments...);
}

/// A failure also becomes the thread's last error, which from ROCm 7 on stays until it is read. The
/// caller's next check would take it for a failure of its own, so it is read here.
template <Symbol symbol, class... Parameters>
hipError_t call_runtime(Parameters... arguments) {
    const hipError_t error = call_library<runtime_library, symbol, hipError_t>(arguments...);
    if (error != hipSuccess) [[unlikely]] {
        static_cast<void>(call_library<runtime_library, "hipGetLastError", hipError_t>());
    }
    return error;
}

template <Symbol symbol, class... Parameters>
hiprtcResult call_hiprtc(Parameters... arguments) {
    return call_library<hiprtc_library, symbol, hiprtcResult>(arguments...);
}

}  // namespace hip

#define TANDEM_IMPORT(call, name, ...) \
    inline constexpr auto name = &hip::call<#name __VA_OPT__(, ) __VA_ARGS__>

TANDEM_IMPORT(call_runtime, hipDeviceSynchronize);
TANDEM_IMPORT(call_runtime, hipEventCreateWithFlags, hipEvent_t*, unsigned);
TANDEM_IMPORT(call_runtime, hipEventDestroy, hipEvent_t);
TANDEM_IMPORT(call_runtime, hipEventElapsedTime, float*, hipEvent_t, hipEvent_t);
TANDEM_IMPORT(call_runtime, hipEventRecord, hipEvent_t, hipStream_t);
TANDEM_IMPORT(call_runtime, hipEventSynchronize, hipEvent_t);
TANDEM_IMPORT(call_runtime, hipFree, void*);
TANDEM_IMPORT(call_runtime, hipGetDevice, int*);
TANDEM_IMPORT(call_runtime, hipGetDeviceCount, int*);
TANDEM_IMPORT(call_runtime, hipHostGetDevicePointer, void**, void*, unsigned);
TANDEM_IMPORT(call_runtime, hipHostRegister, void*, std::size_t, unsigned);
TANDEM_IMPORT(call_runtime, hipHostUnregister, void*);
TANDEM_IMPORT(call_runtime, hipMalloc, void**, std::size_t);
TANDEM_IMPORT(call_runtime, hipMemGetAddressRange, void**, std::size_t*, void*);
TANDEM_IMPORT(call_runtime, hipMemcpyAsync, void*, const void*, std::size_t, hipMemcpyKind,
              hipStream_t);
TANDEM_IMPORT(call_runtime, hipModuleGetFunction, hipFunction_t*, hipModule_t, const char*);
TANDEM_IMPORT(call_runtime, hipModuleLaunchKernel, hipFunction_t, unsigned, unsigned, unsigned,
              unsigned, unsigned, unsigned, unsigned, hipStream_t, void**, void**);
TANDEM_IMPORT(call_runtime, hipModuleLoadData, hipModule_t*, const void*);
TANDEM_IMPORT(call_runtime, hipModuleUnload, hipModule_t);
TANDEM_IMPORT(call_runtime, hipRuntimeGetVersion, int*);
TANDEM_IMPORT(call_runtime, hipSetDevice, int);
TANDEM_IMPORT(call_runtime, hipStreamCreateWithFlags, hipStream_t*, unsigned);
TANDEM_IMPORT(call_runtime, hipStreamCreateWithPriority, hipStream_t*, unsigned, int);
TANDEM_IMPORT(call_runtime, hipStreamDestroy, hipStream_t);
TANDEM_IMPORT(call_runtime, hipStreamGetCaptureInfo, hipStream_t, hipStreamCaptureStatus*,
              unsigned long long*);
TANDEM_IMPORT(call_runtime, hipStreamGetCaptureInfo_v2, hipStream_t, hipStreamCaptureStatus*,
              unsigned long long*, hipGraph_t*, const hipGraphNode_t**, std::size_t*);
TANDEM_IMPORT(call_runtime, hipStreamSynchronize, hipStream_t);
TANDEM_IMPORT(call_runtime, hipStreamUpdateCaptureDependencies, hipStream_t, hipGraphNode_t*,
              std::size_t, unsigned);
TANDEM_IMPORT(call_runtime, hipStreamWaitEvent, hipStream_t, hipEvent_t, unsigned);
TANDEM_IMPORT(call_runtime, hipThreadExchangeStreamCaptureMode, hipStreamCaptureMode*);

TANDEM_IMPORT(call_hiprtc, hiprtcCompileProgram, hiprtcProgram, int, const char* const*);
TANDEM_IMPORT(call_hiprtc, hiprtcCreateProgram, hiprtcProgram*, const char*, const char*, int,
              const char* const*, const char* const*);
TANDEM_IMPORT(call_hiprtc, hiprtcDestroyProgram, hiprtcProgram*);
TANDEM_IMPORT(call_hiprtc, hiprtcGetCode, hiprtcProgram, char*);
TANDEM_IMPORT(call_hiprtc, hiprtcGetCodeSize, hiprtcProgram, std::size_t*);
TANDEM_IMPORT(call_hiprtc, hiprtcGetProgramLog, hiprtcProgram, char*);
TANDEM_IMPORT(call_hiprtc, hiprtcGetProgramLogSize, hiprtcProgram, std::size_t*);

#undef TANDEM_IMPORT

inline constexpr auto hipGetErrorName =
    &hip::call_library<hip::runtime_library, "hipGetErrorName", const char*, hipError_t>;
inline constexpr auto hipGetStreamDeviceId =
    &hip::call_library<hip::runtime_library, "hipGetStreamDeviceId", int, hipStream_t>;
inline constexpr auto hiprtcGetErrorString =
    &hip::call_library<hip::hiprtc_library, "hiprtcGetErrorString", const char*, hiprtcResult>;

}  // namespace tandem
