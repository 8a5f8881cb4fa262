// Pooling and its gradient on a CPU, with channels last. An item writes whole rows of pixels, and a
// pixel in blocks of channels that stay in registers. Backward, a pixel gathers from the windows
// that cover it. For few channels the solver narrows the vectors, down to a WIDTH of 2.
//
// Defined by the solver, besides what windows.cl needs: SUMS_IN_DOUBLE if the rows of a window are
// too many to add in fp32.
#include "kernels_cl/cpu/pooling/windows.cl"

#define BLOCK_VECTORS 4

typedef struct {
    index_t channel;  // The first.
    int vectors;
} Block;

#define FOR_EACH_VECTOR(i, block)           \
    UNROLL                                  \
    for (int i = 0; i < BLOCK_VECTORS; ++i) \
        if (i < (block).vectors)

#define CONVERT(type) EXPAND_AND_PASTE(convert_, type, )
#define VECTOR_OF(type) WIDE(type)

typedef struct __attribute__((packed)) {
    VECTOR_OF(STORED_INDEX) lanes;
} LooseIndices;

// Backward, x and y stand for dx and dy.
typedef struct {
    global void* x;
    global void* y;
    global STORED_INDEX* indices;
} Tensors;

// Whole blocks come first, and then single vectors, of which the last may move back and repeat some
// channels. The statement is compiled for each of the two.
#define FOR_EACH_BLOCK(block, statement)                                                  \
    do {                                                                                  \
        const index_t channels = shape->axes[POOLING_CHANNELS].input;                     \
        index_t next = 0;                                                                 \
        for (; next + BLOCK_VECTORS * WIDTH <= channels; next += BLOCK_VECTORS * WIDTH) { \
            const Block block = {next, BLOCK_VECTORS};                                    \
            statement;                                                                    \
        }                                                                                 \
        for (; next < channels; next += WIDTH) {                                          \
            const Block block = {min(next, channels - WIDTH), 1};                         \
            statement;                                                                    \
        }                                                                                 \
    } while (false)

// The item's share of the rows of x or of y, whose lengths are the axes' `input` or `output`.
#define FOR_EACH_OWN_PIXEL(pixel, length)                                                   \
    const int depths = HAS_DEPTH ? shape->axes[POOLING_DEPTH].length : 1;                   \
    const int heights = shape->axes[POOLING_HEIGHT].length;                                 \
    const Range rows = own_range(0, shape->axes[POOLING_IMAGES].length * depths * heights); \
    FOR_EACH_IN(row, rows)                                                                  \
    for (Pixel pixel = {row / heights / depths, row / heights % depths, row % heights};     \
         pixel.width < shape->axes[POOLING_WIDTH].length; ++pixel.width)

FUNCTION void take_maxima(const Pooling* shape, Tensors given, Pixel output, Box window,
                          Block block) {
    const Pixel corner = {0, window.depth.first, window.height.first, window.width.first};
    Vector best[BLOCK_VECTORS];
    Integers winners[BLOCK_VECTORS];
    FOR_EACH_VECTOR(i, block) {
        best[i] = -INFINITY;
        winners[i] = count_of(window) > 0 ? index_of(shape, corner, output) : -1;
    }
    FOR_EACH_ROW(depth, height, window) {
        FOR_EACH_IN(width, window.width) {
            const Pixel input = {output.image, depth, height, width};
            FOR_EACH_VECTOR(i, block) {
                const Vector value =
                    load_vector(given.x, OFFSET_OF(input, x_stride) + block.channel + i * WIDTH);
                // The first of equal values wins, and a NaN beats any number.
                const Integers wins = !(value <= best[i]) & (best[i] == best[i]);
                best[i] = wins ? value : best[i];
                winners[i] = wins ? index_of(shape, input, output) : winners[i];
            }
        }
    }
    FOR_EACH_VECTOR(i, block) {
        const index_t channel = block.channel + i * WIDTH;
        store_vector(given.y, OFFSET_OF(output, y_stride) + channel, best[i]);
        if (INDEX_BYTES == 0) continue;
        ((global LooseIndices*)(given.indices + OFFSET_OF(output, index_stride) + channel))->lanes =
            CONVERT(VECTOR_OF(STORED_INDEX))(winners[i]);
    }
}

// The sum of a window could overflow where its mean does not, so its terms are shrunk by a power of
// two. No sum in fp32 has more elements than the inverse.
#define SHRINKAGE 0x1p-12f

