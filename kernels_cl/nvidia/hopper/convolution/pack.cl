// Makes a packed copy (packing.h), by a transpose through local memory. Neighbouring threads read
// neighbouring pixels, which are contiguous in NCHW, and write neighbouring vectors of a pixel.
//
// Defined by the solver: ELEMENT_BYTES, and a Method for each tensor: FIRST_FOLDS and
// FIRST_PIXELS_PER_LOAD, and for pack_two the same with SECOND.
#include "kernels_cl/nvidia/hopper/convolution/packing.cl"

#define LANES 32
#define VECTORS_PER_THREAD (TILE_VECTORS / PACKING_THREADS)
#define VECTOR_ELEMENTS (VECTOR_BYTES / ELEMENT_BYTES)

#if ELEMENT_BYTES == 2
typedef ushort Element;
#else
typedef uint Element;
#endif

// What the compiler knows of a job.
typedef struct {
    int folds;
    int pixels_per_load;  // 2 if each two pixels are an aligned pair of 16-bit elements.
} Method;

// Where the elements of a vector lie, counted from their pixel's first position. A whole wave has
// the same vector.
typedef struct {
    Position steps[VECTOR_ELEMENTS];
    bool exist[VECTOR_ELEMENTS];
} VectorSource;

FUNCTION VectorSource source_of(const Packing* packing, Method method, int number) {
    VectorSource vector;
    UNROLL
    for (int i = 0; i < VECTOR_ELEMENTS; ++i) {
        int element = number * VECTOR_ELEMENTS + i;
        Position step = {0, 0, element, {0, 0, 0}};
        vector.exist[i] = element < (int)packing->channels.value;
        if (method.folds == FOLDS_INTO_CHANNELS) {
            step.inner = divmod(&element, packing->channels);
            step = unfold(packing, step, &element);
            vector.exist[i] = element == 0;
        }
        vector.steps[i] = step;
    }
    return vector;
}

FUNCTION Position first_position(const Packing* packing, Method method, int pixel) {
    Position at = first_of_pixel(
        packing,
        decompose(min(pixel, packing->pixels.count - method.pixels_per_load), &packing->pixels));
    if (method.folds != FOLDS_INTO_FILTERS) return at;
    int outer = at.outer;
    at = unfold(packing, at, &outer);
    at.outer = outer;
    return at;
}

// Where the copy holds a zero, element 0 is loaded and dropped, so that no branch parts the loads.
FUNCTION uint load_element_of(const Packing* packing, Method method, GLOBAL const Element* source,
                              Position first, const VectorSource* vector, int index) {
    const Position step = vector->steps[index];
    Position at = first;
    FOR_EACH_SPATIAL_AXIS(axis) at.spatial[axis] += step.spatial[axis];
    const bool exists = vector->exist[index] & is_in_source(packing, at);
    const int offset = offset_in(&packing->source, first) + step_in(&packing->source, step);
    GLOBAL const Element* address = source + (uint)(exists ? offset : 0);
    const uint bits = method.pixels_per_load == 2 ? *(GLOBAL const uint*)address : *address;
    return exists ? bits : 0;
}

FUNCTION uint word_of(const uint* loaded, int word, int pixel) {
#if ELEMENT_BYTES == 2
    return (loaded[2 * word] >> 16 * pixel & 0xffff) | loaded[2 * word + 1] >> 16 * pixel << 16;
#else
    return loaded[word];
#endif
}

// The same vector of each pixel that a load takes.
FUNCTION void gather_vectors(uint4* vectors, const Packing* packing, Method method,
                             GLOBAL const Element* source, int pixel, const VectorSource* vector) {
    const Position first = first_position(packing, method, pixel);
    uint loaded[VECTOR_ELEMENTS];
    UNROLL
    for (int i = 0; i < VECTOR_ELEMENTS; ++i)
        loaded[i] = load_element_of(packing, method, source, first, vector, i);
    UNROLL
    for (int which = 0; which < method.pixels_per_load; ++which) {
        vectors[which] = make_uint4(word_of(loaded, 0, which), word_of(loaded, 1, which),
                                    word_of(loaded, 2, which), word_of(loaded, 3, which));
    }
}

