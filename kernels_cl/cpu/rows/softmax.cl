// Softmax and its gradient on a CPU. Forward has three passes, since a tile is cheaper to read
// again than a running sum is to rescale.
//
// Defined by the solver, besides what tiles.cl needs: TAKES_LOGARITHM and BLENDS.
#include "kernels_cl/cpu/exponential.cl"
#include "kernels_cl/cpu/rows/tiles.cl"

// Whether y can hold the powers between two passes, which saves computing them again.
#define KEEPS_POWERS (TYPE == TYPE_F32 && !TAKES_LOGARITHM && !BLENDS)

FUNCTION void store_blended(Blend scalars, global void* output, Place at, Vector values) {
    values *= scalars.alpha;
    store_at(output, at, BLENDS ? values + scalars.beta * load_of(TYPE, output, at) : values);
}

STAGE void softmax_tile(const Tiling* shape, index_t number, Blend scalars, global const void* x,
                        global void* y) {
    const Tile tile = tile_at(shape, number);
    RowFloats largest;
    RowDoubles sums;
    FOR_EACH_ROW_VECTOR(i, &tile) {
        largest.vectors[i] = -INFINITY;
        sums.vectors[i] = 0;
    }
    FOR_EACH_LONG_STRIP(strip, &tile) {
        Vector most = -INFINITY;
        ACCUMULATE(LARGER, most, at, strip, load_at(x, at, -INFINITY));
        largest.of_strip[strip.slot] = LARGER(largest.of_strip[strip.slot], FOLD(LARGER, most));
    }
    FOR_EACH_STRIP(strip, &tile) {
        const Vector base = largest.of_strip[strip.slot];
        Vector sum = 0;
        FOR_EACH_VECTOR(at, strip) {
            const Vector powers = power_of_e(load_at(x, at, -INFINITY) - base);
            fetch_next_tile(x, &tile, at);
            fetch_next_tile(y, &tile, at);
            if (KEEPS_POWERS) store_at(y, at, powers);
            sum += powers;
        }
        sums.of_strip[strip.slot] += sum_of(sum);
    }
    RowFloats norms;
    FOR_EACH_ROW_VECTOR(i, &tile) {
        const Vector sum = WIDE(convert_float)(sums.vectors[i]);
        norms.vectors[i] = TAKES_LOGARITHM ? log(sum) : 1 / sum;
    }
    FOR_EACH_LONG_STRIP(strip, &tile) {
        const Vector base = largest.of_strip[strip.slot];
        const Vector norm = norms.of_strip[strip.slot];
        FOR_EACH_VECTOR(at, strip) {
            const Vector shifted = load_of(TYPE, x, at) - base;
            const Vector powers = KEEPS_POWERS ? load_of(TYPE, y, at) : power_of_e(shifted);
            store_blended(scalars, y, at, TAKES_LOGARITHM ? shifted - norm : powers * norm);
        }
    }
}

CPU_KERNEL softmax_tiles(const Tiling shape, const Blend scalars, BUFFER(const void, x),
                         BUFFER(void, y)) {
    const Interval tiles = own_tiles(&shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        softmax_tile(&shape, number, scalars, START_OF(x), START_OF(y));
}

FUNCTION Vector weighted_gradient_at(const Tile* tile, global const void* y, global const void* dx,
                                     global const void* dy, Place at) {
    fetch_next_tile(dx, tile, at);
    return masked(at, (TAKES_LOGARITHM ? 1 : load_of(TYPE, y, at)) * load_of(TYPE, dy, at), 0);
}

STAGE void differentiate_tile(const Tiling* shape, index_t number, Blend scalars,
                              global const void* y, global void* dx, global const void* dy) {
    const Tile tile = tile_at(shape, number);
    RowDoubles sums;
    FOR_EACH_ROW_VECTOR(i, &tile) sums.vectors[i] = 0;
    FOR_EACH_STRIP(strip, &tile) {
        Vector sum = 0;
        ACCUMULATE(PLUS, sum, at, strip, weighted_gradient_at(&tile, y, dx, dy, at));
        sums.of_strip[strip.slot] += sum_of(sum);
    }
    FOR_EACH_LONG_STRIP(strip, &tile) {
        const Vector sum = OF_STRIP(convert_float)(sums.of_strip[strip.slot]);
        FOR_EACH_VECTOR(at, strip) {
            const Vector result = load_of(TYPE, y, at);
            const Vector gradient = load_of(TYPE, dy, at);
            fetch_next_tile(y, &tile, at);
            fetch_next_tile(dy, &tile, at);
            store_blended(
                scalars, dx, at,
                TAKES_LOGARITHM ? gradient - power_of_e(result) * sum : result * (gradient - sum));
        }
    }
}

CPU_KERNEL differentiate_softmax_tiles(const Tiling shape, const Blend scalars,
                                       BUFFER(const void, y), BUFFER(void, dx),
                                       BUFFER(const void, dy)) {
    const Interval tiles = own_tiles(&shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        differentiate_tile(&shape, number, scalars, START_OF(y), START_OF(dx), START_OF(dy));
}
