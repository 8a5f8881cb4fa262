// Depthwise convolution on a CPU, for tensors with their channels last. The work is bound by
// loads, so an item takes a strip of neighbouring outputs at a time, which share each weight's
// load. Shapes here are always those of a forward convolution, or of a data gradient's phase.
//
// Defined by the solver: MAX_CHANNELS and MAX_WEIGHTS, of an item.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/common/correlation.cl"

// Outputs of a row: enough independent accumulators to hide the latency of a multiply-add.
// list_row() has a lane for each.
#define STRIP 8

// The vectors of channels that an item takes. The tensor's last overlaps the one before it.
typedef struct {
    int first_channel;
    int vectors;
    int whole;  // How many of them do not overlap.
    int last_start;
} OwnChannels;

FUNCTION OwnChannels own_channels(const Correlation* shape) {
    const Range vectors = own_range(1, (shape->groups - 1) / WIDTH + 1);
    const int whole = min(vectors.count, shape->groups / WIDTH - vectors.first);
    const OwnChannels own = {vectors.first * WIDTH, vectors.count, whole, shape->groups - WIDTH};
    return own;
}

FUNCTION int channel_of(OwnChannels own, int vector) {
    return min(own.first_channel + vector * WIDTH, own.last_start);
}

// In channels, from the item's first vector.
FUNCTION int distance_of(OwnChannels own, int vector) {
    return channel_of(own, vector) - channel_of(own, 0);
}

// Where each of a strip's outputs finds the item's first channel for a tap: in the input, or else
// in a pixel of zeros. The inner loop then needs no test for padding.
typedef union {
    ulong8 lanes;
    ulong each[STRIP];
} Addresses;

// The taps whose rows meet the input.
typedef struct {
    int count;
    int numbers[MAX_WEIGHTS / WIDTH];
    Addresses addresses[MAX_WEIGHTS / WIDTH];
    float zeros[MAX_CHANNELS];
} Taps;

FUNCTION void open_taps(Taps* taps) {
    for (int channel = 0; channel < MAX_CHANNELS; ++channel) taps->zeros[channel] = 0;
}

// Adds the taps of one row of the filter, which meets the input's row that starts at `row`.
FUNCTION void list_row(Taps* taps, const Correlation* shape, ulong row, int first_number,
                       int first_output) {
    const Axis axis = shape->axes[2];
    const long8 outputs = first_output + (long8)(0, 1, 2, 3, 4, 5, 6, 7);
    const long step = shape->input.spatial[2] * BYTES_OF(TYPE);
    long8 columns = outputs * axis.stride - axis.padding;
    long8 addresses = (long)row + columns * step;
    NO_UNROLL
    for (int tap = 0; tap < axis.taps; ++tap) {
        const long8 meets = columns >= 0 && columns < axis.input && outputs < axis.output;
        taps->addresses[taps->count + tap].lanes =
            meets ? as_ulong8(addresses) : (ulong8)(size_t)taps->zeros;
        taps->numbers[taps->count + tap] = first_number + tap;
        columns += axis.dilation;
        addresses += axis.dilation * step;
    }
    taps->count += axis.taps;
}

FUNCTION void list_taps(Taps* taps, const Correlation* shape, global const void* input, Position at,
                        OwnChannels own) {
    const Axis* axes = shape->axes;
    Position source = {channel_of(own, 0), at.outer, 0, {0, 0, 0}};
    taps->count = 0;
    for (int layer = 0; layer < axes[0].taps; ++layer) {
        source.spatial[0] = coordinate_of(axes[0], at.spatial[0], layer);
        for (int row = 0; is_within(source.spatial[0], axes[0].input) && row < axes[1].taps;
             ++row) {
            source.spatial[1] = coordinate_of(axes[1], at.spatial[1], row);
            if (!is_within(source.spatial[1], axes[1].input)) continue;
            list_row(taps, shape, (size_t)input + offset_in(&shape->input, source) * BYTES_OF(TYPE),
                     (layer * axes[1].taps + row) * axes[2].taps, at.spatial[2]);
        }
    }
}

FUNCTION global const void* address_of(const Taps* taps, int index, int output) {
    return (global const void*)(size_t)taps->addresses[index].each[output];
}

FUNCTION Vector load_tap(const Taps* taps, int index, int output, int distance) {
    return load_vector(address_of(taps, index, output), distance);
}

