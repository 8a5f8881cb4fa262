// HIP on the CUDA driver. A device is reached through its primary context, which the CUDA runtime
// and the frameworks on it use too, so their streams and pointers work here.

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "backend_hip/check.hpp"

namespace tandem::hip {
namespace {

int attribute(CUdevice_attribute name, int device) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, name, device), "describe a device");
    return value;
}

std::string model_of(int device) {
    std::array<char, 256> name{};
    check(cuDeviceGetName(name.data(), name.size(), device), "name a device");
    return name.data();
}

int64_t memory_of(int device) {
    std::size_t bytes = 0;
    check(cuDeviceTotalMem(&bytes, device), "tell a device's memory");
    return static_cast<int64_t>(bytes);
}

struct Versions {
    int driver = 0;  ///< As major * 1000 + minor * 10.
    int compiler_major = 0;
    int compiler_minor = 0;
};

Versions installed_versions() {
    Versions versions;
    check(cuDriverGetVersion(&versions.driver), "tell its version");
    nvrtcVersion(&versions.compiler_major, &versions.compiler_minor);
    return versions;
}

/// In ascending order; none if NVRTC does not say.
std::vector<int> compiler_capabilities() {
    int count = 0;
    if (nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS) return {};
    std::vector<int> capabilities(count);
    if (nvrtcGetSupportedArchs(capabilities.data()) != NVRTC_SUCCESS) return {};
    return capabilities;
}

std::string compiler_obstacle(int capability, const Versions& versions) {
    const auto [driver, major, minor] = versions;
    const std::vector<int> known = compiler_capabilities();
    if (!known.empty() && !std::ranges::binary_search(known, capability)) {
        return fmt::format(
            "NVRTC {}.{} cannot compile for sm_{}; build Tandem with {} CUDA toolkit, or use this "
            "GPU through OpenCL",
            major, minor, capability, capability < known.front() ? "an earlier" : "a later");
    }
    // A driver loads the machine code of any toolkit up to the last of its own major version.
    if (driver / 1000 < major) {
        return fmt::format(
            "the driver is for CUDA {}.{}, and cannot load what NVRTC {}.{} compiles; update the "
            "driver, or build Tandem with an earlier CUDA toolkit",
            driver / 1000, driver / 10 % 100, major, minor);
    }
    return {};
}

CUtensorMapDataType element_type(DataType type) {
    switch (type) {
        case miopenHalf: return CU_TENSOR_MAP_DATA_TYPE_FLOAT16;
        case miopenBFloat16: return CU_TENSOR_MAP_DATA_TYPE_BFLOAT16;
        default: return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
    }
}

CUtensorMapSwizzle swizzle(int bytes) {
    switch (bytes) {
        case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
        case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
        case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
        default: return CU_TENSOR_MAP_SWIZZLE_NONE;
    }
}

template <class Number>
auto axes_as(const Extents& extents) {
    constexpr int most_axes = 5;
    std::array<Number, most_axes> numbers{};
    if (std::ssize(extents) > most_axes) {
        fail(miopenStatusInternalError, "a tensor map has more than {} axes", most_axes);
    }
    std::ranges::copy(extents, numbers.begin());
    return numbers;
}

}  // namespace

const char* const advice_without_device = "it needs an NVIDIA GPU that `nvidia-smi` lists";

const int most_builds_at_once = INT_MAX;

// Kept for the life of the process, as the CUDA runtime keeps it: releasing the last reference
// would free every buffer on the device.
Context context_of(int device) {
    struct Contexts {
        std::mutex mutex;
        std::map<int, CUcontext> by_device;
    };
    static Contexts& contexts = *new Contexts;

    const std::scoped_lock lock(contexts.mutex);
    CUcontext& context = contexts.by_device[device];
    if (context == nullptr) check(cuDevicePrimaryCtxRetain(&context, device), "open a device");
    return context;
}

// A failure here shows in the call that the scope surrounds.
ContextScope::ContextScope(Context context) noexcept : entered_(context) {
    cuCtxGetCurrent(&previous_);
    if (previous_ != entered_) cuCtxPushCurrent(entered_);
}

