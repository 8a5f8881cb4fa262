// What may differ between two calls that share a plan: the buffers, and a few scalars.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <type_traits>

namespace tandem {

/// A buffer's place in a call. Each operator names its own in an enumeration.
using Slot = int;

inline constexpr int slot_count = 16;

/// The slot of a plan's temporary memory, which the executor fills.
inline constexpr Slot temporary_slot = slot_count - 1;

struct Call {
    static constexpr int max_scalars = 8;

    std::array<const void*, slot_count> buffers{};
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
