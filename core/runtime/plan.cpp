#include "core/runtime/plan.hpp"

namespace tandem {

int64_t Plan::reserve(int64_t bytes) {
    constexpr int64_t alignment = 256;
    const int64_t offset = temporary_bytes;
    temporary_bytes += round_up(bytes, alignment);
    return offset;
}

bool Plan::uses_gemm_library() const {
    return std::ranges::any_of(
        launches, [](const Launch& launch) { return launch.then_multiply.has_value(); });
}

std::size_t Plan::workspace_bytes() const {
    return temporary_bytes > max_scratch_bytes ? static_cast<std::size_t>(temporary_bytes) : 0;
}

Plan::Footprint Plan::footprint() const {
    // A backend keeps a record for each parameter, and a copy of each constant.
    constexpr std::size_t bytes_of_a_kernel = 512;
    constexpr std::size_t bytes_of_a_parameter = 64;
    constexpr std::size_t bytes_of_a_tensor_map = 4096;

    Footprint total{.plan_bytes = launches.capacity() * sizeof(Launch)};
    for (const Launch& launch : launches) {
        total.plan_bytes += launch.arguments.capacity() * sizeof(Argument) +
                            launch.program.definitions.capacity() * sizeof(ProgramSpec::Definition);
        total.kernel_bytes += bytes_of_a_kernel + launch.arguments.size() * bytes_of_a_parameter;
        for (const Argument& argument : launch.arguments) {
            if (const auto* value = std::get_if<ConstantArgument>(&argument)) {
                total.plan_bytes += value->bytes.size();
                total.kernel_bytes += value->bytes.size();
            } else if (std::holds_alternative<TensorMapArgument>(argument)) {
                total.kernel_bytes += bytes_of_a_tensor_map;
            }
        }
    }
    return total;
}

}  // namespace tandem
