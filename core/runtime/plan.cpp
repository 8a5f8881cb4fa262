#include "core/runtime/plan.hpp"

namespace tandem {
namespace {

BufferArgument binding_of(Slot slot, const Plan::Bindings& bindings) {
    return slot < std::ssize(bindings) ? bindings[slot] : BufferArgument{empty_slot};
}

}  // namespace

std::string ProgramSpec::text() const {
    std::string text(file);
    for (const std::string_view part : parts) text += fmt::format(" {}", part);
    for (const auto& [macro, value] : definitions) text += fmt::format(" {}={}", macro, value);
    return text;
}

int64_t Plan::reserve(int64_t bytes) {
    constexpr int64_t alignment = 256;
    const int64_t offset = round_up(temporary_bytes, alignment);
    temporary_bytes = reserved_bytes = offset + round_up(bytes, alignment);
    return offset;
}

void Plan::append(Plan child, const Bindings& bindings, const Call* fixed) {
    temporary_bytes = std::max(temporary_bytes, reserved_bytes + child.temporary_bytes);
    for (Launch& launch : child.launches) {
        for_each_buffer(launch, [&](BufferArgument& buffer) {
            const BufferArgument bound = buffer.slot == temporary_slot
                                             ? BufferArgument{temporary_slot, 1, reserved_bytes}
                                             : binding_of(buffer.slot, bindings);
            buffer = (bound + buffer.offset).aligned(buffer.alignment);
        });
        for (Argument& argument : launch.arguments) {
            const auto* scalars = std::get_if<ScalarsArgument>(&argument);
            if (scalars == nullptr || fixed == nullptr) continue;
            ScalarsArgument::Storage storage{};
            const std::span<const std::byte> bytes = scalars->pack(*fixed, storage);
            argument = ConstantArgument{{bytes.begin(), bytes.end()}};
        }
        launches.push_back(std::move(launch));
    }
}

bool Plan::accepts(const Bindings& bindings) const {
    bool is_aligned = true;
    for (const Launch& launch : launches) {
        for_each_buffer(launch, [&](const BufferArgument& buffer) {
            is_aligned &= binding_of(buffer.slot, bindings).offset % buffer.alignment == 0;
        });
    }
    return is_aligned;
}

bool Plan::uses(Slot slot) const {
    bool is_used = false;
    for (const Launch& launch : launches)
        for_each_buffer(launch,
                        [&](const BufferArgument& buffer) { is_used |= buffer.slot == slot; });
    return is_used;
}

bool Plan::uses_gemm_library() const {
    return std::ranges::any_of(launches,
                               [](const Launch& launch) { return !launch.library_gemms.empty(); });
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
