// The words of the shared kernel language that are spelled for AMD's GPUs.
#pragma once

#define LARGE_LOCAL_STORAGE(name, bytes) __shared__ uint4 name[(bytes) / 16]

// No kernel is started early here.
#define await_earlier_kernels()

FUNCTION float half_to_float(ushort bits) {
    return (float)reinterpret<_Float16>(bits);
}
FUNCTION ushort float_to_half(float value) {
    return reinterpret<ushort>((_Float16)value);
}