// Going along the channels of several pixels at once defeats the processor's own prefetching. The
// last taps, a stride's worth along each axis, find what is not yet in the cache.
FUNCTION void fetch_next_strip(const Correlation* shape, const Taps* taps, int distance) {
    const Axis columns = shape->axes[2];
    const index_t ahead = distance + (index_t)STRIP * columns.stride * shape->input.spatial[2];
    const index_t first = taps->count - (index_t)shape->axes[1].stride * columns.taps;
    NO_UNROLL
    for (int end = taps->count; end > 0 && end > first; end -= columns.taps) {
        NO_UNROLL
        for (int index = end - min(columns.stride, columns.taps); index < end; ++index) {
            UNROLL
            for (int i = 0; i < STRIP; ++i) fetch_ahead(address_of(taps, index, i), ahead);
        }
    }
}

FUNCTION void add_taps(Vector* acc, const Taps* taps, int distance, const Vector* weights) {
    NO_UNROLL
    for (int index = 0; index < taps->count; ++index) {
        const Vector weight = weights[taps->numbers[index]];
        UNROLL
        for (int i = 0; i < STRIP; ++i) acc[i] += weight * load_tap(taps, index, i, distance);
    }
}

// Where a row of three taps moves one pixel at a time, each output needs only one new input.
FUNCTION void add_sliding_taps(Vector* acc, const Taps* taps, int distance, const Vector* weights) {
    NO_UNROLL
    for (int index = 0; index < taps->count; index += 3) {
        const Vector* row = weights + taps->numbers[index];
        Vector left = load_tap(taps, index, 0, distance);
        Vector middle = load_tap(taps, index + 1, 0, distance);
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            const Vector right = load_tap(taps, index + 2, i, distance);
            acc[i] += row[0] * left;
            acc[i] += row[1] * middle;
            acc[i] += row[2] * right;
            left = middle;
            middle = right;
        }
    }
}

// A strip's accumulators for the vector at this distance, which has these weights.
FUNCTION void accumulate_strip(Vector* acc, Axis columns, const Taps* taps, int distance,
                               const Vector* weights) {
    UNROLL
    for (int i = 0; i < STRIP; ++i) acc[i] = 0;
    if (columns.taps == 3 && columns.stride == 1 && columns.dilation == 1) {
        add_sliding_taps(acc, taps, distance, weights);
    } else {
        add_taps(acc, taps, distance, weights);
    }
}

STAGE void pack_own_weights(const Correlation* shape, Vector* packed, ScaleBias* scales,
                            const Epilogue* epilogue, const IndexShape* taps,
                            global const void* weights, OwnChannels own) {
    const View* view = &shape->weights;
    for (int vector = 0; vector < own.vectors; ++vector)
        load_scale_bias(&scales[vector], epilogue, channel_of(own, vector), 1, 0, 0, WIDTH);
    for (int tap = 0; tap < taps->count; ++tap) {
        const index_t first = offset_in(view, decompose(tap, taps));
        for (int vector = 0; vector < own.vectors; ++vector) {
            packed[vector * taps->count + tap] = load_spaced(
                weights, first + channel_of(own, vector) * view->group, view->group, WIDTH);
        }
    }
}

FUNCTION int strip_length(const Correlation* shape, const Position* at) {
    return min(STRIP, shape->axes[2].output - at->spatial[2]);
}

FUNCTION void store_strip(FoldedEpilogue epilogue, index_t first, index_t step, int length,
                          const Vector* acc, ScaleBias scales) {
    // Prefetches the next strip's outputs.
    UNROLL
    for (int i = STRIP; i < 2 * STRIP; ++i) fetch_ahead(epilogue.output, first + i * step);
    if (is_plain(epilogue)) {
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            if (i < length) store_plainly(epilogue, first + i * step, acc[i], scales);
        }
        return;
    }
    UNROLL
    for (int i = 0; i < STRIP; ++i) {
        if (i < length) store_folded(epilogue, first + i * step, acc[i], scales, WIDTH);
    }
}

// Stores those lanes of a strip's overlapping vectors that no other has.
FUNCTION void store_last_channels(const Correlation* shape, const Epilogue* epilogue, Position at,
                                  int length, const Vector* acc) {
    const int channels = shape->groups;
    // A copy, so that the accumulators can stay in registers.
    Vector copies[STRIP];
    UNROLL
    for (int i = 0; i < STRIP; ++i) copies[i] = acc[i];
    for (int i = 0; i < length; ++i, ++at.spatial[2]) {
        for (at.group = channels / WIDTH * WIDTH; at.group < channels; ++at.group) {
            store_single(epilogue, &at, ((const float*)&copies[i])[at.group - (channels - WIDTH)]);
        }
    }
}

