// Brings each tile's patch into local memory, where its pixels have their channels last whatever
// the tensor's layout. The next tile's loads are in flight while a kernel computes one.
//
// Defined by the solver: INPUT_ACCESS; for a weight gradient GRADIENT_ACCESS, with which the tile's
// own pixels of dy are brought too; and FEEDS_ASYNC, with nvidia/cp_async.cl before this file, if
// the loads go to a second stage and not to registers.
#pragma once

#include "kernels_cl/portable/convolution/patch/pixels.cl"
#include "kernels_cl/portable/gemm/access.cl"
#include "kernels_cl/portable/gemm/declarations.cl"

#define PIXEL_VECTORS (SLICE_WIDTH / VECTOR)
#define PIXEL_PITCH (PIXEL_BYTES / ELEMENT_BYTES)
#define OWN_VECTORS(pixels) ((pixels) * PIXEL_VECTORS / THREADS)

typedef struct __attribute__((aligned(16))) {
    Element channels[PIXEL_PITCH];
} Pixel;

// The part of a tensor that belongs to the group's slice.
typedef struct {
    GLOBAL const void* buffer;
    index_t stride;  // Between channels.
    int channels;
    int access;
} Slice;

typedef struct {
    int pixel;
    int channel;
} PixelPart;

// A thread has the same channels in every turn, and its neighbours what is next in global memory.
// Eight of them write local memory together, and two pixels miss each other's banks if they are
// four apart.
FUNCTION PixelPart part_of(Slice slice, int turn) {
    enum { TURN_PIXELS = THREADS / PIXEL_VECTORS };
    const uint index = (uint)local_id() % THREADS;
    const uint order = index / PIXEL_VECTORS;
    const bool along_pixels = slice.access == ALONG_PIXELS;
    const uint pixel =
        along_pixels ? index % TURN_PIXELS : order / 8 * 8 + order % 2 * 4 + order / 2 % 4;
    const uint vector = along_pixels ? index / TURN_PIXELS : index % PIXEL_VECTORS;
    const PixelPart part = {turn * TURN_PIXELS + (int)pixel, (int)vector * VECTOR};
    return part;
}

// Joins the parts of a vector, each of so many elements.
FUNCTION Bits join(const Bits* parts, int width) {
    if (width == VECTOR) return parts[0];
    const int bytes = width * ELEMENT_BYTES;
    uint words[4] = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < VECTOR / width; ++i) {
        words[i * bytes / 4] |= parts[i].x << i * bytes % 4 * 8;
        if (bytes == 8) words[i * 2 + 1] = parts[i].y;
    }
    return make_uint4(words[0], words[1], words[2], words[3]);
}

#if FEEDS_ASYNC
// Nothing waits in registers.
#define WAITING_VECTORS(pixels) 1

FUNCTION void load_pixels(LOCAL Pixel* staged, Bits* waiting, int pixels,
                          LOCAL const index_t* offsets, Slice slice) {
    UNROLL
    for (int turn = 0; turn < OWN_VECTORS(pixels); ++turn) {
        const PixelPart own = part_of(slice, turn);
        const index_t offset = offsets[own.pixel];
        const bool exists = offset != NO_OFFSET && own.channel < slice.channels;
        cp_async(local_address(&staged[own.pixel].channels[own.channel]),
                 (GLOBAL const Element*)slice.buffer + own.channel + offset, sizeof(Bits), exists);
    }
}

#define stage_pixels(staged, waiting, pixels, slice) await_copies()
#else
#define WAITING_VECTORS OWN_VECTORS

// Channels past the slice's end are zeros, or repeat its last. No result depends on them.
FUNCTION void load_pixels(LOCAL Pixel* staged, Bits* waiting, int pixels,
                          LOCAL const index_t* offsets, Slice slice) {
    const int width = max(slice.access, 1);
    const index_t stride = slice.access == ALONG_PIXELS ? slice.stride : 1;
    UNROLL
    for (int turn = 0; turn < OWN_VECTORS(pixels); ++turn) {
        const PixelPart own = part_of(slice, turn);
        const index_t offset = offsets[own.pixel];
        const bool exists = offset != NO_OFFSET && own.channel < slice.channels;
        Bits parts[VECTOR];
        UNROLL
        for (int i = 0; i < VECTOR / width; ++i) {
            const int channel = min(own.channel + i * width, slice.channels - width);
            GLOBAL const Element* first = (GLOBAL const Element*)slice.buffer + channel * stride;
            parts[i] = load_or_zeros(exists, ELEMENT_TYPE, first, offset, width);
        }
        waiting[turn] = join(parts, width);
    }
}

