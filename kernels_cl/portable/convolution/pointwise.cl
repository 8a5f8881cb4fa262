// The 1x1 convolution. No two pixels share an input, so the input is prefetched straight into
// registers, a step ahead, and only the weights are staged. Loads and stores have the same vectors.
#include "kernels_cl/portable/convolution/team_tile.cl"

#define STEP_CHANNELS 4
#define CHUNK_CHANNELS 16
#define PITCH (MAX_TILE_FILTERS + WEIGHTS_PADDING)
#define WEIGHTS_PER_THREAD (CHUNK_CHANNELS * MAX_TILE_FILTERS / TEAM_TILE_THREADS)

// Rows past the end repeat the last vector.
FUNCTION Position locate_row(const IndexShape* rows, int row) {
    Position at = decompose(min(row, rows->count - PIXEL_WIDTH), rows);
    at.group = group_id(1);
    return at;
}

FUNCTION int row_of(const TeamTile* tile, ThreadCoord own, int index) {
    return own.pixel_tile * (int)tile->team_threads.value * THREAD_PIXELS +
           pixel_of(tile, own, index);
}

// Where each of a thread's vectors of pixels has its first channel.
typedef struct {
    GLOBAL const void* input;
    index_t starts[THREAD_PIXELS];
} Sources;

FUNCTION Sources locate_sources(const Correlation* shape, const TeamTile* tile,
                                const IndexShape* rows, ThreadCoord own, GLOBAL const void* input) {
    Sources sources;
    sources.input = input;
    UNROLL
    for (int i = 0; i < THREAD_PIXELS; i += PIXEL_WIDTH) {
        const Position at = window_origin(shape, locate_row(rows, row_of(tile, own, i)));
        sources.starts[i] = offset_in(&shape->input, at);
    }
    return sources;
}

typedef struct {
    Bits vectors[THREAD_PIXELS / PIXEL_WIDTH][STEP_CHANNELS / FILTER_WIDTH];
} Step;

// Channels past the end repeat the last vector, and are never multiplied.
LARGE_FUNCTION void load_step(Step* step, const Correlation* shape, const Sources* sources,
                              int first) {
    UNROLL
    for (int i = 0; i < STEP_CHANNELS; i += FILTER_WIDTH) {
        const int channel = min(first + i, shape->channels - FILTER_WIDTH);
        UNROLL
        for (int pixel = 0; pixel < THREAD_PIXELS; pixel += PIXEL_WIDTH) {
            const index_t offset = sources->starts[pixel] + channel * (index_t)shape->input.inner;
            step->vectors[pixel / PIXEL_WIDTH][i / FILTER_WIDTH] =
                load_bits(ELEMENT_TYPE, sources->input, offset, OUTPUT_WIDTH);
        }
    }
}

FUNCTION void add_channel(Accumulators* acc, const Step* step, int channel,
                          LOCAL const float* weights) {
    float inputs[THREAD_PIXELS];
    UNROLL
    for (int pixel = 0; pixel < THREAD_PIXELS; ++pixel) {
        inputs[pixel] =
            unpack(ELEMENT_TYPE, step->vectors[pixel / PIXEL_WIDTH][channel / FILTER_WIDTH],
                   pixel % PIXEL_WIDTH + channel % FILTER_WIDTH);
    }
    add_outer_product(acc, inputs, weights + channel * PITCH);
}

// `steps[0]` holds the chunk's first step, and then the next chunk's. A branch in here would let
// the compiler put the loads off until they are needed.
FUNCTION void add_chunk(Accumulators* acc, Step* steps, const Correlation* shape,
                        const Sources* sources, int first, LOCAL const float* weights) {
    UNROLL
    for (int turn = 0; turn < CHUNK_CHANNELS / STEP_CHANNELS; ++turn) {
        load_step(&steps[(turn + 1) % 2], shape, sources, first + (turn + 1) * STEP_CHANNELS);
        UNROLL
        for (int i = 0; i < STEP_CHANNELS; ++i) {
            add_channel(acc, &steps[turn % 2], i, weights + turn * STEP_CHANNELS * PITCH);
        }
    }
}

// Multiplies the channels from `first` on, which do not fill a chunk.
FUNCTION void add_rest(Accumulators* acc, const Correlation* shape, const Sources* sources,
                       int first, LOCAL const float* weights) {
    NO_UNROLL
    for (int done = 0; first + done < shape->channels; done += STEP_CHANNELS) {
        Step step;
        load_step(&step, shape, sources, first + done);
        UNROLL
        for (int i = 0; i < STEP_CHANNELS; ++i) {
            if (FILTER_WIDTH == 1 && first + done + i >= shape->channels) continue;
            add_channel(acc, &step, i, weights + done * PITCH);
        }
    }
}

