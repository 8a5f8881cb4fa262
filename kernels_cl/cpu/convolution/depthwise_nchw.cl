// Depthwise convolution on a CPU, one plane at a time, for tensors with their channels first.
// Shapes here are always those of a forward convolution, or of a data gradient's phase.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/cpu/convolution/padded_tiles.cl"

#define BLOCK_VECTORS (MAX_BLOCK_FLOATS / WIDTH + STRIP)

typedef struct {
    Position at;
    Patch outputs;
    int vectors;  // Of its accumulators, in whole strips.
} Block;

FUNCTION Block block_of(const Correlation* shape, const DepthwiseTiling* tiling, int channel,
                        int number) {
    Position at = decompose(number, &tiling->blocks);
    at.group = channel;
    at.spatial[1] *= tiling->height;
    at.spatial[2] *= tiling->width;
    const View* view = &shape->epilogue.output;
    const Patch outputs = {offset_in(view, at), view->spatial[1], view->spatial[2],
                           min(tiling->height, shape->axes[1].output - at.spatial[1]),
                           min(tiling->width, shape->axes[2].output - at.spatial[2])};
    const int last = (outputs.rows - 1) * tiling->pitch + outputs.columns - 1;
    const Block block = {at, outputs, (last / (STRIP * WIDTH) + 1) * STRIP};
    return block;
}

// Fills the padded tiles for one layer of the filter, unless that meets only padding.
FUNCTION bool meet_layer(PaddedTiles* tiles, global const void* input, const Block* block,
                         int tap) {
    const Axis axis = tiles->shape->axes[0];
    const int layer = coordinate_of(axis, block->at.spatial[0], tap);
    if (!is_within(layer, axis.input)) return false;
    fill_tiles(tiles, input, &block->at, layer);
    return true;
}

// Loads a block of a tensor that is laid out like the output, with zeros between the rows.
FUNCTION void gather_outputs(Vector* to, int pitch, global const void* base, const Block* block) {
    clear_vectors(to, block->vectors);
    gather_patch((float*)to, pitch, base, &block->outputs);
}

STAGE void add_taps(Vector* acc, int vectors, const PaddedTiles* tiles, const float* weights,
                    int first_tap, int end_tap) {
    for (int first = 0; first < vectors; first += STRIP) {
        Vector strip[STRIP];
        UNROLL
        for (int i = 0; i < STRIP; ++i) strip[i] = acc[first + i];
        NO_UNROLL
        for (int tap = first_tap; tap < end_tap; ++tap) {
            UNROLL
            for (int i = 0; i < STRIP; ++i)
                strip[i] += weights[tap] * read_tap(tiles, tap, first + i);
        }
        UNROLL
        for (int i = 0; i < STRIP; ++i) acc[first + i] = strip[i];
    }
}

FUNCTION void add_layer(Promoter* promoter, const PaddedTiles* tiles, const float* weights) {
    for (int first = 0; first < tiles->taps; first += MAX_CHAIN) {
        const int end = min(first + MAX_CHAIN, tiles->taps);
        promote_before(promoter, end - first);
        add_taps(promoter->accumulators, promoter->count, tiles, weights, first, end);
    }
}

STAGE void store_block(const FoldedEpilogue* given, const ScaleBias* scales, Vector* acc, int pitch,
                       const Block* block) {
    const FoldedEpilogue epilogue = *given;
    Vector old[BLOCK_VECTORS];
    Vector residual[BLOCK_VECTORS];
    if (epilogue.blends) gather_outputs(old, pitch, epilogue.output, block);
    if (epilogue.has_residual) gather_outputs(residual, pitch, epilogue.residual, block);
    for (int i = 0; i < block->vectors; ++i)
        acc[i] = apply_folded(epilogue, *scales, acc[i], old[i], residual[i]);
    scatter_patch((const float*)acc, pitch, epilogue.output, &block->outputs);
}

FUNCTION void load_filter(float* filter, const View* view, const IndexShape* taps,
                          global const void* weights, int channel) {
    NO_UNROLL
    for (int tap = 0; tap < taps->count; ++tap) {
        Position at = decompose(tap, taps);
        at.group = channel;
        filter[tap] = load_element(TYPE, weights, offset_in(view, at));
    }
}

