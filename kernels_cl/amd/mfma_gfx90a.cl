// Exact fp16 products on gfx90a, whose 16-bit MFMA reads a subnormal as zero. Small gradients are
// often subnormal, and would vanish.
//
// Both operands are scaled by 2^10, which makes every subnormal normal and loses nothing. A value
// of 64 or more would overflow, so a wave that meets one takes that step on the fp32 MFMA instead,
// at a quarter of the rate. Converting to bf16, as MIOpen does, would drop three bits of every
// value.
#pragma once

#if CDNA == 2 && ELEMENT_TYPE == TYPE_F16
#define MULTIPLIES_BANDS 1
#define OPERAND_SCALE 1024
#define ACCUMULATOR_SCALE (1.0f / OPERAND_SCALE / OPERAND_SCALE)

typedef VECTOR_OF(_Float16, VECTOR) HalfFragment;

// `probe` stays zero until a value overflows, or was not finite.
FUNCTION void scale_band(Fragment* scaled, HalfFragment* probe, const Fragment* band, int count) {
    UNROLL
    for (int i = 0; i < count; ++i) {
        const HalfFragment values = (HalfFragment)band[i] * (_Float16)OPERAND_SCALE;
        *probe += values * (_Float16)0;
        scaled[i] = (Fragment)values;
    }
}

FUNCTION void multiply_as_floats(AccumulatorFragment* acc, Fragment a, Fragment b) {
    UNROLL
    for (int i = 0; i < VECTOR; ++i) {
        acc->values = __builtin_amdgcn_mfma_f32_16x16x4f32(
            (float)((HalfFragment)a)[i] * OPERAND_SCALE,
            (float)((HalfFragment)b)[i] * OPERAND_SCALE, acc->values, 0, 0, 0);
    }
}

FUNCTION bool is_set_in_any_lane(uint word) {
    enum { NOT_EQUAL = 33 };
    return __builtin_amdgcn_uicmp(word, 0, NOT_EQUAL) != 0;
}

FUNCTION void multiply_bands(AccumulatorFragment acc[M_FRAGMENTS][N_FRAGMENTS], const Fragment* a,
                             const Fragment* b) {
    Fragment scaled_a[M_FRAGMENTS];
    Fragment scaled_b[N_FRAGMENTS];
    HalfFragment probe = {};
    scale_band(scaled_a, &probe, a, M_FRAGMENTS);
    scale_band(scaled_b, &probe, b, N_FRAGMENTS);
    const Fragment words = (Fragment)probe;
    if (is_set_in_any_lane(words[0] | words[1] | words[2] | words[3])) {
        FOR_EACH_FRAGMENT(m, n)
        multiply_as_floats(&acc[m][n], a[m], b[n]);
    } else {
        FOR_EACH_FRAGMENT(m, n)
        mma(&acc[m][n], scaled_a[m], scaled_b[n]);
    }
}
#endif