FUNCTION void stage_pixels(LOCAL Pixel* staged, const Bits* waiting, int pixels, Slice slice) {
    UNROLL
    for (int turn = 0; turn < OWN_VECTORS(pixels); ++turn) {
        const PixelPart own = part_of(slice, turn);
        *(LOCAL Bits*)&staged[own.pixel].channels[own.channel] = waiting[turn];
    }
}
#endif

typedef struct {
    Pixel patch[PATCH_PIXELS];
#ifdef GRADIENT_ACCESS
    Pixel gradients[TILE_PIXELS];
#endif
} FeedStage;

typedef struct {
    FeedStage stages[FEEDS_ASYNC ? 2 : 1];
#ifdef GRADIENT_ACCESS
    index_t gradient_offsets[TILE_PIXELS];
#endif
    index_t input_offsets[PATCH_PIXELS];
} FeedMemory;

typedef struct {
    const Correlation* shape;
    const PatchTiling* tiling;
    int stage;  // The one that is being loaded.
    Slice inputs;
    Bits waiting_inputs[WAITING_VECTORS(PATCH_PIXELS)];
#ifdef GRADIENT_ACCESS
    Slice gradients;
    Bits waiting_gradients[WAITING_VECTORS(TILE_PIXELS)];
#endif
} Feed;

FUNCTION void locate_pixels(const Feed* feed, LOCAL FeedMemory* memory, int tile) {
    locate_patch(memory->input_offsets, feed->shape, feed->tiling, tile);
#ifdef GRADIENT_ACCESS
    locate_outputs(memory->gradient_offsets, feed->shape, feed->tiling, tile);
#endif
}

FUNCTION void start_loads(Feed* feed, LOCAL FeedMemory* memory) {
    LOCAL FeedStage* stage = &memory->stages[feed->stage];
    load_pixels(stage->patch, feed->waiting_inputs, PATCH_PIXELS, memory->input_offsets,
                feed->inputs);
#ifdef GRADIENT_ACCESS
    load_pixels(stage->gradients, feed->waiting_gradients, TILE_PIXELS, memory->gradient_offsets,
                feed->gradients);
#endif
}

// Starts the loads of the group's first tile. Only a weight gradient has dy.
FUNCTION void start_feed(Feed* feed, LOCAL FeedMemory* memory, const Correlation* shape,
                         const PatchTiling* tiling, GLOBAL const void* input,
                         GLOBAL const void* dy) {
    const int groups = groups_of_slice(shape, tiling);
    const Slice inputs = {input, (index_t)shape->input.inner, groups * shape->channels,
                          INPUT_ACCESS};
    feed->shape = shape;
    feed->tiling = tiling;
    feed->stage = 0;
    feed->inputs = inputs;
#ifdef GRADIENT_ACCESS
    const Slice gradients = {dy, (index_t)shape->epilogue.output.inner, groups * shape->filters,
                             GRADIENT_ACCESS};
    feed->gradients = gradients;
#endif
    locate_pixels(feed, memory, group_id(1));
    group_barrier();
    await_earlier_kernels();
    start_loads(feed, memory);
}

// Waits for the whole group, starts the next tile's loads, and gives the stage that holds this one.
FUNCTION LOCAL const FeedStage* feed_tile(Feed* feed, LOCAL FeedMemory* memory, int tile) {
    LOCAL FeedStage* stage = &memory->stages[feed->stage];
    const int next = tile + group_count(1);
    group_barrier();
    if (next < feed->tiling->tiles) locate_pixels(feed, memory, next);
    stage_pixels(stage->patch, feed->waiting_inputs, PATCH_PIXELS, feed->inputs);
#ifdef GRADIENT_ACCESS
    stage_pixels(stage->gradients, feed->waiting_gradients, TILE_PIXELS, feed->gradients);
#endif
    group_barrier();
    feed->stage ^= FEEDS_ASYNC;
    if (next < feed->tiling->tiles) start_loads(feed, memory);
    return stage;
}
