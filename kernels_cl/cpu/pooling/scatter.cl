// Pooling's gradient on a CPU, by scattering. An item clears a block of dx that the cache can hold,
// and then adds each element of dy where it belongs. A maximum's gradient so costs one addition,
// whatever its window. The sums are in dx, so 16-bit windows must not overlap.
//
// The tensors are packed. With channels first, each plane counts as an image of one channel.
//
// Defined by the solver, besides what windows.cl needs: CHANNELS_LAST, which only a maximum takes.
#include "kernels_cl/cpu/pooling/windows.cl"

// The elements of dy whose targets are found before the first of them is added.
#define BATCH 256

FUNCTION void add_to(global void* dx, index_t offset, float term) {
    store_element(TYPE, dx, offset, load_element(TYPE, dx, offset) + term);
}

// As divmod(), for places up to 2^21. No CPU divides vectors of integers, so coordinates are
// floats.
FUNCTION Vector take_coordinates(Vector* places, float length) {
    const float rounder = 0x1.8p23f;
    const float inverse = 1 / length;
    // (place + 0.5) / length - 0.5 is never near a half, and its nearest integer is the quotient.
    const Vector quotients = *places * inverse + (inverse - 1) / 2 + rounder - rounder;
    const Vector remainders = *places - quotients * length;
    *places = quotients;
    return remainders;
}

// Follows the places of outputs, and their indices, to the maxima's offsets in dx.
typedef struct {
    Vector places;
    Vector indices;
    Vector offsets;
    Vector margins;  // Negative if an index names no element of its window.
} Trace;

FUNCTION void trace_along(const Pooling* shape, int axis, bool is_outermost, Trace* trace) {
    const PoolingAxis* along = &shape->axes[axis];
    const Vector outputs = take_coordinates(&trace->places, along->output);
    const Vector origins = outputs * (float)along->stride.value - (float)along->padding;
    const int extent = shape->indexes_window ? along->window : along->input;
    const Vector counted =
        is_outermost ? trace->indices : take_coordinates(&trace->indices, extent);
    const Vector inputs = counted + origins * (float)shape->indexes_window;
    const Vector first = LARGER(origins, (Vector)0);
    const Vector last = SMALLER(origins + (float)(along->window - 1), (Vector)(along->input - 1));
    trace->margins = SMALLER(trace->margins, SMALLER(inputs - first, last - inputs));
    trace->offsets += inputs * (float)along->x_stride;
}

// The places and the targets count from the start of a block. A target is -1 if there is none.
FUNCTION Integers targets_of(const Pooling* shape, Integers places, Integers indices) {
    Trace trace = {WIDE(convert_float)(places), WIDE(convert_float)(indices), 0, 0};
    if (CHANNELS_LAST)
        trace.offsets = take_coordinates(&trace.places, shape->axes[POOLING_CHANNELS].input);
    trace_along(shape, POOLING_WIDTH, false, &trace);
    trace_along(shape, POOLING_HEIGHT, !HAS_DEPTH, &trace);
    if (HAS_DEPTH) trace_along(shape, POOLING_DEPTH, true, &trace);
    trace.offsets += trace.places * (float)shape->axes[POOLING_IMAGES].x_stride;
    return WIDE(convert_int)(trace.margins < 0 ? -1 : trace.offsets);
}

FUNCTION void scatter_to_maxima(const Pooling* shape, Range images, global void* dx,
                                global const void* dy, global const STORED_INDEX* indices) {
    const index_t x_start = images.first * shape->axes[POOLING_IMAGES].x_stride;
    const index_t y_start = images.first * shape->axes[POOLING_IMAGES].y_stride;
    const int places = images.count * (int)shape->axes[POOLING_IMAGES].y_stride;
    for (int first = 0; first < places; first += BATCH) {
        const int count = min(places - first, BATCH);
        union {
            int lanes[BATCH];
            Integers vectors[BATCH / WIDTH];
        } targets;
        for (int i = 0; i < count; ++i) targets.lanes[i] = (int)indices[y_start + first + i];
        for (int i = 0; i * WIDTH < count; ++i) {
            targets.vectors[i] =
                targets_of(shape, first + i * WIDTH + lane_numbers(), targets.vectors[i]);
        }
        _Pragma("unroll 4") for (int i = 0; i < count; ++i) {
            if (targets.lanes[i] >= 0)
                add_to(dx, x_start + targets.lanes[i], load_element(TYPE, dy, y_start + first + i));
        }
    }
}

FUNCTION void add_to_window(const Pooling* shape, global void* dx, int image, Box window,
                            float share) {
    FOR_EACH_ROW(depth, height, window) {
        index_t offset = OFFSET_OF(((Pixel){image, depth, height, window.width.first}), x_stride);
        const index_t end = offset + window.width.count;
        NO_UNROLL
        for (; offset + WIDTH <= end; offset += WIDTH)
            store_vector(dx, offset, load_vector(dx, offset) + share);
        UNROLL
        for (int lane = 0; lane < WIDTH - 1 && offset + lane < end; ++lane)
            add_to(dx, offset + lane, share);
    }
}

// The images are innermost, so that they share the work on each window.
FUNCTION void scatter_to_windows(const Pooling* shape, Range images, global void* dx,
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
                add_to_window(shape, dx, image, window, weight * load_element(TYPE, dy, offset));
            }
        }
    }
}

CPU_KERNEL scatter_gradients(const Pooling shape, BUFFER(void, dx), BUFFER(const void, dy),
                             BUFFER(const void, indices), const int block_images) {
    global void* dx = START_OF(dx);
    const Range own = own_range(0, shape.axes[POOLING_IMAGES].input);
    const index_t image_size = shape.axes[POOLING_IMAGES].x_stride;
    for (int done = 0; done < own.count; done += block_images) {
        const Range images = {own.first + done, min(own.count - done, block_images)};
        const index_t end = (images.first + images.count) * image_size;
        index_t offset = images.first * image_size;
        for (; offset + WIDTH <= end; offset += WIDTH) store_vector(dx, offset, 0);
        store_some(dx, offset, (int)(end - offset), 0);
        if (IS_MAXIMUM) {
            scatter_to_maxima(&shape, images, dx, START_OF(dy), START_OF(indices));
        } else {
            scatter_to_windows(&shape, images, dx, START_OF(dy));
        }
    }
}
