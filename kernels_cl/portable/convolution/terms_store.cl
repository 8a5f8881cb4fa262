// Stores sums straight from the registers that hold them, for epilogues that fold into FilterTerms.
// A kernel works out a filter's terms once, and then pays a multiply-add for each output.
//
// Such a store is repeated for every register, so its activation must be short. The common ones
// only keep a value between two bounds, and share one program. The others share a call.
//
// Defined by the solver: ACTIVATION_CLAMPS, MAY_HAVE_ADDENDS (the old output or a residual), and
// what gemm.cl needs.
#pragma once

#include "kernels_cl/common/gemm.cl"
#include "kernels_cl/portable/convolution/runs.cl"

#if ACTIVATION_CLAMPS
FUNCTION float activate_briefly(Activation activation, float value) {
    const int mode = activation.mode;
#ifdef EPILOGUE_ACTIVATION
    if (mode == ACTIVATION_IDENTITY) return value;
    if (mode == ACTIVATION_RELU) return at_least(value, 0);
#endif
    const float upper = mode == ACTIVATION_CLIPPED_RELU ? activation.alpha
                        : mode == ACTIVATION_CLAMP      ? activation.beta
                                                        : INFINITY;
    const float lower = mode == ACTIVATION_IDENTITY ? -INFINITY
                        : mode == ACTIVATION_CLAMP  ? activation.alpha
                                                    : at_most(0, upper);
#if PTX_ARCHITECTURE >= 80
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(upper));
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(value) : "f"(lower));
    return value;
#else
    return at_least(at_most(value, upper), lower);
#endif
}
#else
OUT_OF_LINE float activate_briefly(Activation activation, float value) {
    return activate(activation, value);
}
#endif

LARGE_FUNCTION FilterTerms terms_of(const Epilogue* epilogue, int group, int filter) {
    return filter_terms(epilogue, group, filter);
}

FUNCTION void add_addend(float* values, const FilterTerms* terms, float scale,
                         GLOBAL const void* buffer, index_t offset) {
    const Packed addend = load_packed(buffer, offset, OUTPUT_RUN);
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) values[i] += terms[i].gain * scale * unpack(addend, i);
}

// Finishes and stores OUTPUT_RUN neighbouring outputs, each with its own terms.
LARGE_FUNCTION void store_by_terms(const Epilogue* epilogue, index_t offset, const float* sums,
                                   const FilterTerms* terms) {
    float values[OUTPUT_RUN];
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) values[i] = sums[i] * terms[i].scale + terms[i].shift;
    if (MAY_HAVE_ADDENDS && has_step(epilogue, STEP_BLEND)) {
        add_addend(values, terms, epilogue->scalars.beta, epilogue->output, offset);
    }
    if (MAY_HAVE_ADDENDS && has_step(epilogue, STEP_RESIDUAL)) {
        add_addend(values, terms, epilogue->scalars.residual_scale, epilogue->residual, offset);
    }
    const Activation activation = activation_of(epilogue);
    UNROLL
    for (int i = 0; i < OUTPUT_RUN; ++i) values[i] = activate_briefly(activation, values[i]);
    store_values(ELEMENT_TYPE, epilogue->output, offset, values);
}
