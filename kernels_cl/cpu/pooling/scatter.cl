// Pooling's gradient on a CPU, by scattering. An item clears a block of dx, and then adds each
// element of dy where it belongs. The tensors are packed. With channels first, each plane counts as
// an image of one channel.
//
// Defined by the solver, besides what windows.cl needs: CHANNELS_LAST; SUMS_IN_DOUBLE if the sums
// are in fp64 scratch memory, because dx would round them too often; and BATCH, the number of
// elements of dy whose targets are found before the first of them is added.
#include "kernels_cl/cpu/pooling/windows.cl"

// Where a block of dx is summed. Offsets count from the start of dx.
typedef struct {
    global void* dx;
    global double* scratch;
    index_t start;
    index_t size;
} Sums;

FUNCTION void add_to(Sums sums, index_t offset, float term) {
    if (SUMS_IN_DOUBLE) {
        sums.scratch[offset - sums.start] += term;
    } else {
        store_element(TYPE, sums.dx, offset, load_element(TYPE, sums.dx, offset) + term);
    }
}

FUNCTION void add_to_run(Sums sums, index_t offset, int count, float term) {
    if (SUMS_IN_DOUBLE) {
        for (int i = 0; i < count; ++i) add_to(sums, offset + i, term);
        return;
    }
    const index_t end = offset + count;
    NO_UNROLL
    for (; offset + WIDTH <= end; offset += WIDTH)
        store_vector(sums.dx, offset, load_vector(sums.dx, offset) + term);
    UNROLL
    for (int lane = 0; lane < WIDTH - 1 && offset + lane < end; ++lane)
        add_to(sums, offset + lane, term);
}

FUNCTION void clear(Sums sums) {
    if (SUMS_IN_DOUBLE) {
        for (index_t i = 0; i < sums.size; ++i) sums.scratch[i] = 0;
        return;
    }
    index_t i = 0;
    for (; i + WIDTH <= sums.size; i += WIDTH) store_vector(sums.dx, sums.start + i, 0);
    store_some(sums.dx, sums.start + i, (int)(sums.size - i), 0);
}

// As divmod(), for places up to 2^21. A CPU cannot divide vectors of integers, so these are floats.
FUNCTION Vector take_coordinates(Vector* places, float length) {
    const float rounder = 0x1.8p23f;
    const float inverse = 1 / length;
    // (place + 0.5) / length - 0.5 is never near a half, and its nearest integer is the quotient.
    const Vector quotients = *places * inverse + (inverse - 1) / 2 + rounder - rounder;
    const Vector remainders = *places - quotients * length;
    *places = quotients;
    return remainders;
}

#define OUTERMOST_AXIS (HAS_DEPTH ? POOLING_DEPTH : POOLING_HEIGHT)
#define FOR_EACH_SPATIAL_AXIS(axis) \
    UNROLL                          \
    for (int axis = POOLING_WIDTH; axis >= OUTERMOST_AXIS; --axis)

// The windows of a vector of outputs, in the coordinates that their indices count.
typedef struct {
    Vector start;  // Where the index 0 points, counting from the start of the block.
    Vector least[POOLING_AXES - OUTERMOST_AXIS];
    Vector most[POOLING_AXES - OUTERMOST_AXIS];
} Windows;

FUNCTION Windows windows_at(const Pooling* shape, Vector places) {
    Windows windows;
    windows.start =
        CHANNELS_LAST ? take_coordinates(&places, shape->axes[POOLING_CHANNELS].input) : 0;
    FOR_EACH_SPATIAL_AXIS(axis) {
        const PoolingAxis* along = &shape->axes[axis];
        const Vector first = take_coordinates(&places, along->output) * (float)along->stride.value -
                             (float)along->padding;
        const Vector last = first + (float)(along->window - 1);
        const Vector zero = first * (float)shape->indexes_window;
        windows.start += zero * (float)along->x_stride;
        windows.least[axis - OUTERMOST_AXIS] = LARGER(first, (Vector)0) - zero;
        windows.most[axis - OUTERMOST_AXIS] = SMALLER(last, (Vector)(along->input - 1)) - zero;
    }
    windows.start += places * (float)shape->axes[POOLING_IMAGES].x_stride;
    return windows;
}

// The maxima's offsets, or -1 for an index that names no element of its window.
FUNCTION Integers targets_of(const Pooling* shape, const Windows* windows, Vector indices) {
    Vector offsets = windows->start;
    Integers is_outside = 0;
    FOR_EACH_SPATIAL_AXIS(axis) {
        const PoolingAxis* along = &shape->axes[axis];
        const int extent = shape->indexes_window ? along->window : along->input;
        const Vector counted =
            axis == OUTERMOST_AXIS ? indices : take_coordinates(&indices, extent);
        is_outside |= counted < windows->least[axis - OUTERMOST_AXIS];
        is_outside |= counted > windows->most[axis - OUTERMOST_AXIS];
        offsets += counted * (float)along->x_stride;
    }
    return WIDE(convert_int)(offsets) | is_outside;
}

