// Depthwise convolution on a CPU, for tensors with their channels last. The work is bound by
// memory, so an item goes through its rows in memory's order, a few vectors of channels at a time.
// Shapes here are always those of a forward convolution, or of a data gradient's phase.
//
// Defined by the solver: MAX_CHANNELS and MAX_WEIGHTS, of an item.
#include "kernels_cl/cpu/vector_epilogue.cl"
// After the file that sets the width of an index.
#include "kernels_cl/common/digits.cl"

// Enough independent sums to hide the latency of a multiply-add.
#define BLOCK 4

// The vectors of channels that an item takes. The tensor's last overlaps the one before it.
typedef struct {
    int first_channel;
    int vectors;
    int whole;  // How many of them do not overlap.
    int last_start;
} Share;

FUNCTION Share share_of_item(const Correlation* shape) {
    const int total = (shape->groups - 1) / WIDTH + 1;
    const int first = share_start(group_id(1), group_count(1), total);
    const int end = share_start(group_id(1) + 1, group_count(1), total);
    const Share share = {first * WIDTH, end - first, min(end, shape->groups / WIDTH) - first,
                         shape->groups - WIDTH};
    return share;
}

FUNCTION int channel_of(Share share, int vector) {
    return min(share.first_channel + vector * WIDTH, share.last_start);
}

// The taps of one output that meet the input.
typedef struct {
    int count;
    index_t origin;
    index_t offsets[MAX_WEIGHTS / WIDTH];
    int numbers[MAX_WEIGHTS / WIDTH];
} Taps;

FUNCTION int coordinate_of(Axis axis, int output, int tap) {
    return output * axis.stride - axis.padding + tap * axis.dilation;
}

FUNCTION bool is_interior(Axis axis, int output) {
    return coordinate_of(axis, output, 0) >= 0 &&
           coordinate_of(axis, output, axis.taps - 1) < axis.input;
}

OUT_OF_LINE void list_taps(Taps* taps, const Correlation* shape, const Position* at) {
    const Axis* axes = shape->axes;
    Position source = *at;
    int number = 0;
    taps->count = 0;
    taps->origin = 0;
    for (int layer = 0; layer < axes[0].taps; ++layer) {
        source.spatial[0] = coordinate_of(axes[0], at->spatial[0], layer);
        for (int row = 0; row < axes[1].taps; ++row) {
            source.spatial[1] = coordinate_of(axes[1], at->spatial[1], row);
            for (int column = 0; column < axes[2].taps; ++column, ++number) {
                source.spatial[2] = coordinate_of(axes[2], at->spatial[2], column);
                if (is_within(source.spatial[0], axes[0].input) &&
                    is_within(source.spatial[1], axes[1].input) &&
                    is_within(source.spatial[2], axes[2].input)) {
                    taps->offsets[taps->count] = offset_in(&shape->input, source);
                    taps->numbers[taps->count++] = number;
                }
            }
        }
    }
}

// Away from the ends of a row, the list of the output before only has to be moved along.
FUNCTION void advance_taps(Taps* taps, const Correlation* shape, const Position* at) {
    const Axis columns = shape->axes[2];
    const int column = at->spatial[2];
    if (column > 0 && is_interior(columns, column - 1) && is_interior(columns, column)) {
        taps->origin += columns.stride * shape->input.spatial[2];
    } else {
        list_taps(taps, shape, at);
    }
}

// `weights` are those of the first tap, and `tap_step` apart. The count should be a constant.
FUNCTION void sum_taps(Vector* sums, int count, const Taps* taps, global const void* input,
                       int channel, const Vector* weights, int tap_step) {
    UNROLL
    for (int i = 0; i < count; ++i) sums[i] = 0;
    NO_UNROLL
    for (int tap = 0; tap < taps->count; ++tap) {
        const index_t first = taps->origin + channel + taps->offsets[tap];
        const Vector* factors = weights + taps->numbers[tap] * tap_step;
        UNROLL
        for (int i = 0; i < count; ++i)
            sums[i] += factors[i] * load_vector(input, first + i * WIDTH);
    }
}

FUNCTION void pack_share(Vector* packed, VectorTerms* terms, const Epilogue* epilogue,
                         const Digits* taps, global const void* weights, Share share) {
    const View* view = &epilogue->shape->weights;
    const Position next_channel = {1, 0, 0, {0, 0, 0}};
    for (int vector = 0; vector < share.vectors; ++vector) {
        const Position first = {channel_of(share, vector), 0, 0, {0, 0, 0}};
        terms[vector] = vector_terms(epilogue, first, next_channel, WIDTH);
    }
    for (int tap = 0; tap < taps->count; ++tap) {
        const index_t first = offset_in(view, split_digits(tap, taps));
        float* to = (float*)(packed + tap * share.vectors);
        NO_UNROLL
        for (int i = 0; i < share.vectors * WIDTH; ++i) {
            const int channel = channel_of(share, i / WIDTH) + i % WIDTH;
            to[i] = load_element(TYPE, weights, first + channel * view->group);
        }
    }
}

