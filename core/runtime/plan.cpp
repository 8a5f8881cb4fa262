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

}  // namespace tandem
