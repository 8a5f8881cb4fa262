// Element types. The public enumeration serves throughout, and kernels number types the same way.
#pragma once

#include <string_view>

#include <miopen/types.h>

namespace tandem {

using DataType = miopenDataType_t;

/// Both fail with BadParm if the value names no type.
int size_of(DataType type);
std::string_view name_of(DataType type);

/// The element at any address. Of a type without arithmetic, gives the first byte.
double value_at(const void* element, DataType type);

constexpr bool is_16_bit(DataType type) {
    return type == miopenHalf || type == miopenBFloat16;
}

constexpr bool widens_to_float(DataType type) {
    return is_16_bit(type) || type == miopenFloat;
}

/// Whether kernels can compute with this type as a floating-point number.
constexpr bool is_real(DataType type) {
    return widens_to_float(type) || type == miopenDouble;
}

/// The type in which kernels compute on such elements.
constexpr DataType computing_type(DataType type) {
    return type == miopenDouble ? miopenDouble : miopenFloat;
}

}  // namespace tandem
