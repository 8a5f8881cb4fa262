// The step of a product on plain arithmetic.
#pragma once

// Adds `factor` times two neighbours to two sums. Where one instruction can, it is asked for: left
// to find the pairs itself, the compiler misses some, and takes twice the registers.
FUNCTION void add_to_pair(float* sums, float factor, const float* pair) {
#ifdef HAS_PAIRED_FLOATS
    typedef float Pair __attribute__((vector_size(8)));
    const Pair result = (Pair){sums[0], sums[1]} + factor * (Pair){pair[0], pair[1]};
    sums[0] = result[0];
    sums[1] = result[1];
#else
    sums[0] += factor * pair[0];
    sums[1] += factor * pair[1];
#endif
}
