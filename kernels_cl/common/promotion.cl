// Two-level accumulation, which keeps a long sum's error from growing with its length. After
// MAX_CHAIN additions a thread promotes its accumulators into totals. Whatever a total cannot hold
// stays behind in its accumulator, which makes this Kahan's summation with no further storage.
//
// The totals stay in private memory, being touched too rarely to be worth as many registers again.
// A kernel with very few accumulators may define TOTALS_IN_REGISTERS.
//
// Defined by the solver: PROMOTES, which is 0 if no chain of the launch is that long. The including
// file names the type Accumulator, which may be a vector.
#pragma once

#include "kernels_cl/common/gemm.h"

// NVIDIA's assembler moves even a volatile array into registers, unless it has an offset that is
// known only at run time.
#if TOTALS_IN_REGISTERS
typedef Accumulator Total;
#define OFFSET_OF_TOTALS 0
#else
typedef volatile Accumulator Total;
#define OFFSET_OF_TOTALS (group_count(0) % 2)
#endif

typedef struct {
    Accumulator* accumulators;
    PRIVATE Total* totals;
    int count;
    int chain;  // The additions since the last promotion.
    bool has_totals;
} Promoter;

// Declares a Promoter for a variable that is made of accumulators alone.
#define PROMOTER(name, variable)                                                                  \
    enum { name##_count = sizeof(variable) / sizeof(Accumulator) };                               \
    Total name##_totals[PROMOTES * name##_count + 1];                                             \
    Promoter name = {(Accumulator*)&(variable), (PRIVATE Total*)name##_totals + OFFSET_OF_TOTALS, \
                     name##_count, 0, false}

// Counts the additions that each accumulator is about to take, and says if they must wait for a
// promotion.
FUNCTION bool is_promotion_due(Promoter* promoter, int additions) {
    const bool is_due = PROMOTES && promoter->chain + additions > MAX_CHAIN;
    promoter->chain = (is_due ? 0 : promoter->chain) + additions;
    return is_due;
}

FUNCTION void start_totals(const Promoter* promoter) {
    UNROLL
    for (int i = 0; i < promoter->count; ++i) {
        promoter->totals[i] = promoter->accumulators[i];
        promoter->accumulators[i] = 0;
    }
}

// An infinite total has a remainder of NaN, which is dropped so that the infinity stays one.
FUNCTION void add_to_totals(const Promoter* promoter) {
    UNROLL
    for (int i = 0; i < promoter->count; ++i) {
        const Accumulator before = promoter->totals[i];
        const Accumulator total = before + promoter->accumulators[i];
        const Accumulator remainder = promoter->accumulators[i] - (total - before);
        promoter->totals[i] = total;
        promoter->accumulators[i] =
            remainder > -INFINITY && remainder < INFINITY ? remainder : (Accumulator)0;
    }
}

FUNCTION void promote(Promoter* promoter) {
    if (promoter->has_totals) {
        add_to_totals(promoter);
    } else {
        start_totals(promoter);
    }
    promoter->has_totals = true;
}

FUNCTION void promote_before(Promoter* promoter, int additions) {
    if (is_promotion_due(promoter, additions)) promote(promoter);
}

// A main loop of `count` steps, each of which makes so many additions. It is a loop of chains,
// because a branch within the steps would upset the order of their loads.
// clang-format off
#if PROMOTES
#define FOR_EACH_STEP(step, count, promoter, additions)                            \
    NO_UNROLL for (int step = 0, step##_end = 0; step < (count);)                  \
        NO_UNROLL for (step##_end = start_chain(promoter, step, count, additions); \
                       step < step##_end; ++step)
#else
#define FOR_EACH_STEP(step, count, promoter, additions) \
    NO_UNROLL for (int step = 0; step < (count); ++step)
#endif
// clang-format on

// Gives the step after the chain's last.
FUNCTION int start_chain(Promoter* promoter, int step, int count, int additions) {
    if (step > 0) promote(promoter);
    return min(step + MAX_CHAIN / additions, count);
}

// Leaves the totals in the accumulators.
FUNCTION void restore_totals(const Promoter* promoter) {
    if (!promoter->has_totals) return;
    UNROLL
    for (int i = 0; i < promoter->count; ++i) promoter->accumulators[i] += promoter->totals[i];
}
