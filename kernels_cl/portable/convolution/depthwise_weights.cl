// The weight gradient of a depthwise convolution. A thread sums one block of taps over many strips,
// its group adds up its threads, and the groups leave partial sums for gemm_finish.cl.
#include "kernels_cl/portable/convolution/depthwise_strip.cl"

#define BLOCK_TAPS (TAP_BLOCK * TAP_BLOCK)

typedef struct {
    float values[TAP_BLOCK][TAP_BLOCK][SLICE];  // By row, column and channel.
} TapSums;

FUNCTION void add_strip(TapSums* sums, const Correlation* shape, GLOBAL const void* x,
                        GLOBAL const void* dy, Position strip, Position corner) {
    const int length = shape->axes[1].output - strip.spatial[1];
    const index_t first = offset_in(&shape->epilogue.output, strip);
    Bits gradients[STRIP];
    UNROLL
    for (int i = 0; i < STRIP; ++i) {
        const index_t offset =
            first + min(i, length - 1) * (index_t)shape->epilogue.output.spatial[1];
        gradients[i] = load_bits(ELEMENT_TYPE, dy, offset, SLICE);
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
            for (int product = 0; product < TAP_BLOCK * SLICE; ++product) {
                const int row = product / SLICE;
                const int lane = product % SLICE;
                sums->values[row][column][lane] +=
                    unpack(ELEMENT_TYPE, window[i * STRIP_STRIDE + row], lane) *
                    unpack(ELEMENT_TYPE, gradients[i], lane);
            }
        }
    }
}

// `gathered` holds every thread's sums, by tap, thread and lane.
FUNCTION void store_partials(GLOBAL float* partials, LOCAL const float* gathered,
                             const Correlation* shape, const DepthwiseLayout* layout,
                             Position corner) {
    const Axis* axes = shape->axes;
    const int channels = (int)layout->slices.value * SLICE;
    for (int index = local_id(); index < BLOCK_TAPS * channels; index += DEPTHWISE_THREADS) {
        const int tap = index / channels;
        const int channel = first_channel_of_group(layout) + index % channels;
        const int row = corner.spatial[1] + tap / TAP_BLOCK;
        const int column = corner.spatial[2] + tap % TAP_BLOCK;
        if (channel >= shape->groups || row >= axes[1].taps || column >= axes[2].taps) continue;

        float sum = 0;
        for (int strip = 0; strip < layout->strips_per_group; ++strip) {
            sum += gathered[tap * DEPTHWISE_THREADS * SLICE + strip * channels + index % channels];
        }
        const int filter = group_id(0) * shape->groups + channel;
        const int layer = filter * axes[0].taps + corner.spatial[0];
        partials[(layer * axes[1].taps + row) * axes[2].taps + column] = sum;
    }
}

// The grid is splits of the strips by channels by blocks of taps.
KERNEL(DEPTHWISE_THREADS)
sum_depthwise_gradient(const Correlation shape, const DepthwiseLayout layout, BUFFER(const void, x),
                       BUFFER(const void, dy), BUFFER(float, partials)) {
    LOCAL_STORAGE float gathered[BLOCK_TAPS * DEPTHWISE_THREADS * SLICE];
    const Seat seat = seat_of_thread(&shape, &layout);
    Position corner = decompose(group_id(2), &layout.taps);
    corner.spatial[1] *= TAP_BLOCK;
    corner.spatial[2] *= TAP_BLOCK;

    TapSums sums = {{{{0}}}};
    PROMOTER(promoter, sums);
    NO_UNROLL
    for (int number = seat.strip; number < layout.strips.count; number += strip_step(&layout)) {
        promote_before(&promoter, STRIP);
        add_strip(&sums, &shape, START_OF(x), START_OF(dy),
                  locate_strip(&layout, number, seat.channel), corner);
    }
    restore_totals(&promoter);

    UNROLL
    for (int tap = 0; tap < BLOCK_TAPS; ++tap) {
        UNROLL
        for (int lane = 0; lane < SLICE; ++lane) {
            gathered[(tap * DEPTHWISE_THREADS + local_id()) * SLICE + lane] =
                sums.values[tap / TAP_BLOCK][tap % TAP_BLOCK][lane];
        }
    }
    group_barrier();
    store_partials(START_OF(partials), gathered, &shape, &layout, corner);
}
