#include "tests/emulator/nvidia/ptx/boxes.hpp"

#include <algorithm>

#include "tests/emulator/hip/allocations.hpp"
#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/hip/numbers.hpp"

namespace stand_in::ptx {
namespace {

void round_to_tf32(Piece& piece) {
    auto words = std::bit_cast<std::array<std::uint32_t, 4>>(piece);
    for (std::uint32_t& word : words) word = round_off(word, beyond_tf32);
    piece = std::bit_cast<Piece>(words);
}

}  // namespace

Box::Box(const TensorMap& map, const Corner& corner, std::uint32_t address)
    : map_(map), corner_(corner), address_(address) {
    if (map.start == nullptr) kernel_fault("a box is of a map that has no buffer");
    if (corner[0] * map.axes[0].byte_stride % piece_bytes != 0) {
        kernel_fault("a box starts at an address that is not a multiple of 16");
    }
    local_bytes(address, std::size_t{piece_bytes} * piece_count(), 128);
}

std::vector<Piece> Box::read() const {
    std::vector<Piece> pieces(piece_count());
    const auto bytes = std::as_writable_bytes(std::span(pieces));
    for (int line = 0; line < line_count(); ++line) {
        const Run run = run_of(line);
        std::ranges::copy(run.bytes, bytes.begin() + run.offset_in_box);
    }
    if (map_.rounds_to_tf32) std::ranges::for_each(pieces, round_to_tf32);
    return pieces;
}

void Box::write(std::span<const Piece> pieces) const {
    if (std::ranges::min(corner_) < 0) kernel_fault("a stored box starts before its tensor");
    for (int line = 0; line < line_count(); ++line) {
        const Run run = run_of(line);
        std::ranges::copy(std::as_bytes(pieces).subspan(run.offset_in_box, run.bytes.size()),
                          run.bytes.begin());
    }
}

int Box::line_bytes() const {
    return static_cast<int>(map_.axes[0].count * map_.axes[0].byte_stride);
}

int Box::line_count() const {
    int count = 1;
    for (const auto& axis : std::span(map_.axes).subspan(1)) count *= axis.count;
    return count;
}

Box::Run Box::run_of(int line) const {
    int64_t offset = 0;
    for (int index = 1, digits = line; index < TensorMap::rank; ++index) {
        const TensorMap::Axis& axis = map_.axes[index];
        const int64_t place = corner_[index] + int64_t{digits % axis.count} * axis.step;
        if (place < 0 || place >= axis.length) return {};
        offset += place * axis.byte_stride;
        digits /= axis.count;
    }
    const TensorMap::Axis& inner = map_.axes[0];
    const int64_t first = std::max(corner_[0], 0);
    const int64_t end = std::min<int64_t>(int64_t{corner_[0]} + inner.count, inner.length);
    if (first >= end) return {};

    const std::span bytes(map_.start + offset + first * inner.byte_stride,
                          (end - first) * inner.byte_stride);
    if (!is_on_device(bytes.data(), bytes.size())) kernel_fault("a box is outside every buffer");
    return {bytes, int64_t{line} * line_bytes() + (first - corner_[0]) * inner.byte_stride};
}

}  // namespace stand_in::ptx
