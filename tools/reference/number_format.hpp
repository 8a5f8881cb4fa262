/** @file
 * Each data type as a way to store a double. Every value of every type, apart from the largest
 * 64-bit integers, is exactly a double, so the references need no other arithmetic. */
#pragma once

#include <cstddef>

#include <miopen/types.h>

namespace tandem::reference {

std::size_t size_of(miopenDataType_t type);

/** The largest relative error of rounding to the type; zero for integers. */
double unit_roundoff(miopenDataType_t type);

/** The gap between zero and the type's smallest positive value. */
double smallest_step(miopenDataType_t type);

double largest_finite(miopenDataType_t type);

/** Stores the nearest value, with ties to even. On overflow, integers keep their low bits, 8-bit
 * floats saturate, and other floats become infinite. */
void encode(miopenDataType_t type, double value, std::byte* element);

double decode(miopenDataType_t type, const std::byte* element);

/** What `value` becomes when it is stored. */
double round_to(miopenDataType_t type, double value);

}  // namespace tandem::reference
