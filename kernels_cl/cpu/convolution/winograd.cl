// Winograd's F(2x2, 3x3) on a CPU, for tensors with their channels last.
//
// One kernel transforms the weights into a panel for each point. In the other, an item transforms a
// block of patches, which stays in its caches, and then for each panel multiplies all the points
// and transforms them into outputs. Every transform works on a vector of channels or filters.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/common/plain_sum.cl"
#include "kernels_cl/cpu/gemm/atom.cl"
#include "kernels_cl/portable/convolution/winograd.h"

typedef Vector Transformed;
#include "kernels_cl/common/winograd_transforms.cl"

FUNCTION Vector* panel_at(const Correlation* shape, const VectorWinograd* plan,
                          global char* transformed, int panel, int point, int channel) {
    const long matrix = ((long)group_id(2) * plan->panels + panel) * POINTS + point;
    return (Vector*)as_private(transformed) + (matrix * shape->channels + channel) * TILE_VECTORS;
}

// Takes WIDTH filters and WIDTH channels from `corner` on. `first` is the place of the first point
// and channel in a buffer of POINTS by WIDTH rows of a panel.
STAGE void transform_filters(Vector* first, const View* view, global const void* weights,
                             Position corner) {
    Vector taps[9][WIDTH];
    NO_UNROLL
    for (int tap = 0; tap < 9; ++tap) {
        corner.spatial[1] = tap / 3;
        corner.spatial[2] = tap % 3;
        load_square(taps[tap], weights, offset_in(view, corner), view->outer, view->inner);
    }
    NO_UNROLL
    for (int channel = 0; channel < WIDTH; ++channel) {
        Vector square[POINTS] = {0};
        UNROLL
        for (int tap = 0; tap < 9; ++tap) square[tap / 3 * SIDE + tap % 3] = taps[tap][channel];
        TRANSFORM(transform_filter_1d, square);
        UNROLL
        for (int point = 0; point < POINTS; ++point) {
            first[(point * WIDTH + channel) * TILE_VECTORS] = square[point];
        }
    }
}

// The grid is panels by 1 by groups. Columns past the last filter repeat the last vector.
CPU_KERNEL transform_weights(const Correlation shape, const VectorWinograd plan,
                             BUFFER(const void, weights), BUFFER(char, transformed)) {
    const int panel = group_id(0);
    for (int channel = 0; channel < shape.channels; channel += WIDTH) {
        // The points lie a power of two apart, and written in turn they would evict one another.
        Vector rows[POINTS][WIDTH * TILE_VECTORS];
        NO_UNROLL
        for (int i = 0; i < TILE_VECTORS; ++i) {
            const int filter = min(panel * PANEL + i * WIDTH, shape.filters - WIDTH);
            const Position corner = {group_id(2), filter, channel, {0, 0, 0}};
            transform_filters(&rows[0][i], &shape.weights, START_OF(weights), corner);
        }
        NO_UNROLL
        for (int point = 0; point < POINTS; ++point) {
            Vector* to = panel_at(&shape, &plan, START_OF(transformed), panel, point, channel);
            for (int i = 0; i < WIDTH * TILE_VECTORS; ++i) to[i] = rows[point][i];
        }
    }
}

// Both are padded to an odd number of cache lines, to spread them over the cache's sets.
#define SLOT_FLOATS (WINOGRAD_CHUNK + 16)
#define POINT_FLOATS (WINOGRAD_SLOTS * SLOT_FLOATS + 16)

typedef struct {
    int count;
    int rows;  // The count, rounded up to whole register tiles.
    Position corners[WINOGRAD_SLOTS];
} Block;

// Rows past the end repeat the last tile.
FUNCTION void locate_block(Block* block, const IndexShape* tiles) {
    const int parts = (tiles->count - 1) / TILE_ROWS + 1;
    const int first = share_start(group_id(0), group_count(0), parts) * TILE_ROWS;
    block->rows = share_start(group_id(0) + 1, group_count(0), parts) * TILE_ROWS - first;
    block->count = min(block->rows, tiles->count - first);
    NO_UNROLL
    for (int row = 0; row < block->rows; ++row) {
        block->corners[row] = corner_of_tile(tiles, group_id(2), first + row);
    }
}

// `first` is the tile's slot for the first point and chunk, and its other chunks are `rows` apart.
STAGE void transform_patch(float* first, int rows, const Correlation* shape,
                           global const void* input, Position corner) {
    const Axis* axes = shape->axes;
    corner.spatial[0] *= axes[0].stride;
    FOR_EACH_SPATIAL_AXIS(axis) corner.spatial[axis] -= axes[axis].padding;
    int is_read = 0;
    for (int point = 0; is_within(corner.spatial[0], axes[0].input) && point < POINTS; ++point) {
        is_read |= (is_within(corner.spatial[1] + point / SIDE, axes[1].input) &
                    is_within(corner.spatial[2] + point % SIDE, axes[2].input))
                   << point;
    }
    const index_t origin = offset_in(&shape->input, corner);
    const index_t down = shape->input.spatial[1];
    const index_t across = shape->input.spatial[2];
    for (int channel = 0; channel < shape->channels; channel += WIDTH) {
        Vector square[POINTS];
        UNROLL
        for (int point = 0; point < POINTS; ++point) {
            const index_t offset = origin + point / SIDE * down + point % SIDE * across + channel;
            square[point] = is_read >> point & 1 ? load_vector(input, offset) : (Vector)0;
        }
        TRANSFORM(transform_input_1d, square);
        float* to =
            first + channel / WINOGRAD_CHUNK * rows * SLOT_FLOATS + channel % WINOGRAD_CHUNK;
        UNROLL
        for (int point = 0; point < POINTS; ++point) {
            *(Vector*)(to + point * POINT_FLOATS) = square[point];
        }
    }
}

