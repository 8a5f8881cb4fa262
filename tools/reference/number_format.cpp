/** @file
 * The narrow floats are converted by their definition, straight from double: going through float
 * would round twice. */
#include "reference/number_format.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <vector>

namespace tandem::reference {
namespace {

/** A binary float of 8 or 16 bits. */
struct NarrowFloat {
    int exponent_bits;
    int fraction_bits;
    int bias;
    /** The "fnuz" formats have no infinity, and their only NaN takes the place of minus zero. */
    bool finite = false;

    unsigned sign_bit() const { return 1U << (exponent_bits + fraction_bits); }
    unsigned infinity() const { return sign_bit() - (1U << fraction_bits); }

    unsigned encode(double value) const {
        if (std::isnan(value)) return finite ? sign_bit() : sign_bit() - 1;
        const unsigned largest = finite ? sign_bit() - 1 : infinity();
        const unsigned magnitude =
            std::isinf(value) ? largest : std::min(largest, encode_magnitude(std::abs(value)));
        const bool negative = std::signbit(value) && (!finite || magnitude != 0);
        return negative ? sign_bit() | magnitude : magnitude;
    }

    /** A fraction that rounds up past its last value carries into the exponent, as it should. */
    unsigned encode_magnitude(double magnitude) const {
        const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
        const double steps = std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent));
        return (static_cast<unsigned>(exponent + bias - 1) << fraction_bits) +
               static_cast<unsigned>(steps);
    }

    double decode(unsigned bits) const {
        const unsigned magnitude = bits & (sign_bit() - 1);
        const double sign = bits == magnitude ? 1 : -1;
        if (finite ? bits == sign_bit() : magnitude > infinity()) return std::nan("");
        if (!finite && magnitude == infinity()) return sign * HUGE_VAL;
        const unsigned exponent = std::max(magnitude >> fraction_bits, 1U);
        const unsigned steps = magnitude - ((exponent - 1) << fraction_bits);
        return sign * std::ldexp(steps, static_cast<int>(exponent) - bias - fraction_bits);
    }
};

constexpr NarrowFloat half{.exponent_bits = 5, .fraction_bits = 10, .bias = 15};
constexpr NarrowFloat bfloat16{.exponent_bits = 8, .fraction_bits = 7, .bias = 127};
constexpr NarrowFloat float8{.exponent_bits = 4, .fraction_bits = 3, .bias = 8, .finite = true};
constexpr NarrowFloat bfloat8{.exponent_bits = 5, .fraction_bits = 2, .bias = 16, .finite = true};

template <class Stored, class Value>
void store(Value value, std::byte* element) {
    const auto stored = static_cast<Stored>(value);
    std::memcpy(element, &stored, sizeof stored);
}

template <class Stored>
Stored load(const std::byte* element) {
    Stored stored;
    std::memcpy(&stored, element, sizeof stored);
    return stored;
}

/** Decodes from a table, because a network's tensors have billions of elements. */
template <const NarrowFloat& format>
double look_up(const std::byte* element) {
    static const std::vector<float> values = [] {
        std::vector<float> all(1 << 16);
        for (unsigned bits = 0; float& value : all)
            value = static_cast<float>(format.decode(bits++));
        return all;
    }();
    return values[load<std::uint16_t>(element)];
}

struct Facts {
    std::size_t size;
    double unit_roundoff;
    double smallest_step;
    double largest;
};

Facts facts_of(miopenDataType_t type) {
    switch (type) {
        case miopenHalf: return {2, 0x1p-11, 0x1p-24, 65504};
        case miopenBFloat16: return {2, 0x1p-8, 0x1p-133, 0x1.fep127};
        case miopenFloat: return {4, 0x1p-24, 0x1p-149, std::numeric_limits<float>::max()};
        case miopenDouble: return {8, 0x1p-53, 0x1p-1074, std::numeric_limits<double>::max()};
        case miopenFloat8_fnuz: return {1, 0x1p-4, 0x1p-10, 240};
        case miopenBFloat8_fnuz: return {1, 0x1p-3, 0x1p-17, 57344};
        case miopenInt8: return {1, 0, 1, 127};
        case miopenInt32: return {4, 0, 1, 0x1p31 - 1};
        case miopenInt64: return {8, 0, 1, 0x1p63};
    }
    throw std::invalid_argument("unknown data type");
}

}  // namespace

std::size_t size_of(miopenDataType_t type) {
    return facts_of(type).size;
}

double unit_roundoff(miopenDataType_t type) {
    return facts_of(type).unit_roundoff;
}

double smallest_step(miopenDataType_t type) {
    return facts_of(type).smallest_step;
}

double largest_finite(miopenDataType_t type) {
    return facts_of(type).largest;
}

void encode(miopenDataType_t type, double value, std::byte* element) {
    switch (type) {
        case miopenHalf: store<std::uint16_t>(half.encode(value), element); break;
        case miopenBFloat16: store<std::uint16_t>(bfloat16.encode(value), element); break;
        case miopenFloat: store<float>(value, element); break;
        case miopenDouble: store<double>(value, element); break;
        case miopenFloat8_fnuz: store<std::uint8_t>(float8.encode(value), element); break;
        case miopenBFloat8_fnuz: store<std::uint8_t>(bfloat8.encode(value), element); break;
        case miopenInt8: store<std::int8_t>(std::llrint(value), element); break;
        case miopenInt32: store<std::int32_t>(std::llrint(value), element); break;
        case miopenInt64: store<std::int64_t>(std::llrint(value), element); break;
    }
}

double decode(miopenDataType_t type, const std::byte* element) {
    switch (type) {
        case miopenHalf: return look_up<half>(element);
        case miopenBFloat16: return look_up<bfloat16>(element);
        case miopenFloat: return load<float>(element);
        case miopenDouble: return load<double>(element);
        case miopenFloat8_fnuz: return float8.decode(load<std::uint8_t>(element));
        case miopenBFloat8_fnuz: return bfloat8.decode(load<std::uint8_t>(element));
        case miopenInt8: return load<std::int8_t>(element);
        case miopenInt32: return load<std::int32_t>(element);
        case miopenInt64: return static_cast<double>(load<std::int64_t>(element));
    }
    return std::numeric_limits<double>::quiet_NaN();
}

double round_to(miopenDataType_t type, double value) {
    std::array<std::byte, sizeof(double)> element{};
    encode(type, value, element.data());
    return decode(type, element.data());
}

}  // namespace tandem::reference
