// The folded epilogue on a vector of neighbouring outputs, and the promotion of such vectors. A
// chain is short beside a CPU's other work, so one program serves sums of any length.
//
// This file must come before any other that includes an epilogue, since it chooses their Value.
#pragma once

#include "kernels_cl/cpu/vectors.cl"

#define VALUE Vector
#define PROMOTES 1
typedef Vector Accumulator;
#include "kernels_cl/common/folded_epilogue.cl"
#include "kernels_cl/common/promotion.cl"

// Lane i has the numbers of `batch + i * batch_step` and `column + i * column_step`. Lanes from
// `count` on repeat the last.
STAGE void load_scale_bias(ScaleBias* lanes, const Epilogue* epilogue, int batch, int batch_step,
                           int column, int column_step, int count) {
    NO_UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
        const int steps = min(lane, count - 1);
        const ScaleBias one =
            scale_bias_of(epilogue, batch + steps * batch_step, column + steps * column_step);
        ((float*)&lanes->scale)[lane] = one.scale.s0;
        ((float*)&lanes->bias)[lane] = one.bias.s0;
        ((float*)&lanes->gain)[lane] = one.gain.s0;
    }
}

// Stores the first `count` lanes.
FUNCTION void store_folded(FoldedEpilogue epilogue, index_t offset, Vector acc, ScaleBias scales,
                           int count) {
    const Vector old =
        epilogue.blends ? load_some(OUTPUT_TYPE, epilogue.output, offset, count, 0) : 0;
    const Vector residual =
        epilogue.has_residual ? load_some(OUTPUT_TYPE, epilogue.residual, offset, count, 0) : 0;
    store_some(epilogue.output, offset, count, apply_folded(epilogue, scales, acc, old, residual));
}

// The usual epilogue reads no tensor and only clamps. Asking that once for many vectors saves most
// of the instructions of storing them, and such a store can safely be repeated.
FUNCTION bool is_plain(FoldedEpilogue epilogue) {
    return ACTIVATION_CLAMPS && !epilogue.blends && !epilogue.has_residual;
}

FUNCTION void store_plainly(FoldedEpilogue epilogue, index_t offset, Vector acc, ScaleBias scales) {
    epilogue.blends = epilogue.has_residual = false;
    store_folded(epilogue, offset, acc, scales, WIDTH);
}

// Through the general epilogue.
STAGE void store_single(const Epilogue* epilogue, const Position* at, float value) {
    store_output(epilogue, *at, value);
}
