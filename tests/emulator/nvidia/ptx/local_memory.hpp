// Local memory by its 32-bit addresses, as PTX reaches it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace stand_in::ptx {

unsigned local_address(const void* pointer);

/// Faults unless the bytes are the group's, and start at a multiple of `alignment`.
std::byte* local_bytes(std::uint32_t address, std::size_t bytes, std::size_t alignment);

/// Every format reads bytes of this as NaNs.
inline constexpr std::byte poison{0xff};

/// The unit that swizzles move.
inline constexpr unsigned piece_bytes = 16;
using Piece = std::array<std::byte, piece_bytes>;

Piece& local_piece(std::uint32_t address);

/// A piece's place in its line of 32, 64 or 128 bytes changes with each 128 bytes of address. A
/// line of 0 bytes is not swizzled.
inline std::uint32_t swizzled(std::uint32_t address, unsigned line_bytes) {
    return line_bytes == 0 ? address : address ^ address / 128 * piece_bytes % line_bytes;
}

/// A read by the copy engine or the tensor cores, which may happen at any time between its
/// instruction and the wait for it. A piece that differs between the two is read as NaNs.
class SlowRead {
public:
    void add(std::uint32_t address) {
        sources_.push_back(&local_piece(address));
        pieces_.push_back(*sources_.back());
    }

    [[nodiscard]] std::span<const Piece> finish();

private:
    std::vector<const Piece*> sources_;
    std::vector<Piece> pieces_;
};

}  // namespace stand_in::ptx
