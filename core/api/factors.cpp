#include "core/api/factors.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace tandem::api {
namespace {

template <class Value>
Value read(const void* pointer) {
    Value value;
    std::memcpy(&value, pointer, sizeof(value));
    return value;
}

double half_to_double(std::uint16_t bits) {
    const int exponent = bits >> 10 & 0x1f;
    const int fraction = bits & 0x3ff;
    const double sign = (bits & 0x8000) != 0 ? -1 : 1;
    if (exponent == 0x1f) return fraction == 0 ? sign * INFINITY : NAN;
    if (exponent == 0) return sign * std::ldexp(fraction, -24);
    return sign * std::ldexp(0x400 + fraction, exponent - 25);
}

}  // namespace

void require_plain_factors(const void* alpha, const void* beta, miopenStatus_t refusal,
                           std::string_view suffix) {
    const double scale = factor(alpha, miopenFloat, "alpha");
    const double blend = factor(beta, miopenFloat, "beta");
    if (scale != 1 || blend != 0) {
        fail(refusal, "alpha{} and beta{} must be the floats 1 and 0, but are {} and {}", suffix,
             suffix, scale, blend);
    }
}

double element_factor(const void* pointer, DataType type, std::string_view name) {
    not_null(pointer, name);
    switch (type) {
        case miopenHalf: return half_to_double(read<std::uint16_t>(pointer));
        case miopenBFloat16:
            return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(pointer)} << 16U);
        case miopenFloat: return read<float>(pointer);
        case miopenDouble: return read<double>(pointer);
        case miopenInt32: return read<std::int32_t>(pointer);
        // The other types are a byte or more long, and their operations are refused.
        default: return read<std::int8_t>(pointer);
    }
}

}  // namespace tandem::api
