// A third platform for the HIP backend, for the tests alone: NVIDIA's GPUs, and Intel's matrix
// instructions, as the stand-in emulates them. It speaks to the stand-in through AMD's calls
// (backend_hip/amd/runtime.cpp).

#include <cstring>

#include "backend_hip/amd/runtime.hpp"
#include "backend_hip/check.hpp"
#include "tests/emulator/nvidia/ptx/tensor_map.hpp"

namespace tandem::hip {
namespace {

using Encoding = stand_in::ptx::TensorMap;

int element_bytes(const TensorMapArgument& recipe) {
    return recipe.type == miopenFloat ? 4 : 2;
}

/// The limits are those that NVIDIA documents for cuTensorMapEncodeTiled.
void require_of_map(bool holds, std::string_view what) {
    if (!holds) fail(miopenStatusInternalError, "a tensor map has {}", what);
}

Encoding::Axis encode_axis(const TensorMapArgument& recipe, int axis) {
    const int64_t stride = axis == 0 ? element_bytes(recipe) : recipe.byte_strides[axis - 1];
    const int64_t length = recipe.lengths[axis];
    const int64_t reach = recipe.box[axis];
    const int64_t step = recipe.steps[axis];
    require_of_map(length >= 1 && length <= UINT32_MAX, "a length out of range");
    require_of_map(reach >= 1 && reach <= 256, "a box out of range");
    require_of_map(step >= 1 && step <= (axis == 0 ? 1 : 8), "a step out of range");
    require_of_map(stride >= 0 && stride < int64_t{1} << 40U, "a stride out of range");
    require_of_map((axis == 0 ? stride * reach : stride) % TensorMapArgument::alignment == 0,
                   "lines that are not multiples of 16 bytes");
    return {.byte_stride = stride,
            .length = static_cast<std::uint32_t>(length),
            .count = static_cast<std::uint16_t>((reach + step - 1) / step),
            .step = static_cast<std::uint16_t>(step)};
}

}  // namespace

const char* const advice_without_device =
    "HIP_STAND_IN_DEVICES must list sm_80, sm_90, xe8 or xe16";

const int most_builds_at_once = INT_MAX;

DeviceFacts describe_device(int device) {
    DeviceFacts facts = reported_facts(device);
    facts.driver = "stand-in";
    if (facts.architecture.starts_with("xe")) {
        facts.matrix_unit = MatrixUnit::intel_dpas;
        facts.has_few_registers = true;
        return facts;
    }
    const bool is_hopper = facts.architecture == "sm_90";
    require(is_hopper || facts.architecture == "sm_80", "{}", advice_without_device);
    facts.local_bytes = 48 << 10;
    facts.ptx_architecture = is_hopper ? 90 : 80;
    facts.matrix_unit = MatrixUnit::nvidia_mma;
    facts.has_warpgroup_unit = facts.overlaps_launches = is_hopper;
    return facts;
}

std::vector<std::string> compiler_options(const DeviceFacts& device, bool /*uses_warpgroup_unit*/) {
    return {"--offload-arch=" + device.architecture};
}

unsigned grant_large_local_storage(hipFunction_t /*function*/, int bytes) {
    return bytes;
}

TensorMap encode_tensor_map(const TensorMapArgument& recipe, const void* buffer) {
    Encoding encoding{.start = static_cast<std::byte*>(const_cast<void*>(buffer)),
                      .swizzle_bytes = static_cast<unsigned>(recipe.swizzle_bytes),
                      .rounds_to_tf32 = recipe.type == miopenFloat};
    require_of_map(std::ssize(recipe.lengths) == Encoding::rank, "other than five axes");
    require_of_map(
        reinterpret_cast<std::uintptr_t>(encoding.start) % TensorMapArgument::alignment == 0,
        "a misaligned start");
    require_of_map(
        recipe.swizzle_bytes == 0 || recipe.swizzle_bytes == recipe.box[0] * element_bytes(recipe),
        "lines that are not as long as their swizzle");
    for (int axis = 0; axis < Encoding::rank; ++axis)
        encoding.axes[axis] = encode_axis(recipe, axis);

    TensorMap map;
    static_assert(sizeof(encoding) <= sizeof(map));
    std::memcpy(map.bytes.data(), &encoding, sizeof(encoding));
    return map;
}

}  // namespace tandem::hip
