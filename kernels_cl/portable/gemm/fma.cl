// What the kernels share that multiply with plain fp32 arithmetic.
#pragma once

// From CDNA 2 on, an instruction takes two floats at once.
#if defined(__gfx90a__) || defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || \
    defined(__gfx950__)
#define HAS_PAIRED_FLOATS 1
#endif

// Adds `factor` times two neighbours to two accumulators. A packed FMA is spelt out where there is
// one, because the compiler misses some pairs by itself, and then takes twice the registers.
FUNCTION void add_to_pair(float* acc, float factor, const float* pair) {
#ifdef HAS_PAIRED_FLOATS
    typedef float Pair __attribute__((vector_size(8)));
    const Pair result = (Pair){acc[0], acc[1]} + factor * (Pair){pair[0], pair[1]};
    acc[0] = result[0];
    acc[1] = result[1];
#else
    acc[0] += factor * pair[0];
    acc[1] += factor * pair[1];
#endif
}

FUNCTION void read_four(float* values, LOCAL const float* source) {
    const float4 four = *(LOCAL const float4*)source;
    values[0] = four.x;
    values[1] = four.y;
    values[2] = four.z;
    values[3] = four.w;
}

// Threads take the blocks of a tile in Z order: the even bits of their number, which is below 256,
// give one coordinate, and the odd bits the other. Any four neighbours then read only two vectors
// of each operand, which NVIDIA's local memory serves in half the time of four.
FUNCTION int even_bits(int number) {
    return (number & 1) | (number >> 1 & 2) | (number >> 2 & 4) | (number >> 3 & 8);
}

FUNCTION int odd_bits(int number) {
    return even_bits(number >> 1);
}
