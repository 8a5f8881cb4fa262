// Reading runs of neighbours into registers. A run's length is a constant: 1, or 2 or 4 for an
// aligned access.
#pragma once

#include "kernels_cl/common/elements.cl"

// These kernels are written for GPUs. A CPU's compiler copies the code between barriers many times,
// so there loops stay rolled, and large functions that leave local memory alone stay out of line.
#if DEVICE_IS_GPU
#define LARGE_FUNCTION FUNCTION
#else
#define LARGE_FUNCTION OUT_OF_LINE
#undef UNROLL
#define UNROLL NO_UNROLL
#endif

// Elements as they are in memory. Converting them would wait for the load, so that is left until
// they are used.
typedef uint4 Packed;

FUNCTION Packed packed_zeros() {
    return make_uint4(0, 0, 0, 0);
}

FUNCTION GLOBAL const void* address_of(GLOBAL const void* buffer, index_t offset) {
    if (ELEMENT_TYPE == TYPE_F32) return (GLOBAL const uint*)buffer + offset;
    return (GLOBAL const ushort*)buffer + offset;
}

FUNCTION Packed load_packed(GLOBAL const void* buffer, index_t offset, int length) {
    GLOBAL const void* address = address_of(buffer, offset);
    const int bytes = length * (ELEMENT_TYPE == TYPE_F32 ? 4 : 2);
    if (bytes == 2) return make_uint4(*(GLOBAL const ushort*)address, 0, 0, 0);
    if (bytes == 4) return make_uint4(*(GLOBAL const uint*)address, 0, 0, 0);
    if (bytes == 16) return *(GLOBAL const uint4*)address;
    const uint2 pairs = *(GLOBAL const uint2*)address;
    return make_uint4(pairs.x, pairs.y, 0, 0);
}

FUNCTION float unpack(Packed run, int index) {
    const int word = ELEMENT_TYPE == TYPE_F32 ? index : index / 2;
    const uint bits = word == 0 ? run.x : word == 1 ? run.y : word == 2 ? run.z : run.w;
    if (ELEMENT_TYPE == TYPE_F32) return as_float(bits);
    return widen(ELEMENT_TYPE, (ushort)(bits >> index % 2 * 16));
}

FUNCTION void read_local(float* values, LOCAL const float* source, int length) {
    if (length == 1) {
        values[0] = *source;
        return;
    }
    const float4 four = *(LOCAL const float4*)source;
    values[0] = four.x;
    values[1] = four.y;
    values[2] = four.z;
    values[3] = four.w;
}
