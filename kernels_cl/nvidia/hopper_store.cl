// The epilogue on Hopper. A warpgroup finishes 64 rows by 64 filters at a time into a box in local
// memory, which the copy engine stores while the next is finished into a second box.
#pragma once

#include "kernels_cl/nvidia/hopper_pipeline.cl"

#define SUMS_PER_BOX (BOX_SIDE / 2)

typedef struct {
    ulong map;
    uint box;  // The two boxes differ in one bit of their offset.
    uint offset;
} Outlet;

FUNCTION bool leads_warpgroup() {
    return local_id() % WARPGROUP_THREADS == 0;
}

// The terms of two neighbouring filters. Each lane loads one pair of a box's 64, and the lanes pass
// them round, which needs neither local memory nor a barrier.
typedef struct {
    FilterTerms filters[2];
} PairTerms;

FUNCTION PairTerms load_pair_terms(const Epilogue* epilogue, int first_filter) {
    const int filter = min(first_filter + 2 * lane(), epilogue->shape->filters - 2);
    const PairTerms terms = {
        {filter_terms(epilogue, 0, filter), filter_terms(epilogue, 0, filter + 1)}};
    return terms;
}

FUNCTION FilterTerms terms_of_lane(const Epilogue* epilogue, FilterTerms terms, int source) {
    if (has_step(epilogue, STEP_BIAS | STEP_NORMALIZE))
        terms.shift = value_of_lane(terms.shift, source);
    if (has_step(epilogue, STEP_NORMALIZE)) {
        terms.gain = value_of_lane(terms.gain, source);
        terms.scale = terms.gain * epilogue->scalars.alpha;
    }
    return terms;
}

// The offset of one of a box's rows in the output and the residual, or -1 if it is outside them.
FUNCTION index_t row_offset(const Correlation* shape, const Boxes* boxes, Position corner,
                            int row) {
    const Position point = split_digits(row, &boxes->points);
    corner.outer += point.outer;
    bool inside = row < boxes->points.count && corner.outer < shape->images;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        corner.spatial[axis] += point.spatial[axis];
        inside &= corner.spatial[axis] < shape->axes[axis].output;
    }
    return inside ? offset_in(&shape->output, corner) : -1;
}

FUNCTION void add_pair(float2* sum, float scale, GLOBAL const void* buffer, index_t offset) {
    const uint pair = offset < 0 ? 0 : *(GLOBAL const uint*)((GLOBAL const ushort*)buffer + offset);
    const float2 values = widen_pair(ELEMENT_TYPE, pair);
    sum->x += scale * values.x;
    sum->y += scale * values.y;
}

// Two neighbouring results, packed.
FUNCTION uint finish_pair(const Epilogue* epilogue, const float* sums, PairTerms terms,
                          index_t offset) {
    float first = sums[0] * terms.filters[0].scale + terms.filters[0].shift;
    float second = sums[1] * terms.filters[1].scale + terms.filters[1].shift;
    if (has_step(epilogue, STEP_BLEND | STEP_RESIDUAL)) {
        const EpilogueScalars* scalars = &epilogue->scalars;
        float2 added = make_float2(-0.0f, -0.0f);
        if (has_step(epilogue, STEP_BLEND))
            add_pair(&added, scalars->beta, epilogue->output, offset);
        if (has_step(epilogue, STEP_RESIDUAL))
            add_pair(&added, scalars->residual_scale, epilogue->residual, offset);
        first += added.x * terms.filters[0].gain;
        second += added.y * terms.filters[1].gain;
    }
    const Activation activation = activation_of(epilogue);
    return narrow_pair(ELEMENT_TYPE, activate(activation, first), activate(activation, second));
}

FUNCTION void finish_box(uint* words, const Epilogue* epilogue, const Boxes* boxes, Position corner,
                         const float* sums, PairTerms own_terms) {
    const Correlation* shape = epilogue->shape;
    const index_t rows[2] = {row_offset(shape, boxes, corner, sum_row(0)),
                             row_offset(shape, boxes, corner, sum_row(2))};
    UNROLL
    for (int index = 0; index < SUMS_PER_BOX; index += 4) {
        const int filter = sum_filter(index);
        const PairTerms terms = {{terms_of_lane(epilogue, own_terms.filters[0], filter / 2),
                                  terms_of_lane(epilogue, own_terms.filters[1], filter / 2)}};
        UNROLL
        for (int row = 0; row < 2; ++row) {
            const bool inside = rows[row] >= 0 && corner.inner + filter < shape->filters;
            words[index / 2 + row] = finish_pair(epilogue, &sums[index + 2 * row], terms,
                                                 inside ? rows[row] + filter : -1);
        }
    }
}

// One barrier a box is enough: before it, the leader waits until the other box has been read.
FUNCTION void send_box(Outlet* outlet, Position corner, const uint* words) {
    const uint box = outlet->box + outlet->offset;
    const int row = local_id() % WARPGROUP_THREADS / WAVE_WIDTH * 16 + lane() % 16;
    UNROLL
    for (int piece = 0; piece < 8; piece += 2) {
        const int swizzled_piece = (piece + lane() / 16) ^ (row % 8);
        store_matrices(box + row * LINE_BYTES + swizzled_piece * 16, &words[2 * piece]);
    }
    publish_local_writes();
    if (leads_warpgroup()) await_stored_boxes();
    warpgroup_barrier(warpgroup());
    if (leads_warpgroup()) store_box(outlet->map, corner, box);
    outlet->offset ^= BOX_BYTES;
}

// `terms` are those of the first 64 filters. Each box's are loaded a box ahead, to hide the
// latency.
FUNCTION void store_tile(Outlet* outlet, const Epilogue* epilogue, const Boxes* boxes,
                         int first_block, int first_filter, const BlockSums* sums,
                         PairTerms terms) {
    UNROLL
    for (int index = 0; index < FILTER_BOXES; ++index) {
        const int filter = first_filter + index * BOX_SIDE;
        if (filter >= epilogue->shape->filters) break;
        const PairTerms next_terms = load_pair_terms(epilogue, filter + BOX_SIDE);
        UNROLL
        for (int block = 0; block < WARPGROUP_BLOCKS; ++block) {
            Position corner = box_corner(boxes, first_block + block);
            corner.inner = filter;
            uint words[SUMS_PER_BOX / 2];
            finish_box(words, epilogue, boxes, corner, &sums[block].values[index * SUMS_PER_BOX],
                       terms);
            send_box(outlet, corner, words);
        }
        terms = next_terms;
    }
}
