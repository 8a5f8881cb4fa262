// The layouts of hipDeviceProp_t. ROCm 6 rearranged that struct and gave the call that fills it a
// new symbol, and the headers that a build sees describe only one of the two.
#pragma once

#include <cstddef>

#include <hip/hip_runtime_api.h>

namespace tandem::hip {

/// The size of the struct, and the offsets of the fields that are read. It starts with the name.
struct PropertiesLayout {
    std::size_t bytes;
    std::size_t memory_bytes;
    std::size_t local_bytes;
    std::size_t wave_width;
    std::size_t max_group_size;
    std::size_t compute_units;
    std::size_t cache_bytes;
    std::size_t target;
};

inline constexpr PropertiesLayout rocm5_properties{792, 256, 264, 276, 280, 336, 340, 396};
inline constexpr PropertiesLayout rocm6_properties{1472, 288, 296, 308, 320, 388, 616, 1160};

static_assert(
    [](const PropertiesLayout& layout) {
        return sizeof(hipDeviceProp_t) <= layout.bytes &&
               offsetof(hipDeviceProp_t, totalGlobalMem) == layout.memory_bytes &&
               offsetof(hipDeviceProp_t, sharedMemPerBlock) == layout.local_bytes &&
               offsetof(hipDeviceProp_t, warpSize) == layout.wave_width &&
               offsetof(hipDeviceProp_t, maxThreadsPerBlock) == layout.max_group_size &&
               offsetof(hipDeviceProp_t, multiProcessorCount) == layout.compute_units &&
               offsetof(hipDeviceProp_t, l2CacheSize) == layout.cache_bytes &&
               offsetof(hipDeviceProp_t, gcnArchName) == layout.target;
    }(HIP_VERSION_MAJOR < 6 ? rocm5_properties : rocm6_properties),
    "HIP's headers lay out hipDeviceProp_t in another way");

}  // namespace tandem::hip
