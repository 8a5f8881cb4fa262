// For 16-bit results with any strides. Each thread takes staged lines apart, and neighbouring
// threads have neighbouring points, so with the channels first a wave's stores are contiguous.
#include "kernels_cl/nvidia/hopper/staging.cl"

#define OUTLET_PARAMETERS
#define OPEN_OUTLET(pipeline) own_lines(pipeline)

typedef uint Outlet;

FUNCTION void expect_tile(const Outlet* lines, const Destination* destination) {}

FUNCTION void close_outlet() {}

// `count` filters, `stride` apart, of which a piece takes the first eight.
FUNCTION void gather_piece(uint address, GLOBAL const ushort* first, int stride, int count) {
    uint words[4] = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < PIECE_ELEMENTS; ++i) {
        if (i < count) words[i / 2] |= (uint)first[i * stride] << i % 2 * 16;
    }
    store_piece(address, words);
}

FUNCTION void scatter_piece(uint address, GLOBAL ushort* first, int stride, int count) {
    uint words[4];
    load_piece(words, address);
    UNROLL
    for (int i = 0; i < PIECE_ELEMENTS; ++i) {
        if (i < count) first[i * stride] = (ushort)(words[i / 2] >> i % 2 * 16);
    }
}

// Gathers the addend into the lines, or scatters them to the output.
FUNCTION void move_lines(uint lines, const Epilogue* epilogue, const Destination* destination,
                         bool gathers) {
    const Correlation* shape = epilogue->shape;
    const int stride = (int)shape->output.inner;
    const int filters = shape->filters - destination->corner.inner;
    NO_UNROLL
    for (int line = local_id() % WARPGROUP_THREADS; line < TILE_COLUMNS;
         line += WARPGROUP_THREADS) {
        const int offset = line_offset(shape, destination->boxes, destination->corner, line);
        if (offset < 0) continue;
        UNROLL
        for (int filter = 0; filter < BLOCK_FILTERS; filter += PIECE_ELEMENTS) {
            if (filter >= filters) break;
            const uint address = piece_address(lines, line, filter / PIECE_ELEMENTS);
            const int first = offset + filter * stride;
            if (gathers) {
                gather_piece(address, (GLOBAL const ushort*)addend_of(epilogue) + first, stride,
                             filters - filter);
            } else {
                scatter_piece(address, (GLOBAL ushort*)epilogue->output + first, stride,
                              filters - filter);
            }
        }
    }
}

// A thread gathers into the lines that it scattered itself, so that needs no barrier before it.
FUNCTION void store_tile(const Outlet* lines, const Epilogue* epilogue,
                         const Destination* destination, const Sums* sums) {
    if (HAS_ADDEND) move_lines(*lines, epilogue, destination, true);
    warpgroup_barrier();
    finish_into_lines(*lines, epilogue, &destination->terms, sums);
    warpgroup_barrier();
    move_lines(*lines, epilogue, destination, false);
}

#include "kernels_cl/nvidia/hopper/convolution.cl"
