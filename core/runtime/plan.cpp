#include "core/runtime/plan.hpp"

namespace tandem {

std::string ProgramSpec::text() const {
    std::string text(file);
    for (const auto& [macro, value] : definitions) text += fmt::format(" {}={}", macro, value);
    return text;
}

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

Plan::Kernels Plan::kernels() const {
    Kernels kernels;
    for (const Launch& launch : launches) {
        const auto is_launched = [&](const auto& kernel) {
            return kernel.second == launch.kernel && kernel.first == launch.program;
        };
        if (std::ranges::none_of(kernels, is_launched))
            kernels.emplace_back(launch.program, launch.kernel);
    }
    return kernels;
}

std::string Plan::kernel_names() const {
    std::string names;
    for (const auto& [program, kernel] : kernels()) {
        const std::string name = fmt::format("{} ({})", kernel, program.file);
        if (names.find(name) == std::string::npos) names += (names.empty() ? "" : ", ") + name;
    }
    return names;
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