// The grid's first axis divides the blocks, and its second the channels.
CPU_KERNEL convolve_depthwise_nchw(const Correlation shape, const DepthwiseTiling tiling,
                                   BUFFER(const void, input), BUFFER(const void, weights),
                                   EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const FoldedEpilogue folded = fold(&epilogue, true);
    const Range blocks = own_range(0, tiling.blocks.count);
    const Range channels = own_range(1, shape.groups);
    PaddedTiles tiles;
    open_tiles(&tiles, &shape, &tiling);
    for (int channel = channels.first; channel < channels.first + channels.count; ++channel) {
        float filter[MAX_NCHW_TAPS];
        load_filter(filter, &shape.weights, &tiling.filter, START_OF(weights), channel);
        const ScaleBias scales = scale_bias_of(&epilogue, channel, 0);
        for (int number = blocks.first; number < blocks.first + blocks.count; ++number) {
            const Block block = block_of(&shape, &tiling, channel, number);
            Vector acc[BLOCK_VECTORS];
            clear_vectors(acc, block.vectors);
            PROMOTER(promoter, acc);
            promoter.count = block.vectors;
            for (int layer = 0; layer < shape.axes[0].taps; ++layer) {
                if (meet_layer(&tiles, START_OF(input), &block, layer))
                    add_layer(&promoter, &tiles, filter + layer * tiles.taps);
            }
            restore_totals(&promoter);
            store_block(&folded, &scales, acc, tiling.pitch, &block);
        }
    }
}

FUNCTION WIDE(int) lane_numbers() {
    const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return WIDE(vload)(0, numbers);
}

// The lanes between the rows are left out, though their gradients are zeros: an infinity that they
// meet would make a NaN.
STAGE void add_wgrad(Vector* acc, const PaddedTiles* tiles, const Vector* gradients,
                     const Block* block, const WIDE(int) * first_columns) {
    const int pitch = tiles->tiling->pitch;
    const int advance = WIDTH % pitch;
    WIDE(int) columns = *first_columns;
    for (int first = 0; first < block->vectors; first += STRIP) {
        WIDE(int) is_output[STRIP];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            is_output[i] = (columns < block->outputs.columns) &
                           (lane_numbers() + (first + i) * WIDTH < block->outputs.rows * pitch);
            columns += advance;
            columns -= (columns >= pitch) & pitch;
        }
        NO_UNROLL
        for (int tap = 0; tap < tiles->taps; ++tap) {
            Vector sum = 0;
            UNROLL
            for (int i = 0; i < STRIP; ++i) {
                const Vector inputs = read_tap(tiles, tap, first + i);
                sum += gradients[first + i] * (is_output[i] ? inputs : (Vector)0);
            }
            acc[tap] += sum;
        }
    }
}

FUNCTION float sum_of_lanes(const Vector* vector) {
    float sum = 0;
    NO_UNROLL
    for (int lane = 0; lane < WIDTH; ++lane) sum += ((const float*)vector)[lane];
    return sum;
}

// Each part of the blocks leaves partial sums for gemm/split_k.cl.
CPU_KERNEL depthwise_wgrad_nchw(const Correlation shape, const DepthwiseTiling tiling,
                                BUFFER(const void, x), BUFFER(const void, dy),
                                BUFFER(float, partials)) {
    global float* partials = START_OF(partials);
    const Range blocks = own_range(0, tiling.blocks.count);
    const Range channels = own_range(1, shape.groups);
    PaddedTiles tiles;
    open_tiles(&tiles, &shape, &tiling);
    const WIDE(int) first_columns = lane_numbers() % tiling.pitch;
    for (int channel = channels.first; channel < channels.first + channels.count; ++channel) {
        Vector acc[MAX_NCHW_TAPS];
        clear_vectors(acc, tiling.filter.count);
        PROMOTER(promoter, acc);
        promoter.count = tiling.filter.count;
        for (int number = blocks.first; number < blocks.first + blocks.count; ++number) {
            const Block block = block_of(&shape, &tiling, channel, number);
            promote_before(&promoter, block.vectors / STRIP);
            Vector gradients[BLOCK_VECTORS];
            gather_outputs(gradients, tiling.pitch, START_OF(dy), &block);
            for (int layer = 0; layer < shape.axes[0].taps; ++layer) {
                if (meet_layer(&tiles, START_OF(x), &block, layer))
                    add_wgrad(acc + layer * tiles.taps, &tiles, gradients, &block, &first_columns);
            }
        }
        restore_totals(&promoter);
        global float* to =
            partials + ((long)group_id(0) * shape.groups + channel) * tiling.filter.count;
        for (int tap = 0; tap < tiling.filter.count; ++tap) to[tap] = sum_of_lanes(acc + tap);
    }
}
