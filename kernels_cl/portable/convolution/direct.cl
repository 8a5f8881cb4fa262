// Direct convolution. A group copies the patch of input under its tile, halo included, into local
// memory, and slides the filter over it. Each input is fetched once, however many taps meet it, so
// this does best with few channels and large filters.
#include "kernels_cl/portable/convolution/team_tile.cl"

// A thread stages this many elements at a time, so that their latencies overlap.
#define BATCH 4

// The tile's first output.
FUNCTION Position locate_tile(const Rectangles* rectangles, ThreadCoord own) {
    Position at = decompose(own.pixel_tile, &rectangles->tiles);
    at.group = group_id(1);
    at.spatial[1] *= rectangles->height;
    at.spatial[2] *= (int)rectangles->width.value;
    return at;
}

// Stages a row of weights for each channel and tap of a chunk. Filters past the end repeat the
// last.
FUNCTION void stage_weights(LOCAL float* stage, const Correlation* shape, const TeamTile* tile,
                            const IndexShape* taps, GLOBAL const void* weights, Position first) {
    // So many neighbouring threads read along the taps, and each takes a few filters at a time.
    enum { READERS = 32 };
    NO_UNROLL
    for (int index = local_id() % READERS; index < taps->count; index += READERS) {
        const Position tap = decompose(index, taps);
        Position at = {first.group,
                       0,
                       first.inner + tap.outer,
                       {first.spatial[0], tap.spatial[1], tap.spatial[2]}};
        if (at.inner >= shape->channels) continue;
        const int row = (tap.outer * shape->axes[1].taps + tap.spatial[1]) * shape->axes[2].taps +
                        tap.spatial[2];
        for (int column = local_id() / READERS * BATCH; column < tile->filters;
             column += TEAM_TILE_THREADS / READERS * BATCH) {
            float batch[BATCH];
            UNROLL
            for (int i = 0; i < BATCH; ++i) {
                at.outer = min(first.outer + column + i, shape->filters - 1);
                batch[i] = load_element(ELEMENT_TYPE, weights, offset_in(&shape->weights, at));
            }
            *(LOCAL float4*)(stage + row * (tile->filters + WEIGHTS_PADDING) + column) =
                make_float4(batch[0], batch[1], batch[2], batch[3]);
        }
    }
}

FUNCTION int patch_index(const Rectangles* rectangles, int channel, int row, int column) {
    const FastDivmod* lengths = rectangles->patch.spatial;
    return (channel * (int)lengths[1].value + row) * (int)lengths[2].value + column;
}

// `corner` is the tile's first output, with the chunk's first channel.
LARGE_FUNCTION Bits load_for_patch(const Correlation* shape, GLOBAL const void* input,
                                   Position corner, int layer, Position within) {
    Position at = {corner.group,
                   corner.outer,
                   corner.inner + within.outer,
                   {layer * shape->axes[0].dilation, within.spatial[1], within.spatial[2]}};
    bool exists = at.inner < shape->channels;
    FOR_EACH_SPATIAL_AXIS(axis) {
        const Axis along = shape->axes[axis];
        at.spatial[axis] += corner.spatial[axis] * along.stride - along.padding;
        exists &= is_within(at.spatial[axis], along.input);
    }
    return exists ? load_bits(ELEMENT_TYPE, input, offset_in(&shape->input, at), 1) : no_bits();
}

// Elements past the end stand for the last.
FUNCTION void stage_patch(LOCAL float* patch, const Correlation* shape,
                          const Rectangles* rectangles, GLOBAL const void* input, Position corner,
                          int layer) {
    const int count = rectangles->patch.count;
    NO_UNROLL
    for (int first = local_id(); first < count; first += BATCH * TEAM_TILE_THREADS) {
        Bits batch[BATCH];
        int places[BATCH];
        UNROLL
        for (int i = 0; i < BATCH; ++i) {
            const int index = min(first + i * TEAM_TILE_THREADS, count - 1);
            const Position within = decompose(index, &rectangles->patch);
            places[i] = patch_index(rectangles, within.outer, within.spatial[1], within.spatial[2]);
            batch[i] = load_for_patch(shape, input, corner, layer, within);
        }
        UNROLL
        for (int i = 0; i < BATCH; ++i) {
            if (first + i * TEAM_TILE_THREADS < count)
                patch[places[i]] = unpack(ELEMENT_TYPE, batch[i], 0);
        }
    }
}

