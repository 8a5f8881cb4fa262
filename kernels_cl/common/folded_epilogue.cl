// The epilogue where bias and batch norm depend on the column alone (Epilogue::folds on the host).
// All before the activation then folds into three numbers a column, which a kernel keeps at hand:
//
//   accumulator * scale + bias + gain * (beta * old output + residual_scale * residual)
#pragma once

#include "kernels_cl/common/epilogue.cl"

typedef struct {
    Value scale;
    Value bias;
    Value gain;
} ScaleBias;

FUNCTION ScaleBias scale_bias_of(const Epilogue* epilogue, int batch, int column) {
    const EpilogueLayout* layout = epilogue->layout;
    const Position at = {batch, 0, column, {0, 0, 0}};
    real bias = 0;
    real gain = 1;
    if (steps_of(epilogue) & STEP_BIAS)
        bias = load_element(layout->bias_type, epilogue->bias, offset_in(&layout->bias, at));
    if (steps_of(epilogue) & STEP_NORMALIZE) {
        const Normalization norm = normalization_at(epilogue, offset_in(&layout->statistics, at));
        bias = normalized(norm, bias);
        gain = norm.gain;
    }
    const ScaleBias folded = {(Value)(epilogue->scalars.alpha * gain), (Value)bias, (Value)gain};
    return folded;
}

// The rest of an Epilogue, as values that no store can change, so that a loop need not reload them.
typedef struct {
    GLOBAL void* output;
    GLOBAL const void* residual;
    bool blends;
    bool has_residual;
    real beta;
    real residual_scale;
    Activation activation;
} FoldedEpilogue;

// A constant `false` leaves the old output and the residual out of the code.
FUNCTION FoldedEpilogue fold(const Epilogue* epilogue, bool may_have_addends) {
    const int steps = may_have_addends ? steps_of(epilogue) : 0;
    const FoldedEpilogue folded = {epilogue->output,          epilogue->residual,
                                   (steps & STEP_BLEND) != 0, (steps & STEP_RESIDUAL) != 0,
                                   epilogue->scalars.beta,    epilogue->scalars.residual_scale,
                                   activation_of(epilogue)};
    return folded;
}

// All but the activation. An addend that the epilogue lacks may have any value.
FUNCTION Value scale_and_add(FoldedEpilogue epilogue, ScaleBias column, Value accumulator,
                             Value old_output, Value residual) {
    Value value = accumulator * column.scale + column.bias;
    if (epilogue.blends) value += column.gain * epilogue.beta * old_output;
    if (epilogue.has_residual) value += column.gain * epilogue.residual_scale * residual;
    return value;
}

FUNCTION Value apply_folded(FoldedEpilogue epilogue, ScaleBias column, Value accumulator,
                            Value old_output, Value residual) {
    return activate_output(epilogue.activation,
                           scale_and_add(epilogue, column, accumulator, old_output, residual));
}
