// Exact fp16 products on gfx90a, whose 16-bit MFMA reads a subnormal as zero. Small gradients are
// often subnormal, and would vanish.
//
// Both operands are scaled by 2^10, which makes every subnormal normal and loses nothing. A value
// of 64 or more would overflow, so a wave that meets one takes that step on the fp32 MFMA instead,
// at a quarter of the rate. Converting to bf16, as MIOpen does, would drop three bits of every
// value.
#pragma once

#if defined(__gfx90a__) && ELEMENT_TYPE == TYPE_F16
#define MULTIPLIES_BANDS 1
#define OPERAND_SCALE 1024
#define SUM_SCALE (1.0f / OPERAND_SCALE / OPERAND_SCALE)

// `probe` stays zero until a value overflows, or was not finite.
FUNCTION void scale_band(Fragment* scaled, HalfFragment* probe, const Fragment* band, int count) {
    UNROLL
    for (int i = 0; i < count; ++i) {
        const HalfFragment values = (HalfFragment)band[i] * (_Float16)OPERAND_SCALE;
        *probe += values * (_Float16)0;
        scaled[i] = (Fragment)values;
    }
}

FUNCTION void multiply_as_floats(SumFragment* sums, Fragment rows, Fragment filters) {
    UNROLL
    for (int i = 0; i < OPERANDS_PER_LANE; ++i) {
        sums->values = __builtin_amdgcn_mfma_f32_16x16x4f32(
            half_to_float(rows[i]) * OPERAND_SCALE, half_to_float(filters[i]) * OPERAND_SCALE,
            sums->values, 0, 0, 0);
    }
}

FUNCTION void multiply_bands(SumFragment sums[ROW_FRAGMENTS][FILTER_FRAGMENTS],
                             const Fragment* rows, const Fragment* filters) {
    Fragment scaled_rows[ROW_FRAGMENTS];
    Fragment scaled_filters[FILTER_FRAGMENTS];
    HalfFragment probe = {};
    scale_band(scaled_rows, &probe, rows, ROW_FRAGMENTS);
    scale_band(scaled_filters, &probe, filters, FILTER_FRAGMENTS);
    const uint4 words = reinterpret<uint4>(probe);
    if (__any((words.x | words.y | words.z | words.w) != 0)) {
        FOR_EACH_FRAGMENT(row, filter)
        multiply_as_floats(&sums[row][filter], rows[row], filters[filter]);
    } else {
        FOR_EACH_FRAGMENT(row, filter)
        multiply_fragments(&sums[row][filter], scaled_rows[row], scaled_filters[filter]);
    }
}
#endif