// For each of a thread's pixels.
typedef struct {
    int windows[THREAD_PIXELS];  // Where its window starts in the patch.
    index_t outputs[THREAD_PIXELS];
} Pixels;

FUNCTION Pixels locate_pixels(const Correlation* shape, const TeamTile* tile,
                              const Rectangles* rectangles, ThreadCoord own, Position corner) {
    const Axis* axes = shape->axes;
    Pixels pixels;
    UNROLL
    for (int i = 0; i < THREAD_PIXELS; ++i) {
        int row = pixel_of(tile, own, i);
        const int column = divmod(&row, rectangles->width);
        Position at = corner;
        at.spatial[1] += row;
        at.spatial[2] += column;
        const bool exists = row < rectangles->height && at.spatial[1] < axes[1].output &&
                            at.spatial[2] < axes[2].output;
        pixels.windows[i] =
            exists ? patch_index(rectangles, 0, row * axes[1].stride, column * axes[2].stride) : 0;
        pixels.outputs[i] = exists ? offset_in(&shape->epilogue.output, at) : NO_PIXEL;
    }
    return pixels;
}

FUNCTION void slide_filter(Accumulators* acc, const Correlation* shape,
                           const Rectangles* rectangles, const Pixels* pixels,
                           LOCAL const float* patch, int channels, LOCAL const float* weights,
                           int pitch) {
    const Axis* axes = shape->axes;
    for (int channel = 0; channel < channels; ++channel) {
        for (int row = 0; row < axes[1].taps; ++row) {
            LOCAL const float* patch_row =
                patch + patch_index(rectangles, channel, row * axes[1].dilation, 0);
            NO_UNROLL
            for (int column = 0; column < axes[2].taps; ++column) {
                float inputs[THREAD_PIXELS];
                UNROLL
                for (int i = 0; i < THREAD_PIXELS; ++i) inputs[i] = patch_row[pixels->windows[i]];
                add_outer_product(acc, inputs, weights);
                patch_row += axes[2].dilation;
                weights += pitch;
            }
        }
    }
}

typedef struct __attribute__((aligned(16))) {
    float stage[STAGE_FLOATS];
    ScaleBias scales[MAX_TILE_FILTERS];
} DirectMemory;

KERNEL(TEAM_TILE_THREADS)
convolve_directly(const Correlation shape, const TeamTile tile, const Rectangles rectangles,
                  BUFFER(const void, input), BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE DirectMemory memory;
    const int pitch = tile.filters + WEIGHTS_PADDING;
    LOCAL float* patch = memory.stage + rectangles.taps.count * pitch;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const ThreadCoord own = thread_coord(&tile);
    Position corner = locate_tile(&rectangles, own);
    const Pixels pixels = locate_pixels(&shape, &tile, &rectangles, own, corner);

    Accumulators acc = {{{0}}};
    PROMOTER(promoter, acc);
    const int layers = shape.axes[0].taps;
    const int steps = (shape.channels + rectangles.chunk - 1) / rectangles.chunk * layers;
    NO_UNROLL
    for (int step = 0; step < steps; ++step) {
        promote_before(&promoter, rectangles.taps.count);
        const int channel = step / layers * rectangles.chunk;
        const Position first = {corner.group, own.tile_filter, channel, {step % layers, 0, 0}};
        stage_weights(memory.stage, &shape, &tile, &rectangles.taps, START_OF(weights), first);
        corner.inner = channel;
        stage_patch(patch, &shape, &rectangles, START_OF(input), corner, step % layers);
        group_barrier();
        slide_filter(&acc, &shape, &rectangles, &pixels, patch,
                     min(rectangles.chunk, shape.channels - channel),
                     memory.stage + own.team_filter, pitch);
        group_barrier();
    }
    restore_totals(&promoter);
    stage_scales(&shape, memory.scales, &epilogue, &tile, own);
    group_barrier();
    store_pixels(&shape, &epilogue, memory.scales, own, pixels.outputs, &acc);
}
