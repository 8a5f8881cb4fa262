// What the two kernels of attention's backward pass share. With P as the softmax of the scores S,
//
//   dP = dropout(dO V^T)     delta = rowsum(dO * O)     dS = P * (dP - delta)
//   dV = dropout(P)^T dO     dQ = scale dS K            dK = scale dS^T Q
//
// dq.cl runs first, and leaves each query's delta for dkv.cl.
#pragma once

#include "kernels_cl/portable/attention/tiles.cl"

// Where a query's delta lies. `number` counts the launch's key heads.
FUNCTION int index_of_delta(const Head* head, int number, Token query) {
    const int sharer = query.head - head->key_head * sharers_of(head);
    return (number * sharers_of(head) + sharer) * head->shape->queries + query.position;
}

// A bias may be as low as a float goes, and then must not be multiplied before it is shifted.
FUNCTION float weight_of(float score, float shift, const Head* head) {
    return quick_exp2(SCALES_FIRST ? (score - shift) * LOG2_E
                                   : fma(score, head->factors.scale * LOG2_E, shift * -LOG2_E));
}

FUNCTION float score_gradient(float weight, float of_weight, float delta, const Head* head) {
    const bool scales = DROPS || !LACKS_FACTORS;
    return weight * ((scales ? of_weight * head->factors.dp_scale : of_weight) - delta);
}

FUNCTION void store_gradient(LOCAL TileMemory* memory, const Sums* sums, float factor,
                             Window window, int slice) {
    float factors[OWN_ROWS];
    FOR_EACH_ROW(row) factors[row] = factor;
    store_sums(memory, sums, factors, window, slice);
}
