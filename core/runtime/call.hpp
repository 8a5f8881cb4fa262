// What may differ between two calls that share a plan: the buffers, and a few scalars.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace tandem {

/// A buffer's place in a call. Each operator names its own in an enumeration.
using Slot = int;

inline constexpr int slot_count = 32;

/// The executor fills these two, with a plan's temporary memory and with its packed weights.
inline constexpr Slot temporary_slot = slot_count - 1;
inline constexpr Slot packed_slot = slot_count - 2;
/// The only buffer that set-up launches read (Launch::is_set_up).
inline constexpr Slot weights_slot = 1;
/// Never filled: a nested plan's unused buffers are bound to it.
inline constexpr Slot empty_slot = slot_count - 3;

/// Where a tensor starts. OpenCL's buffers allow no pointer arithmetic, so the offset stays apart.
struct Buffer {
    // NOLINTNEXTLINE(google-explicit-constructor)
    Buffer(const void* of_memory = nullptr, std::int64_t at = 0) : memory(of_memory), offset(at) {}

    /// A null buffer stays null.
    [[nodiscard]] Buffer operator+(std::int64_t bytes) const {
        return memory != nullptr ? Buffer(memory, offset + bytes) : Buffer();
    }
    bool operator==(const Buffer&) const = default;

    const void* memory;   ///< A `cl_mem` or a device pointer.
    std::int64_t offset;  ///< In bytes.
};

struct Call {
    static constexpr int max_scalars = 8;

    std::array<Buffer, slot_count> buffers{};
    std::array<double, max_scalars> scalars{};
    void* workspace = nullptr;
    std::size_t workspace_bytes = 0;

    /// Takes the scalars from a struct of doubles, so that host and kernel can share its fields.
    template <class Scalars>
    void set_scalars(const Scalars& values) {
        static_assert(std::is_trivially_copyable_v<Scalars> && sizeof(Scalars) <= sizeof(scalars));
        std::memcpy(scalars.data(), &values, sizeof(values));
    }
};

}  // namespace tandem