// Every block has the same windows, so a batch is kept for the next one that has the same `first`.
typedef struct {
    int first;
    Windows windows[BATCH / WIDTH];
} Batch;

FUNCTION void scatter_to_maxima(const Pooling* shape, Range images, Batch* batch, Sums sums,
                                global const void* dy, global const STORED_INDEX* indices) {
    const index_t y_start = images.first * shape->axes[POOLING_IMAGES].y_stride;
    const int places = images.count * (int)shape->axes[POOLING_IMAGES].y_stride;
    // The next block is fetched meanwhile, if a second-level cache has room for it.
    const index_t next_block = sums.start + (sums.size <= 32768 ? sums.size : 0);
    for (int first = 0; first < places; first += BATCH) {
        const int count = min(places - first, BATCH);
        for (int i = 0; batch->first != first && i * WIDTH < count; ++i) {
            batch->windows[i] =
                windows_at(shape, WIDE(convert_float)(first + i * WIDTH + lane_numbers()));
        }
        batch->first = first;
        union {
            int lanes[BATCH];
            Integers vectors[BATCH / WIDTH];
        } targets;
        for (int i = 0; i < count; ++i) targets.lanes[i] = (int)indices[y_start + first + i];
        for (int i = 0; i * WIDTH < count; ++i) {
            targets.vectors[i] =
                targets_of(shape, &batch->windows[i], WIDE(convert_float)(targets.vectors[i]));
        }
#pragma unroll 4
        for (int i = 0; i < count; ++i) {
            const int target = targets.lanes[i];
            if (__builtin_expect(target < 0, false)) continue;
            fetch_ahead(sums.dx, next_block + target);
            add_to(sums, sums.start + target, load_element(TYPE, dy, y_start + first + i));
        }
    }
}

// With channels last, each pixel of the window gets all the channels that start at `in_y`.
FUNCTION void add_to_window(const Pooling* shape, Sums sums, int image, Box window, float weight,
                            global const void* dy, index_t in_y) {
    const int channels = shape->axes[POOLING_CHANNELS].input;
    const float share = weight * load_element(TYPE, dy, in_y);
    FOR_EACH_ROW(depth, height, window) {
        const index_t start =
            OFFSET_OF(((Pixel){image, depth, height, window.width.first}), x_stride);
        if (!CHANNELS_LAST) {
            add_to_run(sums, start, window.width.count, share);
            continue;
        }
        NO_UNROLL
        for (int i = 0, channel = 0; i < window.width.count * channels; ++i) {
            add_to(sums, start + i, weight * load_element(TYPE, dy, in_y + channel));
            if (++channel == channels) channel = 0;
        }
    }
}

// The images are innermost, so that they share the work on each window.
FUNCTION void scatter_to_windows(const Pooling* shape, Range images, Sums sums,
                                 global const void* dy) {
    const Box outputs = {{0, HAS_DEPTH ? shape->axes[POOLING_DEPTH].output : 1},
                         {0, shape->axes[POOLING_HEIGHT].output},
                         {0, shape->axes[POOLING_WIDTH].output}};
    FOR_EACH_ROW(depth, height, outputs) {
        FOR_EACH_IN(width, outputs.width) {
            const Box window = window_of(shape, (Pixel){0, depth, height, width});
            const float weight = weight_in(shape, (Pixel){0, depth, height, width});
            FOR_EACH_IN(image, images) {
                const index_t offset = OFFSET_OF(((Pixel){image, depth, height, width}), y_stride);
                add_to_window(shape, sums, image, window, weight, dy, offset);
            }
        }
    }
}

CPU_KERNEL scatter_gradients(const Pooling shape, BUFFER(void, dx), BUFFER(const void, dy),
                             BUFFER(const void, indices), BUFFER(double, scratch),
                             const int block_images) {
    const Range own = own_range(0, shape.axes[POOLING_IMAGES].input);
    const index_t image_size = shape.axes[POOLING_IMAGES].x_stride;
    global double* scratch = START_OF(scratch);
    if (SUMS_IN_DOUBLE) scratch += group_id(0) * block_images * image_size;
    Batch batch;
    batch.first = -1;
    for (int done = 0; done < own.count; done += block_images) {
        const Range images = {own.first + done, min(own.count - done, block_images)};
        const Sums sums = {START_OF(dx), scratch, images.first * image_size,
                           images.count * image_size};
        clear(sums);
        if (IS_MAXIMUM) {
            scatter_to_maxima(&shape, images, &batch, sums, START_OF(dy), START_OF(indices));
        } else {
            scatter_to_windows(&shape, images, sums, START_OF(dy));
        }
        for (index_t i = 0; SUMS_IN_DOUBLE && i < sums.size; ++i)
            store_element(TYPE, sums.dx, sums.start + i, scratch[i]);
    }
}