// Stores those lanes of the overlapping vector that no other has.
FUNCTION void store_last_channels(const Epilogue* epilogue, Position at, Vector sums) {
    const int channels = epilogue->shape->groups;
    for (at.group = channels / WIDTH * WIDTH; at.group < channels; ++at.group) {
        store_single(epilogue, &at, ((const float*)&sums)[at.group - (channels - WIDTH)]);
    }
}

// The grid is shares of the rows by shares of the channels.
CPU_KERNEL convolve_depthwise(const Correlation shape, const Digits rows, const Digits filter,
                              global const void* input, global const void* weights,
                              EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape);
    const VectorEpilogue by_vectors = vector_epilogue(&epilogue);
    const Share share = share_of_item(&shape);
    Vector packed[MAX_WEIGHTS / WIDTH];
    VectorTerms terms[MAX_CHANNELS / WIDTH];
    pack_share(packed, terms, &epilogue, &filter, weights, share);

    Taps taps;
    const int end = share_start(group_id(0) + 1, group_count(0), rows.count);
    for (int row = share_start(group_id(0), group_count(0), rows.count); row < end; ++row) {
        Position at = split_digits(row, &rows);
        index_t pixel = offset_in(&shape.output, at) + share.first_channel;
        for (; at.spatial[2] < shape.axes[2].output; ++at.spatial[2]) {
            advance_taps(&taps, &shape, &at);
            Vector sums[BLOCK];
            int vector = 0;
            for (; vector + BLOCK <= share.whole; vector += BLOCK) {
                sum_taps(sums, BLOCK, &taps, input, share.first_channel + vector * WIDTH,
                         packed + vector, share.vectors);
                UNROLL
                for (int i = 0; i < BLOCK; ++i) {
                    store_sums(by_vectors, pixel + (vector + i) * WIDTH, sums[i],
                               terms[vector + i]);
                }
            }
            for (; vector < share.vectors; ++vector) {
                sum_taps(sums, 1, &taps, input, channel_of(share, vector), packed + vector,
                         share.vectors);
                if (vector < share.whole) {
                    store_sums(by_vectors, pixel + vector * WIDTH, sums[0], terms[vector]);
                } else {
                    store_last_channels(&epilogue, at, sums[0]);
                }
            }
            pixel += shape.output.spatial[2];
        }
    }
}

// Each share of the rows leaves partial sums for gemm_finish.cl.
CPU_KERNEL sum_depthwise_gradient(const Correlation shape, const Digits rows, const Digits filter,
                                  global const void* x, global const void* dy,
                                  global float* partials) {
    const Share share = share_of_item(&shape);
    Vector sums[MAX_WEIGHTS / WIDTH];
    for (int i = 0; i < filter.count * share.vectors; ++i) sums[i] = 0;

    Taps taps;
    const int end = share_start(group_id(0) + 1, group_count(0), rows.count);
    for (int row = share_start(group_id(0), group_count(0), rows.count); row < end; ++row) {
        Position at = split_digits(row, &rows);
        for (; at.spatial[2] < shape.axes[2].output; ++at.spatial[2]) {
            advance_taps(&taps, &shape, &at);
            const index_t pixel = offset_in(&shape.output, at);
            for (int tap = 0; tap < taps.count; ++tap) {
                Vector* line = sums + taps.numbers[tap] * share.vectors;
                const index_t source = taps.origin + taps.offsets[tap];
                for (int vector = 0; vector < share.vectors; ++vector) {
                    const int channel = channel_of(share, vector);
                    line[vector] +=
                        load_vector(x, source + channel) * load_vector(dy, pixel + channel);
                }
            }
        }
    }

    for (int i = 0; i < share.vectors * WIDTH; ++i) {
        const int channel = channel_of(share, i / WIDTH) + i % WIDTH;
        if (channel < share.first_channel + i / WIDTH * WIDTH) continue;
        global float* to = partials + ((long)group_id(0) * shape.groups + channel) * filter.count;
        NO_UNROLL
        for (int tap = 0; tap < filter.count; ++tap) {
            to[tap] = ((const float*)(sums + tap * share.vectors))[i];
        }
    }
}
