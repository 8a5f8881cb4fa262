#include "core/tensor/data_type.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "core/error.hpp"

namespace tandem {
namespace {

struct TypeFacts {
    std::string_view name;
    int bytes;
};

TypeFacts facts_of(DataType type) {
    switch (type) {
        case miopenHalf: return {"fp16", 2};
        case miopenFloat: return {"fp32", 4};
        case miopenInt32: return {"int32", 4};
        case miopenInt8: return {"int8", 1};
        case miopenBFloat16: return {"bf16", 2};
        case miopenDouble: return {"fp64", 8};
        case miopenFloat8_fnuz: return {"fp8", 1};
        case miopenBFloat8_fnuz: return {"bf8", 1};
        case miopenInt64: return {"int64", 8};
    }
    fail(miopenStatusBadParm, "{} is not a data type", static_cast<int>(type));
}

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

double value_at(const void* element, DataType type) {
    switch (type) {
        case miopenHalf: return half_to_double(read<std::uint16_t>(element));
        case miopenBFloat16:
            return std::bit_cast<float>(std::uint32_t{read<std::uint16_t>(element)} << 16U);
        case miopenFloat: return read<float>(element);
        case miopenDouble: return read<double>(element);
        case miopenInt32: return read<std::int32_t>(element);
        default: return read<std::int8_t>(element);
    }
}

int size_of(DataType type) {
    return facts_of(type).bytes;
}

std::string_view name_of(DataType type) {
    return facts_of(type).name;
}

}  // namespace tandem