// A thread stages one channel of a chunk, for filters that lie this far apart.
#define FILTER_SPREAD (TEAM_TILE_THREADS / CHUNK_CHANNELS)

// Channels and filters past the end repeat the last.
FUNCTION void fetch_weights(Bits* fetched, const Correlation* shape, GLOBAL const void* weights,
                            ThreadCoord own, int first) {
    const int channel = min(first + local_id() % CHUNK_CHANNELS, shape->channels - 1);
    UNROLL
    for (int i = 0; i < WEIGHTS_PER_THREAD; ++i) {
        const int filter = own.tile_filter + local_id() / CHUNK_CHANNELS + i * FILTER_SPREAD;
        const Position at = {group_id(1), min(filter, shape->filters - 1), channel, {0, 0, 0}};
        fetched[i] = load_bits(ELEMENT_TYPE, weights, offset_in(&shape->weights, at), 1);
    }
}

FUNCTION void stage_weights(LOCAL float* stage, const Bits* fetched) {
    LOCAL float* first = stage + local_id() % CHUNK_CHANNELS * PITCH + local_id() / CHUNK_CHANNELS;
    UNROLL
    for (int i = 0; i < WEIGHTS_PER_THREAD; ++i)
        first[i * FILTER_SPREAD] = unpack(ELEMENT_TYPE, fetched[i], 0);
}

typedef struct __attribute__((aligned(16))) {
    float stages[2][CHUNK_CHANNELS * PITCH];
    ScaleBias scales[MAX_TILE_FILTERS];
} PointwiseMemory;

// Multiplies the whole chunks, and leaves the weights of the remaining channels staged. `steps` and
// `fetched` hold the first chunk's loads.
FUNCTION void add_chunks(Accumulators* acc, Promoter* promoter, Step* steps, Bits* fetched,
                         LOCAL PointwiseMemory* memory, const Correlation* shape,
                         const Sources* sources, GLOBAL const void* weights, ThreadCoord own) {
    int first = 0;
    LOCAL float* stage = memory->stages[0];
    FOR_EACH_STEP(chunk, INT_MAX, promoter, CHUNK_CHANNELS) {
        stage_weights(stage, fetched);
        group_barrier();
        if (first + CHUNK_CHANNELS > shape->channels) return;
        fetch_weights(fetched, shape, weights, own, first + CHUNK_CHANNELS);
        add_chunk(acc, steps, shape, sources, first, stage + own.team_filter);
        first += CHUNK_CHANNELS;
        stage = memory->stages[first / CHUNK_CHANNELS & 1];
    }
}

KERNEL(TEAM_TILE_THREADS)
convolve_pointwise(const Correlation shape, const TeamTile tile, const IndexShape rows,
                   BUFFER(const void, input), BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE PointwiseMemory memory;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const ThreadCoord own = thread_coord(&tile);
    const Sources sources = locate_sources(&shape, &tile, &rows, own, START_OF(input));
    Bits fetched[WEIGHTS_PER_THREAD] = {no_bits()};
    Step steps[2];
    // A phase that meets no tap has no channels.
    if (shape.channels > 0) {
        fetch_weights(fetched, &shape, START_OF(weights), own, 0);
        load_step(&steps[0], &shape, &sources, 0);
    }
    stage_scales(&shape, memory.scales, &epilogue, &tile, own);

    Accumulators acc = {{{0}}};
    PROMOTER(promoter, acc);
    const int chunks = shape.channels / CHUNK_CHANNELS;
    add_chunks(&acc, &promoter, steps, fetched, &memory, &shape, &sources, START_OF(weights), own);
    add_rest(&acc, &shape, &sources, chunks * CHUNK_CHANNELS,
             memory.stages[chunks & 1] + own.team_filter);
    restore_totals(&promoter);

    index_t pixels[THREAD_PIXELS];
    UNROLL
    for (int i = 0; i < THREAD_PIXELS; i += PIXEL_WIDTH) {
        const int row = row_of(&tile, own, i);
        pixels[i] =
            row < rows.count ? offset_in(&shape.epilogue.output, locate_row(&rows, row)) : NO_PIXEL;
    }
    store_pixels(&shape, &epilogue, memory.scales, own, pixels, &acc);
}
