// AMD's buffer loads, under the names of LLVM's intrinsics. A descriptor has a 48-bit address and a
// length in bytes, and a load that starts beyond that length gives zeros.
#pragma once

namespace stand_in {

typedef unsigned TwoWords __attribute__((vector_size(8)));
typedef unsigned FourWords __attribute__((vector_size(16)));

template <class Loaded>
Loaded load_from_buffer(FourWords descriptor, unsigned offset) {
    const char* start = (const char*)((unsigned long)descriptor[1] << 32 | descriptor[0]);
    return offset < descriptor[2] ? *(const Loaded*)(start + offset) : Loaded{};
}

#define STAND_IN_BUFFER_LOAD(Loaded, suffix)                                                   \
    Loaded load_##suffix(FourWords, unsigned) __asm__("llvm.amdgcn.raw.buffer.load." #suffix); \
    Loaded load_##suffix(FourWords descriptor, unsigned offset) {                              \
        return load_from_buffer<Loaded>(descriptor, offset);                                   \
    }

STAND_IN_BUFFER_LOAD(unsigned char, i8)
STAND_IN_BUFFER_LOAD(unsigned short, i16)
STAND_IN_BUFFER_LOAD(TwoWords, v2i32)
STAND_IN_BUFFER_LOAD(FourWords, v4i32)

}  // namespace stand_in