FUNCTION void pack_tile(LOCAL uint4* tile, const PackingJob* job, Method method,
                        GLOBAL const Element* source, GLOBAL uint4* temporary, int tile_index) {
    const Packing* packing = &job->packing;
    const int across_bits = job->across_bits;
    const int across = 1 << across_bits;
    const int pixels = TILE_VECTORS >> across_bits;
    // Tiles are packed last to first, so that L2 still holds the pixels that the GEMM starts with.
    tile_index = job->tiles - 1 - tile_index;
    const int tile_vector = divmod(&tile_index, job->tiles_across) * across;
    const int tile_pixel = tile_index * pixels;
    await_earlier_kernels();

    const int row = local_id() / LANES;
    uint4 gathered[VECTORS_PER_THREAD];
    const int own_vector = row & (across - 1);
    const VectorSource vector = source_of(packing, method, tile_vector + own_vector);
    const int own_pixel = (row >> across_bits) * VECTORS_PER_THREAD * LANES +
                          local_id() % LANES * method.pixels_per_load;
    UNROLL
    for (int i = 0; i < VECTORS_PER_THREAD; i += method.pixels_per_load) {
        gather_vectors(&gathered[i], packing, method, source, tile_pixel + own_pixel + i * LANES,
                       &vector);
    }
    UNROLL
    for (int i = 0; i < VECTORS_PER_THREAD; ++i) {
        const int which = i % method.pixels_per_load;
        tile[own_vector * (pixels + 1) + own_pixel + (i - which) * LANES + which] = gathered[i];
    }
    group_barrier();

    const int pixel_vectors = (int)packing->pixel_elements.value / VECTOR_ELEMENTS;
    const int written = local_id() & (across - 1);
    UNROLL
    for (int turn = 0; turn < VECTORS_PER_THREAD; ++turn) {
        const int pixel = (turn * PACKING_THREADS + local_id()) >> across_bits;
        const uint4 bits = tile[written * (pixels + 1) + pixel];
        if (tile_vector + written < pixel_vectors && tile_pixel + pixel < packing->pixels.count) {
            temporary[job->first_vector + (long)(tile_pixel + pixel) * pixel_vectors + tile_vector +
                      written] = bits;
        }
    }
}

// Each vector's row is one longer than it need be, so that a column meets every bank.
#define DECLARE_TILE LOCAL_STORAGE uint4 tile[TILE_VECTORS + MAX_VECTORS_ACROSS]

#ifndef SECOND_FOLDS
KERNEL(PACKING_THREADS)
pack(BUFFER(uint4, temporary), const PackingJob job, BUFFER(const Element, source)) {
    DECLARE_TILE;
    const Method first_method = {FIRST_FOLDS, FIRST_PIXELS_PER_LOAD};
    pack_tile(tile, &job, first_method, START_OF(source), START_OF(temporary), group_id(0));
}
#else
// A small tensor does not fill the device, and a launch costs about as much as packing it.
KERNEL(PACKING_THREADS)
pack_two(BUFFER(uint4, temporary), const PackingJob first, BUFFER(const Element, first_source),
         const PackingJob second, BUFFER(const Element, second_source)) {
    DECLARE_TILE;
    const Method first_method = {FIRST_FOLDS, FIRST_PIXELS_PER_LOAD};
    const Method second_method = {SECOND_FOLDS, SECOND_PIXELS_PER_LOAD};
    if (group_id(0) < first.tiles) {
        pack_tile(tile, &first, first_method, START_OF(first_source), START_OF(temporary),
                  group_id(0));
    } else {
        pack_tile(tile, &second, second_method, START_OF(second_source), START_OF(temporary),
                  group_id(0) - first.tiles);
    }
}
#endif
