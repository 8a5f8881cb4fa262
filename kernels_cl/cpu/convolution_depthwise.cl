// Depthwise convolution on a CPU, for tensors with their channels last. The work is bound by
// loads, so an item takes a strip of neighbouring outputs at a time, which share each weight's
// load. Shapes here are always those of a forward convolution, or of a data gradient's phase.
//
// Defined by the solver: MAX_CHANNELS and MAX_WEIGHTS, of an item.
#include "kernels_cl/cpu/vector_epilogue.cl"
// After the file that sets the width of an index.
#include "kernels_cl/common/digits.cl"

// Outputs of a row: enough independent sums to hide the latency of a multiply-add.
#define STRIP 8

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

typedef struct {
    index_t offset;  // For the strip's first output, which may find the padding there.
    int number;
    int outputs;  // A bit for each of the strip's outputs for which it meets the input.
} Tap;

// The taps that any output of a strip needs.
typedef struct {
    int count;
    index_t origin;
    index_t output_step;
    Tap list[MAX_WEIGHTS / WIDTH];
} Taps;

FUNCTION int coordinate_of(Axis axis, int output, int tap) {
    return output * axis.stride - axis.padding + tap * axis.dilation;
}

FUNCTION int outputs_met(Axis columns, int first_output, int tap) {
    int outputs = 0;
    for (int i = 0; i < min(STRIP, columns.output - first_output); ++i) {
        outputs |= is_within(coordinate_of(columns, first_output + i, tap), columns.input) << i;
    }
    return outputs;
}

OUT_OF_LINE void list_taps(Taps* taps, const Correlation* shape, const Position* at) {
    const Axis* axes = shape->axes;
    Position source = *at;
    taps->count = 0;
    taps->origin = 0;
    taps->output_step = axes[2].stride * shape->input.spatial[2];
    for (int column = 0; column < axes[2].taps; ++column) {
        const int outputs = outputs_met(axes[2], at->spatial[2], column);
        source.spatial[2] = coordinate_of(axes[2], at->spatial[2], column);
        for (int layer = 0; outputs != 0 && layer < axes[0].taps; ++layer) {
            source.spatial[0] = coordinate_of(axes[0], at->spatial[0], layer);
            for (int row = 0; row < axes[1].taps; ++row) {
                source.spatial[1] = coordinate_of(axes[1], at->spatial[1], row);
                if (is_within(source.spatial[0], axes[0].input) &&
                    is_within(source.spatial[1], axes[1].input)) {
                    const int number = (layer * axes[1].taps + row) * axes[2].taps + column;
                    const Tap tap = {offset_in(&shape->input, source), number, outputs};
                    taps->list[taps->count++] = tap;
                }
            }
        }
    }
}

// Away from the ends of a row, the list of the strip before only has to be moved along.
FUNCTION void advance_taps(Taps* taps, const Correlation* shape, const Position* at) {
    const Axis columns = shape->axes[2];
    const int first = at->spatial[2] - STRIP;
    const int last = at->spatial[2] + STRIP - 1;
    if (first >= 0 && last < columns.output && coordinate_of(columns, first, 0) >= 0 &&
        coordinate_of(columns, last, columns.taps - 1) < columns.input) {
        taps->origin += STRIP * taps->output_step;
    } else {
        list_taps(taps, shape, at);
    }
}

FUNCTION bool meets(Tap tap, int output) {
    return (tap.outputs >> output & 1) != 0;
}

FUNCTION Vector load_tap(global const void* input, const Taps* taps, Tap tap, int output,
                         int channel) {
    return load_vector(input, taps->origin + channel + output * taps->output_step + tap.offset);
}

// Going along the channels of several pixels at once defeats the processor's own prefetching. The
// last tap reaches furthest, and so finds what is not yet in the cache.
FUNCTION void fetch_next_strip(global const void* input, const Correlation* shape, const Taps* taps,
                               int channel) {
    if (taps->count == 0) return;
    const index_t next =
        taps->origin + taps->list[taps->count - 1].offset + STRIP * taps->output_step;
    for (int pass = 0; pass < min(shape->axes[2].stride, shape->axes[2].taps); ++pass) {
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            fetch_ahead(input,
                        next + channel - pass * shape->input.spatial[2] + i * taps->output_step);
        }
    }
}

