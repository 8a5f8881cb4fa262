/** @file
 * A tensor seen around one of its axes. */
#pragma once

#include <cstddef>

#include "reference/description.hpp"

namespace tandem::reference {

/** A line runs along the axis. Lines are numbered in row-major order of the other axes. */
class Axis {
public:
    Axis(const Lengths& lengths, std::size_t axis)
        : length_(lengths.at(axis)),
          inner_(product(Lengths(lengths.begin() + axis + 1, lengths.end()))) {}

    std::size_t length() const { return length_; }

    /** These two take an element's row-major index, and the third gives it. */
    std::size_t line_of(std::size_t index) const {
        return index / (length_ * inner_) * inner_ + index % inner_;
    }
    std::size_t position_of(std::size_t index) const { return index / inner_ % length_; }
    std::size_t index_of(std::size_t line, std::size_t position) const {
        return (line / inner_ * length_ + position) * inner_ + line % inner_;
    }

private:
    std::size_t length_;
    std::size_t inner_;
};

inline Lengths with_length(Lengths lengths, std::size_t axis, std::int64_t length) {
    lengths.at(axis) = length;
    return lengths;
}

/** The only axis leaves one element. */
inline Lengths without_axis(Lengths lengths, std::size_t axis) {
    if (lengths.size() == 1) return {1};
    lengths.erase(lengths.begin() + static_cast<std::ptrdiff_t>(axis));
    return lengths;
}

}  // namespace tandem::reference