#if SUMS_IN_DOUBLE
#define TOTAL VECTOR_OF(double)
#else
#define TOTAL VECTOR_OF(float)
#endif

// A window's rows are summed apart, so that its error grows with its sides and not with its area.
FUNCTION void take_means(const Pooling* shape, Tensors given, Pixel output, Box window,
                         Block block) {
    TOTAL totals[BLOCK_VECTORS] = {0};
    FOR_EACH_ROW(depth, height, window) {
        Vector sums[BLOCK_VECTORS] = {0};
        FOR_EACH_IN(width, window.width) {
            const index_t offset =
                OFFSET_OF(((Pixel){output.image, depth, height, width}), x_stride);
            FOR_EACH_VECTOR(i, block)
            sums[i] += SHRINKAGE * load_vector(given.x, offset + block.channel + i * WIDTH);
        }
        FOR_EACH_VECTOR(i, block) totals[i] += CONVERT(TOTAL)(sums[i]);
    }
    const float weight = weight_in(shape, output) / SHRINKAGE;
    FOR_EACH_VECTOR(i, block) {
        store_vector(given.y, OFFSET_OF(output, y_stride) + block.channel + i * WIDTH,
                     WIDE(convert_float)(totals[i] * weight));
    }
}

CPU_KERNEL pool_pixels(const Pooling job, BUFFER(void, x), BUFFER(void, y), BUFFER(void, indices)) {
    const Pooling* shape = &job;
    const Tensors given = {START_OF(x), START_OF(y), START_OF(indices)};
    FOR_EACH_OWN_PIXEL(pixel, output) {
        const Box window = window_of(shape, pixel);
        if (IS_MAXIMUM) {
            FOR_EACH_BLOCK(block, take_maxima(shape, given, pixel, window, block));
        } else {
            FOR_EACH_BLOCK(block, take_means(shape, given, pixel, window, block));
        }
    }
}

// The solver takes no gradient of more terms.
#define MAX_WINDOWS 96

// The windows that cover a pixel, listed once for all its blocks.
typedef struct {
    int count;
    struct {
        index_t in_y;
        index_t in_indices;
        int index;  // That names the pixel.
        float weight;
    } windows[MAX_WINDOWS];
} Cover;

FUNCTION void list_windows(const Pooling* shape, Pixel input, Cover* cover) {
    const Box outputs = cover_of(shape, input);
    int count = 0;
    FOR_EACH_ROW(depth, height, outputs) {
        FOR_EACH_IN(width, outputs.width) {
            const Pixel output = {input.image, depth, height, width};
            cover->windows[count].in_y = OFFSET_OF(output, y_stride);
            cover->windows[count].in_indices = OFFSET_OF(output, index_stride);
            cover->windows[count].index = index_of(shape, input, output);
            cover->windows[count++].weight = IS_MAXIMUM ? 1 : weight_in(shape, output);
        }
    }
    cover->count = count;
}

FUNCTION void gather_gradients(Tensors given, index_t in_x, const Cover* cover, Block block) {
    Vector sums[BLOCK_VECTORS] = {0};
    NO_UNROLL
    for (int number = 0; number < cover->count; ++number) {
        global const LooseIndices* indices =
            (global LooseIndices*)(given.indices + cover->windows[number].in_indices +
                                   block.channel);
        FOR_EACH_VECTOR(i, block) {
            const Vector dy =
                load_vector(given.y, cover->windows[number].in_y + block.channel + i * WIDTH);
            if (IS_MAXIMUM) {
                sums[i] +=
                    WIDE(convert_int)(indices[i].lanes) == cover->windows[number].index ? dy : 0;
            } else {
                sums[i] += dy * cover->windows[number].weight;
            }
        }
    }
    FOR_EACH_VECTOR(i, block) store_vector(given.x, in_x + block.channel + i * WIDTH, sums[i]);
}

CPU_KERNEL gather_pixels(const Pooling job, BUFFER(void, dx), BUFFER(void, dy),
                         BUFFER(void, indices)) {
    const Pooling* shape = &job;
    const Tensors given = {START_OF(dx), START_OF(dy), START_OF(indices)};
    FOR_EACH_OWN_PIXEL(pixel, input) {
        Cover cover;
        list_windows(shape, pixel, &cover);
        FOR_EACH_BLOCK(block, gather_gradients(given, OFFSET_OF(pixel, x_stride), &cover, block));
    }
}
