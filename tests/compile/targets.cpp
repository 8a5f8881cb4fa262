#include "tests/compile/targets.hpp"

#include "core/runtime/amd_facts.hpp"

namespace tandem::test {
namespace {

constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = kib * kib;

DeviceFacts gpu(std::string architecture, int compute_units, int wave_width,
                std::int64_t cache_bytes) {
    DeviceFacts facts{.model = architecture,
                      .architecture = std::move(architecture),
                      .has_double = true,
                      .compute_units = compute_units,
                      .max_group_size = 1024,
                      .wave_width = wave_width,
                      .memory_bytes = 16 * kib * mib,
                      .cache_bytes = cache_bytes,
                      .local_bytes = 64 * kib,
                      .large_local_bytes = 64 * kib,
                      .buffers_are_addresses = true};
    add_amd_facts(facts, facts.architecture);
    return facts;
}

DeviceFacts nvidia_gpu(int capability, int compute_units, std::int64_t cache_bytes,
                       std::int64_t large_local_bytes) {
    DeviceFacts facts = gpu("sm_" + std::to_string(capability), compute_units, 32, cache_bytes);
    facts.matrix_unit = MatrixUnit::nvidia_mma;
    facts.local_bytes = 48 * kib;
    facts.large_local_bytes = large_local_bytes;
    facts.ptx_architecture = capability;
    facts.has_warpgroup_unit = capability == 90;
    facts.overlaps_launches = capability >= 90;
    return facts;
}

DeviceFacts gfx950() {
    DeviceFacts facts = gpu("gfx950", 256, 64, 4 * mib);
    facts.local_bytes = facts.large_local_bytes = 160 * kib;
    return facts;
}

enum class Precision { fp32, fp64 };

DeviceFacts opencl_gpu(std::string model, int compute_units, int max_group_size,
                       std::int64_t local_bytes, Precision precision) {
    return {.model = std::move(model),
            .has_double = precision == Precision::fp64,
            .compute_units = compute_units,
            .max_group_size = max_group_size,
            .has_few_registers = true,
            .memory_bytes = 4 * kib * mib,
            .local_bytes = local_bytes,
            .large_local_bytes = local_bytes,
            .has_gemm_library = true};
}

DeviceFacts plain_cpu() {
    DeviceFacts facts = opencl_gpu("plain_cpu", 4, 64, 32 * kib, Precision::fp64);
    facts.is_gpu = facts.has_few_registers = false;
    facts.vector_width = 4;
    return facts;
}

DeviceFacts amd_through_opencl(const std::string& architecture, int compute_units, int wave_width) {
    DeviceFacts facts =
        opencl_gpu("amd_" + architecture, compute_units, 256, 64 * kib, Precision::fp64);
    facts.wave_width = wave_width;
    facts.has_few_registers = false;
    add_amd_facts(facts, architecture);
    return facts;
}

DeviceFacts hopper_through_opencl() {
    DeviceFacts facts = nvidia_gpu(90, 132, 0, 226 * kib);
    facts.model = "nvidia_sm90";
    facts.buffers_are_addresses = false;
    return facts;
}

DeviceFacts intel_with_dpas(std::string model, int compute_units, int wave_width) {
    DeviceFacts facts =
        opencl_gpu(std::move(model), compute_units, 1024, 64 * kib, Precision::fp32);
    facts.wave_width = wave_width;
    facts.matrix_unit = MatrixUnit::intel_dpas;
    return facts;
}

}  // namespace

// On RDNA, HIP counts a pair of compute units as one.
std::vector<DeviceFacts> made_up_gpus() {
    return {
        gpu("gfx906", 60, 64, 4 * mib),            // MI50
        gpu("gfx90a", 104, 64, 8 * mib),           // MI210
        gpu("gfx942", 304, 64, 4 * mib),           // MI300X
        gfx950(),                                  // MI355X
        gpu("gfx1030", 40, 32, 4 * mib),           // RX 6900 XT
        gpu("gfx1100", 48, 32, 6 * mib),           // RX 7900 XTX
        gpu("gfx1201", 32, 32, 8 * mib),           // RX 9070 XT
        nvidia_gpu(80, 108, 40 * mib, 163 * kib),  // A100
        nvidia_gpu(90, 132, 50 * mib, 227 * kib),  // H100
    };
}

std::vector<DeviceFacts> made_up_opencl_devices() {
    using enum Precision;
    return {
        // The least that OpenCL 1.2 promises, and the same with groups that every solver takes.
        opencl_gpu("plain_least", 1, 1, 32 * kib, fp32),
        opencl_gpu("plain_gpu", 16, 256, 32 * kib, fp32),
        // Mobile GPUs may have less than that promise, beside small groups or large ones.
        opencl_gpu("plain_mobile", 4, 128, 16 * kib, fp32),
        opencl_gpu("plain_crowded", 4, 1024, 16 * kib, fp64),
        // Groups that some solvers take, though their further launches would like larger ones.
        opencl_gpu("plain_narrow", 16, 192, 32 * kib, fp64),
        plain_cpu(),
        amd_through_opencl("gfx942", 304, 64),               // MI300X
        amd_through_opencl("gfx1100", 48, 32),               // RX 7900 XTX
        hopper_through_opencl(),                             // H100
        opencl_gpu("intel_tgllp", 96, 512, 64 * kib, fp32),  // Iris Xe
        intel_with_dpas("intel_dg2", 512, 8),                // Arc A770
    };
}

}  // namespace tandem::test
