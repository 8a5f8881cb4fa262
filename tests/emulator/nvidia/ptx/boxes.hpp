// A box of a mapped tensor, which the copy engine moves to or from consecutive lines of local
// memory.
#pragma once

#include <span>

#include "tests/emulator/nvidia/ptx/local_memory.hpp"
#include "tests/emulator/nvidia/ptx/tensor_map.hpp"

namespace stand_in::ptx {

class Box {
public:
    using Corner = std::array<int, TensorMap::rank>;

    /// Faults where the copy engine would.
    Box(const TensorMap& map, const Corner& corner, std::uint32_t address);

    [[nodiscard]] int piece_count() const { return line_count() * line_bytes() / piece_bytes; }
    [[nodiscard]] std::uint32_t address_of(int piece) const {
        return swizzled(address_ + piece * piece_bytes, map_.swizzle_bytes);
    }

    /// What lies outside the tensor is read as zeros, and not written.
    [[nodiscard]] std::vector<Piece> read() const;
    void write(std::span<const Piece> pieces) const;

private:
    /// The part of a line that is inside the tensor.
    struct Run {
        std::span<std::byte> bytes;
        int64_t offset_in_box;
    };

    [[nodiscard]] int line_bytes() const;
    [[nodiscard]] int line_count() const;
    [[nodiscard]] Run run_of(int line) const;

    TensorMap map_;
    Corner corner_;
    std::uint32_t address_;
};

}  // namespace stand_in::ptx
