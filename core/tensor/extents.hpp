// One number an axis: lengths, strides, pads. Frameworks make fresh descriptors for every call, so
// the numbers are held in place and never on the heap.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "core/error.hpp"

namespace tandem {

using std::int64_t;

class Extents {
public:
    static constexpr int capacity = 8;

    Extents() = default;
    Extents(std::initializer_list<int64_t> values) {
        for (const int64_t value : values) push_back(value);
    }

    static Extents filled(int count, int64_t value) {
        Extents result;
        for (int axis = 0; axis < count; ++axis) result.push_back(value);
        return result;
    }

    template <class Integer>
    static Extents copy_of(const Integer* values, int count) {
        Extents result;
        for (int axis = 0; axis < count; ++axis) {
            result.push_back(static_cast<int64_t>(values[axis]));
        }
        return result;
    }

    void push_back(int64_t value) {
        require(size_ < capacity, "more than {} axes are not supported", capacity);
        values_[size_++] = value;
    }

    [[nodiscard]] int size() const { return size_; }
    [[nodiscard]] const int64_t* begin() const { return values_.data(); }
    [[nodiscard]] const int64_t* end() const { return values_.data() + size_; }
    int64_t* begin() { return values_.data(); }
    int64_t* end() { return values_.data() + size_; }
    int64_t operator[](int axis) const { return values_[axis]; }
    int64_t& operator[](int axis) { return values_[axis]; }
    bool operator==(const Extents&) const = default;

    [[nodiscard]] bool all_at_least(int64_t least) const {
        return std::all_of(begin(), end(), [=](int64_t value) { return value >= least; });
    }

    [[nodiscard]] int64_t product() const {
        int64_t result = 1;
        for (const int64_t value : *this) result *= value;
        return result;
    }

private:
    std::array<int64_t, capacity> values_{};
    int size_ = 0;
};

/// Such as "64x3x224x224".
std::string to_string(const Extents& extents);

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

}  // namespace tandem

template <>
struct fmt::formatter<tandem::Extents> {
    static constexpr auto parse(format_parse_context& context) { return context.begin(); }
    static auto format(const tandem::Extents& extents, format_context& context) {
        // Not fmt::format_to: Clang 18 and later name it differently than Debian's library does.
        auto output = context.out();
        for (const char letter : tandem::to_string(extents)) *output++ = letter;
        return output;
    }
};