// The grid's first axis divides the rows, and its second the channels.
CPU_KERNEL convolve_depthwise(const Correlation shape, const IndexShape rows,
                              const IndexShape filter, BUFFER(const void, input),
                              BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const FoldedEpilogue folded = fold(&epilogue, true);
    const OwnChannels own = own_channels(&shape);
    Vector packed[MAX_WEIGHTS / WIDTH];
    ScaleBias scales[MAX_CHANNELS / WIDTH];
    pack_own_weights(&shape, packed, scales, &epilogue, &filter, START_OF(weights), own);

    Taps taps;
    open_taps(&taps);
    const int end = share_start(group_id(0) + 1, group_count(0), rows.count);
    for (int row = share_start(group_id(0), group_count(0), rows.count); row < end; ++row) {
        Position at = decompose(row, &rows);
        for (; at.spatial[2] < shape.axes[2].output; at.spatial[2] += STRIP) {
            list_taps(&taps, &shape, START_OF(input), at, own);
            const index_t pixel = offset_in(&shape.epilogue.output, at);
            const int length = strip_length(&shape, &at);
            for (int vector = 0; vector < own.vectors; ++vector) {
                const int channel = channel_of(own, vector);
                fetch_next_strip(&shape, &taps, distance_of(own, vector));
                Vector acc[STRIP];
                accumulate_strip(acc, shape.axes[2], &taps, distance_of(own, vector),
                                 packed + vector * filter.count);
                if (vector < own.whole) {
                    store_strip(folded, pixel + channel, shape.epilogue.output.spatial[2], length,
                                acc, scales[vector]);
                } else {
                    store_last_channels(&shape, &epilogue, at, length, acc);
                }
            }
        }
    }
}

// Adds a strip's dy times x to the accumulators of one vector's taps.
FUNCTION void add_wgrad(Vector* acc, const Taps* taps, int distance, const Vector* gradients) {
    NO_UNROLL
    for (int index = 0; index < taps->count; ++index) {
        Vector sum = 0;
        UNROLL
        for (int i = 0; i < STRIP; ++i) sum += gradients[i] * load_tap(taps, index, i, distance);
        acc[taps->numbers[index]] += sum;
    }
}

// Each part of the rows leaves partial sums for gemm/split_k.cl.
CPU_KERNEL depthwise_wgrad(const Correlation shape, const IndexShape rows, const IndexShape filter,
                           BUFFER(const void, x), BUFFER(const void, dy), BUFFER(float, partials)) {
    global float* partials = START_OF(partials);
    const OwnChannels own = own_channels(&shape);
    Vector acc[MAX_WEIGHTS / WIDTH];
    for (int i = 0; i < filter.count * own.vectors; ++i) acc[i] = 0;
    PROMOTER(promoter, acc);
    promoter.count = filter.count * own.vectors;

    Taps taps;
    open_taps(&taps);
    const int end = share_start(group_id(0) + 1, group_count(0), rows.count);
    for (int row = share_start(group_id(0), group_count(0), rows.count); row < end; ++row) {
        Position at = decompose(row, &rows);
        for (; at.spatial[2] < shape.axes[2].output; at.spatial[2] += STRIP) {
            promote_before(&promoter, 1);
            list_taps(&taps, &shape, START_OF(x), at, own);
            const index_t pixel = offset_in(&shape.epilogue.output, at);
            const int length = strip_length(&shape, &at);
            for (int vector = 0; vector < own.vectors; ++vector) {
                const int channel = channel_of(own, vector);
                Vector gradients[STRIP];
                UNROLL
                for (int i = 0; i < STRIP; ++i) {
                    const index_t output = pixel + i * shape.epilogue.output.spatial[2];
                    gradients[i] =
                        i < length ? load_vector(START_OF(dy), output + channel) : (Vector)0;
                }
                add_wgrad(acc + vector * filter.count, &taps, distance_of(own, vector), gradients);
            }
        }
    }
    restore_totals(&promoter);

    for (int i = 0; i < own.vectors * WIDTH; ++i) {
        const int channel = channel_of(own, i / WIDTH) + i % WIDTH;
        if (channel < own.first_channel + i / WIDTH * WIDTH) continue;
        global float* to = partials + ((long)group_id(0) * shape.groups + channel) * filter.count;
        NO_UNROLL
        for (int tap = 0; tap < filter.count; ++tap) {
            to[tap] = ((const float*)(acc + i / WIDTH * filter.count + tap))[i % WIDTH];
        }
    }
}
