// The store for 16-bit results with any strides. Each thread scatters staged lines an element at a
// time. Neighbouring threads have neighbouring positions, so in NCHW a wave's stores coalesce.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/staging.cl"

// The address of the staged lines.
typedef uint Store;
#define STORE_PARAMETERS
#define STORE_OF_PARAMETERS 0
#define start_store(store, pipelines) *(store) = own_staging(pipelines)
#define expect_tile(store, to)

// These two move a vector of up to eight filters, of the `count` that lie `stride` apart.
FUNCTION void gather_vector(uint address, GLOBAL const ushort* first, int stride, int count) {
    uint words[4] = {0, 0, 0, 0};
    UNROLL
    for (int i = 0; i < VECTOR_ELEMENTS; ++i) {
        if (i < count) words[i / 2] |= (uint)first[i * stride] << i % 2 * 16;
    }
    store_local_vector(address, words);
}

FUNCTION void scatter_vector(uint address, GLOBAL ushort* first, int stride, int count) {
    uint words[4];
    load_local_vector(words, address);
    UNROLL
    for (int i = 0; i < VECTOR_ELEMENTS; ++i) {
        if (i < count) first[i * stride] = (ushort)(words[i / 2] >> i % 2 * 16);
    }
}

// Gathers the addend into the lines, or scatters them to the output.
FUNCTION void move_lines(uint lines, const Epilogue* epilogue, const Destination* to,
                         bool gathers) {
    const Correlation* shape = to->shape;
    const int stride = (int)shape->epilogue.output.inner;
    const int filters = shape->filters - to->corner.inner;
    NO_UNROLL
    for (int line = local_id() % WARPGROUP_THREADS; line < WGMMA_N; line += WARPGROUP_THREADS) {
        const int offset = line_offset(shape, to->boxes, to->corner, line);
        if (offset < 0) continue;
        UNROLL
        for (int filter = 0; filter < BLOCK_FILTERS; filter += VECTOR_ELEMENTS) {
            if (filter >= filters) break;
            const uint address = vector_address(lines, line, filter / VECTOR_ELEMENTS);
            const int first = offset + filter * stride;
            if (gathers) {
                gather_vector(address, (GLOBAL const ushort*)addend_of(epilogue) + first, stride,
                              filters - filter);
            } else {
                scatter_vector(address, (GLOBAL ushort*)epilogue->output + first, stride,
                               filters - filter);
            }
        }
    }
}

// A thread gathers into the same lines that it last scattered, so no barrier comes first.
FUNCTION void store_tile(const Store* lines, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    if (HAS_ADDEND) move_lines(*lines, epilogue, to, true);
    warpgroup_barrier();
    stage_results(*lines, epilogue, &to->scales, acc);
    warpgroup_barrier();
    move_lines(*lines, epilogue, to, false);
}
