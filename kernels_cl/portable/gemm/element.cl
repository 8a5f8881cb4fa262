// An operand's elements, for kernels that stage them unconverted.
//
// Defined by the solver: ELEMENT_TYPE.
#pragma once

#include "kernels_cl/common/elements.cl"

#define ELEMENT_BYTES BYTES_OF(ELEMENT_TYPE)

// An element of up to 4 bytes, as it lies in memory.
#if ELEMENT_BYTES == 1
typedef uchar Element;
#elif ELEMENT_BYTES == 2
typedef ushort Element;
#else
typedef uint Element;
#endif

// The elements of a vector of 16 bytes.
#define VECTOR (16 / ELEMENT_BYTES)

// Stands in a table for something that is not in memory.
#define NO_OFFSET ((index_t)((ulong)1 << (8 * sizeof(index_t) - 1)))
