// Depthwise convolution and its data gradient. A group first copies its channels' weights into
// local memory, with the channels side by side as they are in a vector.
//
// Defined by the solver: STAGED_WEIGHTS, the floats that hold them.
#include "kernels_cl/portable/convolution/depthwise_strip.cl"
#include "kernels_cl/portable/gemm/fma.cl"

FUNCTION void stage_weights(LOCAL float* staged, const Correlation* shape,
                            const DepthwiseLayout* layout, GLOBAL const void* weights) {
    const int channels = (int)layout->vectors.value * VECTOR_WIDTH;
#if ONE_BLOCK
    // A thread for each channel, whose loads are all in flight together.
    if (local_id() >= channels) return;
    const int channel = min(first_channel_of_group(layout) + local_id(), shape->groups - 1);
    Bits taps[TAP_BLOCK * TAP_BLOCK];
    UNROLL
    for (int tap = 0; tap < TAP_BLOCK * TAP_BLOCK; ++tap) {
        const Position at = {channel, 0, 0, {0, tap / TAP_BLOCK, tap % TAP_BLOCK}};
        taps[tap] = load_bits(ELEMENT_TYPE, weights, offset_in(&shape->weights, at), 1);
    }
    UNROLL
    for (int tap = 0; tap < TAP_BLOCK * TAP_BLOCK; ++tap) {
        staged[tap * channels + local_id()] = unpack(ELEMENT_TYPE, taps[tap], 0);
    }
#else
    for (int index = local_id(); index < layout->taps.count * channels;
         index += DEPTHWISE_THREADS) {
        int tap = index / VECTOR_WIDTH;
        const int channel = divmod(&tap, layout->vectors) * VECTOR_WIDTH + index % VECTOR_WIDTH;
        Position at = decompose(tap, &layout->taps);
        at.group = min(first_channel_of_group(layout) + channel, shape->groups - 1);
        staged[index] = load_element(ELEMENT_TYPE, weights, offset_in(&shape->weights, at));
    }
#endif
}

// `weights` are those of the first row, and `row_step` apart.
FUNCTION void add_rows(float acc[STRIP][VECTOR_WIDTH], const Bits* window,
                       LOCAL const float* weights, int row_step, int rows) {
    UNROLL
    for (int row = 0; row < TAP_BLOCK; ++row) {
        if (row >= rows) break;
        float factors[VECTOR_WIDTH];
        if (VECTOR_WIDTH == 4) read_four(factors, weights + row * row_step);
        if (VECTOR_WIDTH == 1) factors[0] = weights[row * row_step];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            UNROLL
            for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
                acc[i][lane] +=
                    unpack(ELEMENT_TYPE, window[i * STRIP_STRIDE + row], lane) * factors[lane];
            }
        }
    }
}

// `weights` are those of the thread's vector, and `tap_step` apart.
FUNCTION void accumulate_strip(float acc[STRIP][VECTOR_WIDTH], Promoter* promoter,
                               const Correlation* shape, GLOBAL const void* input, Position strip,
                               LOCAL const float* weights, int tap_step) {
#if ONE_BLOCK
    Bits windows[TAP_BLOCK][WINDOW];
    UNROLL
    for (int column = 0; column < TAP_BLOCK; ++column) {
        const Position tap = {0, 0, 0, {0, 0, column}};
        load_window(windows[column], shape, input, strip, tap, TAP_BLOCK);
    }
    UNROLL
    for (int column = 0; column < TAP_BLOCK; ++column) {
        add_rows(acc, windows[column], weights + column * tap_step, TAP_BLOCK * tap_step,
                 TAP_BLOCK);
    }
#else
    const int height = shape->axes[1].taps;
    const int width = shape->axes[2].taps;
    NO_UNROLL
    for (int layer = 0; layer < shape->axes[0].taps; ++layer) {
        NO_UNROLL
        for (int row = 0; row < height; row += TAP_BLOCK) {
            const int rows = min(height - row, TAP_BLOCK);
            NO_UNROLL
            for (int column = 0; column < width; ++column) {
                const Position tap = {0, 0, 0, {layer, row, column}};
                const int tap_number = (layer * height + row) * width + column;
                promote_before(promoter, rows);
                Bits window[WINDOW];
                load_window(window, shape, input, strip, tap, rows);
                add_rows(acc, window, weights + tap_number * tap_step, width * tap_step, rows);
            }
        }
    }
    restore_totals(promoter);
#endif
}

FUNCTION void store_strip(const Correlation* shape, const Epilogue* epilogue, Position strip,
                          float acc[STRIP][VECTOR_WIDTH], LOCAL const ScaleBias* staged_scales) {
    ScaleBias scales[VECTOR_WIDTH];
    UNROLL
    for (int lane = 0; lane < VECTOR_WIDTH; ++lane) scales[lane] = staged_scales[lane];
    const index_t first = offset_in(&shape->epilogue.output, strip);
    UNROLL
    for (int i = 0; i < STRIP; ++i) {
        if (strip.spatial[1] + i >= shape->axes[1].output) continue;
        store_folded(epilogue, first + i * (index_t)shape->epilogue.output.spatial[1], acc[i],
                     scales);
    }
}

typedef struct __attribute__((aligned(16))) {
    float weights[STAGED_WEIGHTS];
    ScaleBias scales[DEPTHWISE_THREADS];
} DepthwiseMemory;

// The grid's first axis divides the strips, and its second the channels.
KERNEL(DEPTHWISE_THREADS)
convolve_depthwise(const Correlation shape, const DepthwiseLayout layout, BUFFER(const void, input),
                   BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    LOCAL_STORAGE DepthwiseMemory memory;
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const int channels = (int)layout.vectors.value * VECTOR_WIDTH;
    // The last threads take the scales and biases, while the first take the weights.
    const int from_last = DEPTHWISE_THREADS - 1 - local_id();
    if (from_last < channels) {
        const int channel = min(first_channel_of_group(&layout) + from_last, shape.groups - 1);
        memory.scales[from_last] = load_scale_bias(&epilogue, channel, 0);
    }
    stage_weights(memory.weights, &shape, &layout, START_OF(weights));
    group_barrier();

    const ThreadCoord own = thread_coord(&shape, &layout);
    NO_UNROLL
    for (int number = own.strip; number < layout.strips.count; number += strip_step(&layout)) {
        const Position strip = locate_strip(&layout, number, own.channel);
        float acc[STRIP][VECTOR_WIDTH] = {{0}};
        PROMOTER(promoter, acc);
        accumulate_strip(acc, &promoter, &shape, START_OF(input), strip,
                         memory.weights + own.vector * VECTOR_WIDTH, channels);
        store_strip(&shape, &epilogue, strip, acc, memory.scales + own.vector * VECTOR_WIDTH);
    }
}
