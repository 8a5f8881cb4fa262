// The folded epilogue on a vector of neighbouring outputs, and the promotion of such vectors. A
// chain is short beside a CPU's other work, so one program serves sums of any length.
//
// This file must come before any other that includes an epilogue, since it chooses their Value.
#pragma once

#include "kernels_cl/cpu/gemm/vector_list.cl"

#define VALUE Vector
#define PROMOTES 1
typedef Vector Accumulator;
#include "kernels_cl/common/folded_epilogue.cl"
#include "kernels_cl/common/promotion.cl"

// Lane i has the numbers of `batch + i * batch_step` and `column + i * column_step`. Lanes from
// `count` on repeat the last.
STAGE void load_scale_bias(ScaleBias* lanes, const Epilogue* epilogue, int batch, int batch_step,
                           int column, int column_step, int count) {
    if (!(steps_of(epilogue) & COLUMN_STEPS)) {
        *lanes = scale_bias_of(epilogue, batch, column);
        return;
    }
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
    store_leading(epilogue.output, offset, count,
                  apply_folded(epilogue, scales, acc, old, residual));
}

// The usual epilogue reads no tensor and only clamps. Asking that once for many vectors saves most
// of the instructions of storing them.
FUNCTION bool is_plain(FoldedEpilogue epilogue) {
    return ACTIVATION_CLAMPS && !epilogue.blends && !epilogue.has_residual;
}

// Most calls have no epilogue at all, whose instructions would be a fifth of a short K's.
FUNCTION bool changes_nothing(const Epilogue* epilogue) {
    return steps_of(epilogue) == 0 && epilogue->layout->activation == ACTIVATION_IDENTITY &&
           epilogue->scalars.alpha == 1;
}

FUNCTION void store_plainly(FoldedEpilogue epilogue, index_t offset, Vector acc, ScaleBias scales,
                            int count) {
    epilogue.blends = epilogue.has_residual = false;
    store_folded(epilogue, offset, acc, scales, count);
}

FUNCTION void add_quad(Vector* acc, global const void* addend, index_t index, VectorList list,
                       Vector factors, long i) {
    Vector quad[4];
    load_quad(quad, OUTPUT_TYPE, addend, index, list);
    UNROLL
    for (int row = 0; row < 4; ++row)
        acc[slot_of(list, list.slots, i + row)] += factors * quad[row];
}

// Adds an addend, times a factor for each lane, to a list's vectors.
STAGE void add_gathered(Vector* acc, global const void* addend, const VectorList* given,
                        const Vector* factors) {
    const VectorList list = *given;
    if (has_dense_lanes(list)) {
        NO_UNROLL
        for (int i = 0; i < list.in_tensor.count; ++i) {
            acc[slot_of(list, list.slots, i)] +=
                *factors *
                load_vector_of(OUTPUT_TYPE, addend, list.origin + list.in_tensor.offsets[i]);
        }
        return;
    }
    FOR_EACH_QUAD(list, OUTPUT_TYPE, addend, add_quad(acc, addend, index, list, *factors, i),
                  acc[slot_of(list, list.slots, i)] +=
                  *factors * load_lanes(OUTPUT_TYPE, addend, index, list));
}

// Leaves only the activation to be applied to the accumulators.
FUNCTION void add_addends(FoldedEpilogue epilogue, ScaleBias scales, Vector* acc,
                          const VectorList* list) {
    NO_UNROLL
    for (int i = 0; i < list->in_tensor.count; ++i) {
        Vector* own = acc + slot_of(*list, list->slots, i);
        *own = *own * scales.scale + scales.bias;
    }
    const Vector factors[] = {scales.gain * epilogue.beta, scales.gain * epilogue.residual_scale};
    if (epilogue.blends) add_gathered(acc, epilogue.output, list, &factors[0]);
    if (epilogue.has_residual) add_gathered(acc, epilogue.residual, list, &factors[1]);
}

FUNCTION void scatter_quad(FoldedEpilogue epilogue, ScaleBias scales, const Vector* acc,
                           index_t index, VectorList list, bool has_slots, long i) {
    Vector quad[4];
    UNROLL
    for (int row = 0; row < 4; ++row)
        quad[row] = apply_folded(epilogue, scales, acc[slot_of(list, has_slots, i + row)], 0, 0);
    store_quad(epilogue.output, index, list, quad);
}

// Stores a list of accumulators through the folded epilogue, and may overwrite them.
FUNCTION void scatter_from(FoldedEpilogue epilogue, ScaleBias scales, Vector* acc,
                           const VectorList* given, bool has_slots) {
    const VectorList list = *given;
    if (epilogue.blends || epilogue.has_residual) {
        add_addends(epilogue, scales, acc, given);
        scales.scale = 1;
        scales.bias = 0;
    }
    epilogue.blends = epilogue.has_residual = false;
    if (list.lane_stride != 1) {
        FOR_EACH_QUAD(
            list, OUTPUT_TYPE, epilogue.output,
            scatter_quad(epilogue, scales, acc, index, list, has_slots, i),
            store_lanes(epilogue.output, index, list,
                        apply_folded(epilogue, scales, acc[slot_of(list, has_slots, i)], 0, 0)));
        return;
    }
    epilogue.output = (global char*)epilogue.output + list.origin * BYTES_OF(OUTPUT_TYPE);
#pragma unroll 2
    for (long i = 0; i < list.in_tensor.count; ++i) {
        const index_t index = list.in_tensor.offsets[i];
        PREFETCH(epilogue.output, (index + CACHE_LINE_ELEMENTS) * BYTES_OF(OUTPUT_TYPE), 2);
        store_plainly(epilogue, index, acc[slot_of(list, has_slots, i)], scales, list.lanes);
    }
}

STAGE void scatter_vectors(const FoldedEpilogue* epilogue, const ScaleBias* scales, Vector* acc,
                           const VectorList* list) {
    scatter_from(*epilogue, *scales, acc, list, false);
}

STAGE void scatter_from_slots(const FoldedEpilogue* epilogue, const ScaleBias* scales, Vector* acc,
                              const VectorList* list) {
    scatter_from(*epilogue, *scales, acc, list, true);
}

// The epilogue of one split of K, whose partial sums must not be scaled.
FUNCTION Epilogue epilogue_of_split(Epilogue epilogue, int split, int splits, index_t results) {
    if (splits == 1) return epilogue;
    epilogue.output = (global float*)epilogue.output + split * results;
    epilogue.scalars.alpha = 1;
    return epilogue;
}

// Through the general epilogue.
STAGE void store_single(const Epilogue* epilogue, const Position* at, float value) {
    store_output(epilogue, *at, value);
}
