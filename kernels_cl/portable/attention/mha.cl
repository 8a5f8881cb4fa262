// The launches that make MIOpen's Mha problem of an attention. Those before it gather the scalars
// and join M and ZInv into a log-sum-exp, and those after it measure its results.
//
// Defined by the solver: THREADS, a power of two, and WIDE_INDEX as 1.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/portable/attention/mha.h"

#define FOR_EACH_OWN_ROW(row, rows)                                               \
    for (long row = (long)group_id(0) * THREADS + local_id(); row < (rows).count; \
         row += (long)group_count(0) * THREADS)

FUNCTION long start_of_row(const MhaRows* rows, long row) {
    const long head = row / rows->positions;
    return head / rows->heads * rows->strides.batch + head % rows->heads * rows->strides.head +
           row % rows->positions * rows->strides.position;
}

// `given` has a bit for each scalar that the call has.
#define SCALAR_OR(fallback, type, name, number) \
    ((given >> (number) & 1) != 0 ? *(GLOBAL const type*)START_OF(name) : (type)(fallback))
#define FACTOR(name, number) SCALAR_OR(1, float, name, number)

KERNEL(1)
gather_factors(const int given, const int is_backward, const float scale,
               BUFFER(const void, descale_q), BUFFER(const void, descale_k),
               BUFFER(const void, descale_v), BUFFER(const void, descale_s),
               BUFFER(const void, scale_s), BUFFER(const void, probability),
               BUFFER(const void, seed), BUFFER(const void, offset),
               BUFFER(const void, scale_of_first), BUFFER(const void, scale_dk),
               BUFFER(const void, scale_dv), BUFFER(const void, descale_o),
               BUFFER(const void, descale_do), BUFFER(const void, descale_ds),
               BUFFER(const void, scale_ds), BUFFER(MhaFactors, factors)) {
    GLOBAL MhaFactors* factors = START_OF(factors);
    const ulong key = SCALAR_OR(0, ulong, seed, MHA_SEED);
    const ulong counter = SCALAR_OR(0, ulong, offset, MHA_OFFSET);
    const Generator generator = {{(uint)key, (uint)(key >> 32)},
                                 {(uint)counter, (uint)(counter >> 32)}};
    factors->generator = generator;

    const float dropout = fmin(fmax(SCALAR_OR(0, float, probability, MHA_PROBABILITY), 0.0f), 1.0f);
    const float of_q = FACTOR(descale_q, MHA_DESCALE_Q), of_k = FACTOR(descale_k, MHA_DESCALE_K);
    const float of_v = FACTOR(descale_v, MHA_DESCALE_V), of_do = FACTOR(descale_do, MHA_DESCALE_DO);
    const float keep = dropout < 1 ? 1 / (1 - dropout) : 0;
    const float of_weights = keep * FACTOR(descale_s, MHA_DESCALE_S) * FACTOR(scale_s, MHA_SCALE_S);
    const float of_ds = FACTOR(descale_ds, MHA_DESCALE_DS);
    const float scales[MHA_MEASURED] = {
        FACTOR(scale_of_first, MHA_SCALE_OF_FIRST), FACTOR(scale_dk, MHA_SCALE_DK),
        FACTOR(scale_dv, MHA_SCALE_DV), is_backward ? FACTOR(scale_ds, MHA_SCALE_DS) : 1};
    UNROLL
    for (int i = 0; i < MHA_MEASURED; ++i) factors->scales[i] = scales[i];

    const float to_ds = scale * of_do * scales[MHA_SCORES];
    AttentionFactors attention;
    attention.scale = scale * of_q * of_k;
    attention.dp_scale = to_ds * of_v * keep;
    attention.delta_scale = to_ds * FACTOR(descale_o, MHA_DESCALE_O);
    attention.o_scale = of_weights * of_v * scales[MHA_FIRST];
    attention.dq_scale = of_ds * of_k * scales[MHA_FIRST];
    attention.dk_scale = of_ds * of_q * scales[MHA_DK];
    attention.dv_scale = of_weights * of_do * scales[MHA_DV];
    attention.least_kept = (uint)(dropout * 2147483648.0f);
    factors->attention = attention;
}

// A query that sees no key has an M of minus infinity, and a ZInv of 0.
KERNEL(THREADS)
join_statistics(const MhaRows of_m, const MhaRows of_z, BUFFER(const void, m),
                BUFFER(const void, z_inverse), BUFFER(float, lse)) {
    GLOBAL float* lse = START_OF(lse);
    FOR_EACH_OWN_ROW(row, of_m) {
        const float largest = load_element(TYPE_F32, START_OF(m), start_of_row(&of_m, row));
        const float inverse = load_element(TYPE_F32, START_OF(z_inverse), start_of_row(&of_z, row));
        lse[row] = inverse == 0 ? -INFINITY : largest - log(inverse);
    }
}

// ZInv is also a query's largest weight, and replaces its peak for AmaxS.
KERNEL(THREADS)
split_statistics(const MhaRows of_m, const MhaRows of_z, BUFFER(void, m), BUFFER(void, z_inverse),
                 BUFFER(const float, totals), BUFFER(float, peaks), const int stores) {
    GLOBAL const float* totals = START_OF(totals);
    GLOBAL float* peaks = START_OF(peaks);
    FOR_EACH_OWN_ROW(row, of_m) {
        const float largest = peaks[row];
        const float inverse = totals[row] == 0 ? 0 : 1 / totals[row];
        peaks[row] = inverse;
        if (!stores) continue;
        store_element(TYPE_F32, START_OF(m), start_of_row(&of_m, row), largest);
        store_element(TYPE_F32, START_OF(z_inverse), start_of_row(&of_z, row), inverse);
    }
}

// A NaN is kept, since a loss scaler watches for one.
FUNCTION float larger_or_nan(float a, float b) {
    return a > b || a != a ? a : b;
}

FUNCTION void store_largest_of_group(float own, LOCAL float* shared, GLOBAL float* result) {
    shared[local_id()] = own;
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        group_barrier();
        if (local_id() < distance)
            shared[local_id()] = larger_or_nan(shared[local_id()], shared[local_id() + distance]);
    }
    if (local_id() == 0) *result = shared[0];
}

// Each group leaves the largest magnitude that it has met, with the tensor's scale undone.
KERNEL(THREADS)
measure_result(const MhaRows rows, const int number, BUFFER(const void, result),
               BUFFER(const MhaFactors, factors), BUFFER(float, maxima)) {
    LOCAL_STORAGE float shared[THREADS];
    GLOBAL const MhaFactors* factors = START_OF(factors);
    GLOBAL float* maxima = START_OF(maxima);
    float largest = 0;
    FOR_EACH_OWN_ROW(row, rows) {
        const long start = start_of_row(&rows, row);
        for (int column = 0; column < rows.size; ++column) {
            const long place = start + column * rows.strides.column;
            largest =
                larger_or_nan(largest, fabs(load_element(rows.type, START_OF(result), place)));
        }
    }
    store_largest_of_group(largest / fabs(factors->scales[number]), shared, maxima + group_id(0));
}

KERNEL(THREADS) take_largest(const int count, BUFFER(const float, maxima), BUFFER(float, amax)) {
    LOCAL_STORAGE float shared[THREADS];
    GLOBAL const float* maxima = START_OF(maxima);
    float largest = 0;
    for (int i = local_id(); i < count; i += THREADS) largest = larger_or_nan(largest, maxima[i]);
    store_largest_of_group(largest, shared, START_OF(amax));
}
