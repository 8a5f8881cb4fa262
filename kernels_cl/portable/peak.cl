// Multiplies and adds in registers alone, which shows a device's peak in plain fp32 arithmetic.
#if DEVICE_IS_GPU
#define WIDE_VECTORS
#define ANY(holds) (holds)
typedef float Vector;
#else
#include "kernels_cl/cpu/vectors.cl"
#define ANY any
#endif

// The CHAINS accumulators are independent, so they hide each other's latency. They are never
// negative, but no compiler can know that.
WIDE_VECTORS KERNEL(THREADS) multiply_and_add(BUFFER(Vector, unused), int steps, float factor) {
    GLOBAL Vector* unused = START_OF(unused);
    Vector accumulators[CHAINS];
    UNROLL
    for (int chain = 0; chain < CHAINS; ++chain)
        accumulators[chain] = factor * (float)(chain + local_id());
    NO_UNROLL
    for (int step = 0; step < steps; ++step) {
        UNROLL
        for (int i = 0; i < ROUNDS * CHAINS; ++i)
            accumulators[i % CHAINS] = accumulators[i % CHAINS] * factor + factor;
    }
    UNROLL
    for (int chain = 1; chain < CHAINS; ++chain) accumulators[0] += accumulators[chain];
    if (ANY(accumulators[0] < 0)) *unused = accumulators[0];
}