// A strip's sums for the vector that starts at `channel`, which has these weights.
FUNCTION void sum_taps(Vector* sums, const Taps* taps, global const void* input, int channel,
                       const Vector* weights) {
    UNROLL
    for (int i = 0; i < STRIP; ++i) sums[i] = 0;
    NO_UNROLL
    for (int index = 0; index < taps->count; ++index) {
        const Tap tap = taps->list[index];
        const Vector weight = weights[tap.number];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            if (meets(tap, i)) sums[i] += weight * load_tap(input, taps, tap, i, channel);
        }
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
        for (int vector = 0; vector < share.vectors; ++vector) {
            packed[vector * taps->count + tap] =
                load_spaced(weights, first + channel_of(share, vector) * view->group, view->group);
        }
    }
}

FUNCTION int strip_length(const Correlation* shape, const Position* at) {
    return min(STRIP, shape->axes[2].output - at->spatial[2]);
}

FUNCTION void store_strip(VectorEpilogue epilogue, index_t first, index_t step, int length,
                          const Vector* sums, VectorTerms terms) {
    UNROLL
    for (int i = 0; i < STRIP; ++i) {
        if (i < length) store_sums(epilogue, first + i * step, sums[i], terms);
    }
}

// Stores those lanes of a strip's overlapping vectors that no other has.
FUNCTION void store_last_channels(const Epilogue* epilogue, Position at, int length,
                                  const Vector* sums) {
    const int channels = epilogue->shape->groups;
    // A copy, so that the sums themselves can stay in registers.
    Vector copies[STRIP];
    UNROLL
    for (int i = 0; i < STRIP; ++i) copies[i] = sums[i];
    for (int i = 0; i < length; ++i, ++at.spatial[2]) {
        for (at.group = channels / WIDTH * WIDTH; at.group < channels; ++at.group) {
            store_single(epilogue, &at, ((const float*)&copies[i])[at.group - (channels - WIDTH)]);
        }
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
        for (; at.spatial[2] < shape.axes[2].output; at.spatial[2] += STRIP) {
            advance_taps(&taps, &shape, &at);
            const index_t pixel = offset_in(&shape.output, at);
            const int length = strip_length(&shape, &at);
            for (int vector = 0; vector < share.vectors; ++vector) {
                const int channel = channel_of(share, vector);
                fetch_next_strip(input, &shape, &taps, channel);
                Vector sums[STRIP];
                sum_taps(sums, &taps, input, channel, packed + vector * filter.count);
                if (vector < share.whole) {
                    store_strip(by_vectors, pixel + channel, shape.output.spatial[2], length, sums,
                                terms[vector]);
                } else {
                    store_last_channels(&epilogue, at, length, sums);
                }
            }
        }
    }
}

// Adds a strip's products to the sums of one vector's taps.
FUNCTION void add_products(Vector* sums, const Taps* taps, global const void* x, int channel,
                           const Vector* gradients) {
    NO_UNROLL
    for (int index = 0; index < taps->count; ++index) {
        const Tap tap = taps->list[index];
        Vector sum = 0;
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            if (meets(tap, i)) sum += gradients[i] * load_tap(x, taps, tap, i, channel);
        }
        sums[tap.number] += sum;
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
        for (; at.spatial[2] < shape.axes[2].output; at.spatial[2] += STRIP) {
            advance_taps(&taps, &shape, &at);
            const index_t pixel = offset_in(&shape.output, at);
            const int last = strip_length(&shape, &at) - 1;
            for (int vector = 0; vector < share.vectors; ++vector) {
                const int channel = channel_of(share, vector);
                Vector gradients[STRIP];
                UNROLL
                for (int i = 0; i < STRIP; ++i) {
                    const index_t output = pixel + min(i, last) * shape.output.spatial[2];
                    gradients[i] = load_vector(dy, output + channel);
                }
                add_products(sums + vector * filter.count, &taps, x, channel, gradients);
            }
        }
    }

    for (int i = 0; i < share.vectors * WIDTH; ++i) {
        const int channel = channel_of(share, i / WIDTH) + i % WIDTH;
        if (channel < share.first_channel + i / WIDTH * WIDTH) continue;
        global float* to = partials + ((long)group_id(0) * shape.groups + channel) * filter.count;
        NO_UNROLL
        for (int tap = 0; tap < filter.count; ++tap) {
            to[tap] = ((const float*)(sums + i / WIDTH * filter.count + tap))[i % WIDTH];
        }
    }
}
