// Packs a correlation's weights into the panels that multiply.cl reads, a chunk of the depth at a
// time.
#pragma once

#include "kernels_cl/cpu/multiply.cl"
#include "kernels_cl/cpu/walk.cl"

// Where the first filter of a group has each of a chunk's terms.
STAGE void list_weights(index_t* offsets, const Correlation* shape, const Digits* depth, int group,
                        Range chunk) {
    const View* view = &shape->weights;
    for (int step = 0; step < chunk.count;) {
        const Position tap = split_digits(chunk.first + step, depth);
        const Position at = {group, 0, tap.outer, {tap.spatial[0], tap.spatial[1], tap.spatial[2]}};
        const index_t stride = has_fast_planes(depth) ? view->inner : view->spatial[2];
        const int end = min(step + rest_of_run(depth, tap), chunk.count);
        for (index_t offset = offset_in(view, at); step < end; ++step, offset += stride) {
            offsets[step] = offset;
        }
    }
}

// Columns past the last filter repeat it, and their sums are never stored.
FUNCTION Vector gather_filters(const Correlation* shape, global const void* weights, index_t offset,
                               int first) {
    float lanes[WIDTH];
    UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) {
        const int filter = min(first + lane, shape->filters - 1);
        lanes[lane] = load_element(TYPE, weights, offset + filter * shape->weights.outer);
    }
    return WIDE(vload)(0, lanes);
}

// For a whole panel of filters that are neighbours, as those of both gradients mostly are.
FUNCTION void copy_rows(global const void* weights, const index_t* offsets, int depth, int filter,
                        Vector* packed) {
    NO_UNROLL
    for (int step = 0; step < depth; ++step) {
        const index_t later = offsets[min(step + LINES_AHEAD, depth - 1)];
        UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            fetch_ahead(weights, later + filter + i * WIDTH);
            packed[step * TILE_VECTORS + i] =
                load_vector(weights, offsets[step] + filter + i * WIDTH);
        }
    }
}

STAGE void pack_chunk(const Correlation* shape, global const void* weights, const index_t* offsets,
                      int depth, int panel, Vector* packed) {
    const index_t stride = shape->weights.outer;
    if (stride == 1 && (panel + 1) * PANEL <= shape->filters) {
        copy_rows(weights, offsets, depth, panel * PANEL, packed);
        return;
    }
    for (int step = 0; step < depth;) {
        const bool is_whole = (panel + 1) * PANEL <= shape->filters || shape->filters % WIDTH == 0;
        const bool is_square = stride != 1 && is_whole && starts_vector(offsets, step, depth);
        NO_UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            const int filter = panel * PANEL + i * WIDTH;
            if (filter >= shape->filters) break;
            Vector* to = packed + step * TILE_VECTORS + i;
            if (is_square) {
                Vector square[WIDTH];
                load_square(square, weights, offsets[step] + filter * stride, stride, 1);
                UNROLL
                for (int row = 0; row < WIDTH; ++row) to[row * TILE_VECTORS] = square[row];
            } else if (stride == 1 && filter + WIDTH <= shape->filters) {
                *to = load_vector(weights, offsets[step] + filter);
            } else {
                *to = gather_filters(shape, weights, offsets[step], filter);
            }
        }
        step += is_square ? WIDTH : 1;
    }
}
