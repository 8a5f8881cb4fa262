// Buffer loads, which AMD's GPUs check against a length. One that is out of bounds gives zeros and
// touches no memory, so the padding costs no branch, and an address is a 32-bit offset.
#pragma once

#include "kernels_cl/portable/gemm/bands.cl"

// A tensor with a narrow index has at most 2^30 elements, so one of these types ends within 2 GiB.
#if !WIDE_INDEX && ELEMENT_BYTES <= 2
#define BUFFER_BYTES 0x80000000u

// The descriptor's last word gives a format of 32-bit data, without which the buffer counts as
// unbound. On RDNA it also selects the check of plain byte offsets.
#if WAVE_WIDTH == 64
#define BUFFER_FORMAT 0x00020000u
#else
#define BUFFER_FORMAT 0x31004000u
#endif

typedef VECTOR_OF(uint, 2) TwoWords;
typedef VECTOR_OF(uint, 4) FourWords;

// LLVM's intrinsics, by their own names, because Clang has builtins for them only from ROCm 6.4 on.
#define BUFFER_LOAD(type, name, suffix)                                       \
    INTRINSIC type name(FourWords descriptor, uint offset, int scalar_offset, \
                        int policy) __asm__("llvm.amdgcn.raw.buffer.load." suffix)

BUFFER_LOAD(uchar, buffer_load_1, "i8");
BUFFER_LOAD(ushort, buffer_load_2, "i16");
BUFFER_LOAD(TwoWords, buffer_load_8, "v2i32");
BUFFER_LOAD(FourWords, buffer_load_16, "v4i32");

FUNCTION Bits load_through_descriptor(GLOBAL const void* buffer, Source source, int width) {
    const ulong address = (ulong)buffer;
    const FourWords descriptor = {(uint)address, (uint)(address >> 32) & 0xffffu, BUFFER_BYTES,
                                  BUFFER_FORMAT};
    const uint offset = source.exists ? (uint)source.offset * ELEMENT_BYTES : BUFFER_BYTES;
    const int bytes = width * ELEMENT_BYTES;
    if (bytes == 1) return make_uint4(buffer_load_1(descriptor, offset, 0, 0), 0, 0, 0);
    if (bytes == 2) return make_uint4(buffer_load_2(descriptor, offset, 0, 0), 0, 0, 0);
    if (bytes == 8) {
        const TwoWords words = buffer_load_8(descriptor, offset, 0, 0);
        return make_uint4(words[0], words[1], 0, 0);
    }
    const FourWords words = buffer_load_16(descriptor, offset, 0, 0);
    return make_uint4(words[0], words[1], words[2], words[3]);
}

#define load_source load_through_descriptor
#endif
