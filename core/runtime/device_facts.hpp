// All that a solver may know of a device. Facts are capabilities, queried from the driver and never
// guessed from a name, and none says which API is underneath. They are plain data, so a test can
// make up a GPU that is not there.
#pragma once

#include <cstdint>
#include <string>

namespace tandem {

/// The matrix instructions that one wave can issue.
enum class MatrixUnit {
    none,
    nvidia_mma,  ///< `mma.sync`, from Ampere on.
    amd_mfma,    ///< CDNA.
    amd_wmma,    ///< RDNA 3 and 4.
    intel_dpas,
};

struct DeviceFacts {
    std::string model;
    std::string architecture;  ///< What the compiler targets, such as "gfx90a"; empty if unknown.
    std::string driver;        ///< Changes whenever the compiler may have.
    std::string obstacle;      ///< Why nothing can be built for it, and the cure; usually empty.
    bool is_gpu = true;
    /// A CPU whose driver gives kernels a GPU's separate address spaces and little private memory.
    bool emulates_gpu = false;
    bool has_double = false;
    int compute_units = 1;
    int dies = 1;  ///< Each has its own cache, and they are dealt the groups in turn.
    int max_group_size = 1;
    int wave_width = 0;              ///< Threads that run in step; 0 if unknown.
    bool has_few_registers = false;  ///< A GPU whose threads may have fewer than 128 each.
    int vector_width = 1;            ///< Floats in one of a CPU's vector registers.
    std::int64_t memory_bytes = 0;
    std::int64_t cache_bytes = 0;        ///< Of the last level; 0 if unknown.
    std::int64_t local_bytes = 0;        ///< What a group may declare as LOCAL_STORAGE.
    std::int64_t large_local_bytes = 0;  ///< What it may declare as LARGE_LOCAL_STORAGE.
    /// Of the threads on which a CPU runs a group, if that is too little for some kernels; else 0.
    std::int64_t scarce_stack_bytes = 0;

    int ptx_architecture = 0;  ///< Such as 90, where kernels may hold inline PTX; else 0.
    MatrixUnit matrix_unit = MatrixUnit::none;
    int matrix_generation = 0;        ///< Of CDNA or RDNA.
    bool has_warpgroup_unit = false;  ///< Hopper's `wgmma` and tensor maps are known to build.
    bool overlaps_launches = false;   ///< It honours Launch::is_dependent_launch.
    bool has_gemm_library = false;    ///< A launch may start with a LibraryGemm.

    /// Whether a buffer is a pointer, which may then point into the middle of an allocation.
    /// Otherwise it is an object, which only the backend can locate.
    bool buffers_are_addresses = false;
    bool shares_host_memory = false;
    std::int64_t largest_buffer_bytes = INT64_MAX;
};

}  // namespace tandem