ContextScope::~ContextScope() {
    if (previous_ != entered_) cuCtxPopCurrent(&entered_);
}

DeviceFacts describe_device(int device) {
    const int capability = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) * 10 +
                           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    const Versions versions = installed_versions();
    return {
        .model = model_of(device),
        .architecture = fmt::format("sm_{}", capability),
        .driver = fmt::format("CUDA {}, NVRTC {}.{}", versions.driver, versions.compiler_major,
                              versions.compiler_minor),
        .obstacle = compiler_obstacle(capability, versions),
        .has_double = true,
        .compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device),
        .max_group_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device),
        .wave_width = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE, device),
        .memory_bytes = memory_of(device),
        .cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, device),
        .local_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, device),
        .large_local_bytes =
            attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device),
        .ptx_architecture = capability,
        .matrix_unit = capability >= 80 ? MatrixUnit::nvidia_mma : MatrixUnit::none,
        .has_warpgroup_unit = capability == 90,
        .overlaps_launches = capability >= 90,
        .buffers_are_addresses = true,
    };
}

int device_of(hipStream_t stream) {
    CUcontext context = nullptr;
    check(stream == nullptr ? cuCtxGetCurrent(&context) : cuStreamGetCtx(stream, &context),
          "find a stream's context");
    // As in the CUDA runtime, a thread that has chosen no device has the first.
    if (context == nullptr) return 0;

    const ContextScope scope(context);
    CUdevice device = 0;
    check(cuCtxGetDevice(&device), "find a stream's device");
    require(context == context_of(device), "the stream is not of its device's primary context");
    return device;
}

// CUDA's events stand by themselves, inside a capture and outside.
hipStream_t create_relay(Context /*context*/) {
    return nullptr;
}

void list_captured_nodes(hipStream_t /*stream*/, CapturedNodes& /*nodes*/) {}

void follow_captured_nodes(hipStream_t /*stream*/, CapturedNodes& /*nodes*/) {
    fail(miopenStatusInternalError, "a capture's nodes were listed on an NVIDIA GPU");
}

std::optional<backend::MiopenVersion> bundled_miopen() {
    return std::nullopt;
}

std::vector<std::string> compiler_options(const DeviceFacts& device, bool uses_warpgroup_unit) {
    const char* const suffix = uses_warpgroup_unit ? "a" : "";
    return {"--gpu-architecture=" + device.architecture + suffix, "-std=c++17"};
}

unsigned grant_large_local_storage(hipFunction_t function, int bytes) {
    if (bytes > 0) {
        check(cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes),
              "give a kernel its local memory");
    }
    return bytes;
}

hipError_t launch(const Launchable& kernel, void** arguments, hipStream_t stream) {
    CUlaunchAttribute early{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    const auto groups = [&](int axis) { return static_cast<unsigned>(kernel.grid.groups[axis]); };
    const CUlaunchConfig config{.gridDimX = groups(0),
                                .gridDimY = groups(1),
                                .gridDimZ = groups(2),
                                .blockDimX = static_cast<unsigned>(kernel.grid.group_size),
                                .blockDimY = 1,
                                .blockDimZ = 1,
                                .sharedMemBytes = kernel.dynamic_local_bytes,
                                .hStream = stream,
                                .attrs = &early,
                                .numAttrs = kernel.is_dependent_launch ? 1U : 0U};
    return cuLaunchKernelEx(&config, kernel.function, arguments, nullptr);
}

TensorMap encode_tensor_map(const TensorMapArgument& recipe, const void* buffer) {
    CUtensorMap map{};
    check(cuTensorMapEncodeTiled(
              &map, element_type(recipe.type), recipe.lengths.size(), const_cast<void*>(buffer),
              axes_as<cuuint64_t>(recipe.lengths).data(),
              axes_as<cuuint64_t>(recipe.byte_strides).data(),
              axes_as<cuuint32_t>(recipe.box).data(), axes_as<cuuint32_t>(recipe.steps).data(),
              CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(recipe.swizzle_bytes),
              CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "encode a tensor map");
    return std::bit_cast<TensorMap>(map);
}

}  // namespace tandem::hip
