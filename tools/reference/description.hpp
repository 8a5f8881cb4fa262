/** @file
 * Where a tensor's elements lie in a buffer. This restates the library's own tensor on purpose: a
 * reference that shared its index arithmetic would share its mistakes. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <miopen/types.h>

namespace tandem::reference {

/** One number an axis, in the order N, C, spatial. */
using Lengths = std::vector<std::int64_t>;

struct Description {
    miopenDataType_t type = miopenFloat;
    Lengths lengths; /**< The channels count in full, also where they are vectorised. */
    Lengths strides; /**< In elements. That of vectorised channels steps a whole vector. */
    int vector_length = 1;
    std::optional<miopenTensorLayout_t> layout; /**< Set if the strides came from a layout. */

    std::size_t element_count() const;

    /** The size of the smallest buffer that holds the tensor, gaps included. */
    std::size_t byte_count() const;
};

/** A tensor without gaps, with its last axis innermost. */
Description packed(miopenDataType_t type, const Lengths& lengths);

/** A tensor without gaps, in a layout of the same rank. */
Description packed(miopenDataType_t type, const Lengths& lengths, miopenTensorLayout_t layout);

/** Multiplies lengths, and refuses a result that overflows. */
std::int64_t product(const Lengths& lengths);

/** Lengths as the C API takes them. One that does not fit is refused. */
std::vector<int> to_ints(const Lengths& lengths);

/** Spells lengths as "8x3x224x224". */
std::string join(const Lengths& lengths, const char* separator = "x");

}  // namespace tandem::reference
