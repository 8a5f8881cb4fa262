// A global average's gradient on a CPU. Each channel of each image is a row, whose elements all get
// an equal share of its dy.
#include "kernels_cl/cpu/rows/tiles.cl"

STAGE void broadcast_tile(const Tiling* shape, index_t number, global void* dx,
                          global const void* dy) {
    Tile tile = tile_at(shape, number);
    if (ACROSS) tile.layers = own_interval(1, tile.layers.end);
    const float weight = 1.0 / (shape->layers * shape->length);
    RowFloats shares;
    FOR_EACH_ROW_VECTOR(i, &tile) {
        const int lanes = min(tile.rows - i * WIDTH, WIDTH);
        shares.vectors[i] = weight * load_some(TYPE, dy, row_number(&tile, i * WIDTH), lanes, 0);
    }
    FOR_EACH_LONG_STRIP(strip, &tile) {
        const Vector share = shares.of_strip[strip.slot];
        FOR_EACH_VECTOR(at, strip) store_at(dx, at, share);
    }
}

CPU_KERNEL broadcast_gradients(const Tiling shape, BUFFER(void, dx), BUFFER(const void, dy)) {
    const Interval tiles = own_tiles(&shape);
    for (index_t number = tiles.begin; number < tiles.end; ++number)
        broadcast_tile(&shape, number, START_OF(dx), START_OF(dy));
}