// The accumulators of one point, likewise padded.
#define POINT_VECTORS ((WINOGRAD_SLOTS + 1) * TILE_VECTORS)

// `corner` names the vector's first filter.
STAGE void recompute_tile(const FoldedEpilogue* epilogue, const PlainOperands* operands,
                          Position corner, const ScaleBias* scales) {
    NO_UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (!has_output(operands->shape, corner, step)) continue;
        Position at = moved_in_tile(corner, step);
        const index_t offset = offset_in(&operands->shape->epilogue.output, at);
        Vector acc = NAN;
        const int lanes = window_holds_nan(operands, at) ? 0 : WIDTH;
        NO_UNROLL
        for (int lane = 0; lane < lanes; ++lane, ++at.inner)
            ((float*)&acc)[lane] = plain_sum(operands, at);
        store_folded(*epilogue, offset, acc, *scales, WIDTH);
    }
}

// `acc` are those of the first point. Returns false if the tile is left for recompute_tile().
FUNCTION bool store_tile(FoldedEpilogue epilogue, const Correlation* shape, Position corner,
                         const Vector* acc, ScaleBias scales) {
    Vector square[POINTS];
    UNROLL
    for (int point = 0; point < POINTS; ++point) square[point] = acc[point * POINT_VECTORS];
    const Vector squares = sum_of_squares(square);
    TRANSFORM(transform_output_1d, square);
    if (!all(squares < limit_of_squares(square))) return false;
    const index_t first = offset_in(&shape->epilogue.output, corner);
    UNROLL
    for (int i = 0; i < 4; ++i) {
        const Position step = {0, 0, 0, {0, i / 2, i % 2}};
        if (has_output(shape, corner, step)) {
            store_folded(epilogue, first + step_in(&shape->epilogue.output, step),
                         square[i / 2 * SIDE + i % 2], scales, WIDTH);
        }
    }
    return true;
}

// `weights` are those of the first point.
STAGE void multiply_points(Vector* acc, const float* patches, int rows, const Vector* weights,
                           int channels) {
    for (int point = 0; point < POINTS; ++point) {
        const float* slot = patches + point * POINT_FLOATS;
        for (int done = 0; done < channels; done += WINOGRAD_CHUNK) {
            const int k = min(WINOGRAD_CHUNK, channels - done);
            for (int row = 0; row < rows; row += TILE_ROWS) {
                const float* slots[TILE_ROWS];
                UNROLL
                for (int i = 0; i < TILE_ROWS; ++i) slots[i] = slot + i * SLOT_FLOATS;
                Tile tile;
                Vector* partial = acc + point * POINT_VECTORS + row * TILE_VECTORS;
                multiply_tile(tile, TILE_VECTORS, slots, 1, weights, k);
                if (done > 0) add_spilled(tile, TILE_VECTORS, partial);
                spill_tile(tile, TILE_VECTORS, partial);
                slot += TILE_ROWS * SLOT_FLOATS;
            }
            weights += k * TILE_VECTORS;
        }
    }
}

// The grid is blocks of tiles by ranges of the panels by groups.
CPU_KERNEL convolve_winograd(const Correlation shape, const VectorWinograd plan,
                             BUFFER(const void, input), BUFFER(const void, weights),
                             BUFFER(char, transformed), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const FoldedEpilogue folded = fold(&epilogue, true);
    const PlainOperands operands = {&shape, TYPE, START_OF(input), START_OF(weights)};
    Block block;
    locate_block(&block, &plan.tiles);
    float patches[POINTS * POINT_FLOATS] __attribute__((aligned(64)));
    for (int row = 0; row < block.rows; ++row) {
        transform_patch(patches + row * SLOT_FLOATS, block.rows, &shape, START_OF(input),
                        block.corners[row]);
    }

    Vector acc[POINTS * POINT_VECTORS];
    const int end = share_start(group_id(1) + 1, group_count(1), plan.panels);
    for (int panel = share_start(group_id(1), group_count(1), plan.panels); panel < end; ++panel) {
        multiply_points(acc, patches, block.rows,
                        panel_at(&shape, &plan, START_OF(transformed), panel, 0, 0),
                        shape.channels);
        const int vectors = min(PANEL, shape.filters - panel * PANEL) / WIDTH;
        ScaleBias panel_scales[TILE_VECTORS];
        for (int i = 0; i < vectors; ++i)
            load_scale_bias(&panel_scales[i], &epilogue, group_id(2), 0, panel * PANEL + i * WIDTH,
                            1, WIDTH);
        for (int row = 0; row < block.count; ++row) {
            Position corner = block.corners[row];
            NO_UNROLL
            for (int i = 0; i < vectors; ++i) {
                corner.inner = panel * PANEL + i * WIDTH;
                const ScaleBias* scales = &panel_scales[i];
                if (store_tile(folded, &shape, corner, acc + row * TILE_VECTORS + i, *scales))
                    continue;
                // A copy, so that the one above can stay in registers.
                const FoldedEpilogue copy = folded;
                recompute_tile(&copy, &operands, corner, scales);
            }
        }
    }
}
