// Depthwise wgrad. A thread accumulates one block of taps over many strips, and its group adds up
// its threads. The groups leave partial sums for gemm/split_k.cl.
#include "kernels_cl/portable/convolution/depthwise_strip.cl"

#define BLOCK_TAPS (TAP_BLOCK * TAP_BLOCK)

typedef struct {
    float values[TAP_BLOCK][TAP_BLOCK][VECTOR_WIDTH];  // By row, column and channel.
} TapAccumulators;

FUNCTION void add_strip(TapAccumulators* acc, const Correlation* shape, GLOBAL const void* x,
                        GLOBAL const void* dy, Position strip, Position corner) {
    const int length = shape->axes[1].output - strip.spatial[1];
    const index_t first = offset_in(&shape->epilogue.output, strip);
    Bits gradients[STRIP];
    UNROLL
    for (int i = 0; i < STRIP; ++i) {
        const index_t offset =
            first + min(i, length - 1) * (index_t)shape->epilogue.output.spatial[1];
        gradients[i] = load_bits(ELEMENT_TYPE, dy, offset, VECTOR_WIDTH);
    }
    UNROLL
    for (int column = 0; column < TAP_BLOCK; ++column) {
        Position tap = corner;
        tap.spatial[2] += column;
        Bits window[WINDOW];
        load_window(window, shape, x, strip, tap, TAP_BLOCK);
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            if (i >= length) break;
            UNROLL
            for (int index = 0; index < TAP_BLOCK * VECTOR_WIDTH; ++index) {
                const int row = index / VECTOR_WIDTH;
                const int lane = index % VECTOR_WIDTH;
                acc->values[row][column][lane] +=
                    unpack(ELEMENT_TYPE, window[i * STRIP_STRIDE + row], lane) *
                    unpack(ELEMENT_TYPE, gradients[i], lane);
            }
        }
    }
}

// `gathered` holds every thread's accumulators, by tap, thread and lane.
FUNCTION void store_partials(GLOBAL float* partials, LOCAL const float* gathered,
                             const Correlation* shape, const DepthwiseLayout* layout,
                             Position corner) {
    const Axis* axes = shape->axes;
    const int channels = (int)layout->vectors.value * VECTOR_WIDTH;
    for (int index = local_id(); index < BLOCK_TAPS * channels; index += DEPTHWISE_THREADS) {
        const int tap = index / channels;
        const int channel = first_channel_of_group(layout) + index % channels;
        const int row = corner.spatial[1] + tap / TAP_BLOCK;
        const int column = corner.spatial[2] + tap % TAP_BLOCK;
        if (channel >= shape->groups || row >= axes[1].taps || column >= axes[2].taps) continue;

        float sum = 0;
        for (int strip = 0; strip < layout->strips_per_group; ++strip) {
            sum += gathered[tap * DEPTHWISE_THREADS * VECTOR_WIDTH + strip * channels +
                            index % channels];
        }
        const int filter = group_id(0) * shape->groups + channel;
        const int layer = filter * axes[0].taps + corner.spatial[0];
        partials[(layer * axes[1].taps + row) * axes[2].taps + column] = sum;
    }
}

// The grid is splits of the strips by channels by blocks of taps.
KERNEL(DEPTHWISE_THREADS)
depthwise_wgrad(const Correlation shape, const DepthwiseLayout layout, BUFFER(const void, x),
                BUFFER(const void, dy), BUFFER(float, partials)) {
    LOCAL_STORAGE float gathered[BLOCK_TAPS * DEPTHWISE_THREADS * VECTOR_WIDTH];
    const ThreadCoord own = thread_coord(&shape, &layout);
    Position corner = decompose(group_id(2), &layout.taps);
    corner.spatial[1] *= TAP_BLOCK;
    corner.spatial[2] *= TAP_BLOCK;

    TapAccumulators acc = {{{{0}}}};
    PROMOTER(promoter, acc);
    NO_UNROLL
    for (int number = own.strip; number < layout.strips.count; number += strip_step(&layout)) {
        promote_before(&promoter, STRIP);
        add_strip(&acc, &shape, START_OF(x), START_OF(dy),
                  locate_strip(&layout, number, own.channel), corner);
    }
    restore_totals(&promoter);

    UNROLL
    for (int tap = 0; tap < BLOCK_TAPS; ++tap) {
        UNROLL
        for (int lane = 0; lane < VECTOR_WIDTH; ++lane) {
            gathered[(tap * DEPTHWISE_THREADS + local_id()) * VECTOR_WIDTH + lane] =
                acc.values[tap / TAP_BLOCK][tap % TAP_BLOCK][lane];
        }
    }
    group_barrier();
    store_partials(START_OF(partials), gathered, &shape, &layout, corner);
}
