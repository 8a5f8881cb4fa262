// The stand-in's own encoding of a tensor map. NVIDIA's is not published.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace stand_in::ptx {

struct TensorMap {
    static constexpr int rank = 5;

    struct Axis {
        std::int64_t byte_stride;
        std::uint32_t length;
        std::uint16_t count;  ///< Of the elements that a box takes.
        std::uint16_t step;
    };

    std::byte* start;
    std::array<Axis, rank> axes;  ///< The innermost first, whose elements are contiguous.
    unsigned swizzle_bytes;
    bool rounds_to_tf32;
};

}  // namespace stand_in::ptx
