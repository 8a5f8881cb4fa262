// The store for 16-bit results with any strides. Staged lines are scattered an element at a time,
// and neighbouring lanes take what is next in the output: positions, or filters.
//
// Defined by the solver: SCATTERS_ALONG_FILTERS.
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

// Each thread takes whole lines.
FUNCTION void move_along_positions(uint lines, GLOBAL ushort* tensor, const Destination* to,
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
            GLOBAL ushort* first = tensor + (offset + filter * stride);
            if (gathers) {
                gather_vector(address, first, stride, filters - filter);
            } else {
                scatter_vector(address, first, stride, filters - filter);
            }
        }
    }
}

// A wave takes its threads' lines together, several of which are on their way at once.
FUNCTION void move_along_filters(uint lines, GLOBAL ushort* tensor, const Destination* to,
                                 bool gathers) {
    enum { IN_FLIGHT = 8 };
    const int filters = min(to->shape->filters - to->corner.inner, BLOCK_FILTERS);
    NO_UNROLL
    for (int first = wave_in_warpgroup() * WAVE_WIDTH; first < WGMMA_N;
         first += WARPGROUP_THREADS) {
        const int own_offset = line_offset(to->shape, to->boxes, to->corner, first + lane());
        NO_UNROLL
        for (int done = 0; done < WAVE_WIDTH; done += IN_FLIGHT) {
            int offsets[IN_FLIGHT];
            UNROLL
            for (int i = 0; i < IN_FLIGHT; ++i) offsets[i] = value_of_lane(own_offset, done + i);
            NO_UNROLL
            for (int filter = lane(); filter < filters; filter += WAVE_WIDTH) {
                uint addresses[IN_FLIGHT], values[IN_FLIGHT];
                UNROLL
                for (int i = 0; i < IN_FLIGHT; ++i) {
                    addresses[i] = vector_address(lines, i, filter / VECTOR_ELEMENTS) +
                                   (first + done) * LINE_BYTES + filter % VECTOR_ELEMENTS * 2;
                    values[i] = !gathers          ? load_local_half(addresses[i])
                                : offsets[i] >= 0 ? tensor[offsets[i] + filter]
                                                  : 0;
                }
                UNROLL
                for (int i = 0; i < IN_FLIGHT; ++i) {
                    if (gathers) store_local_elements(addresses[i], values[i], 1);
                    if (!gathers && offsets[i] >= 0)
                        tensor[offsets[i] + filter] = (ushort)values[i];
                }
            }
        }
    }
}

// Gathers the addend into the lines, or scatters them to the output.
FUNCTION void move_lines(uint lines, const Epilogue* epilogue, const Destination* to,
                         bool gathers) {
    GLOBAL ushort* tensor = (GLOBAL ushort*)(gathers ? addend_of(epilogue) : epilogue->output);
    if (SCATTERS_ALONG_FILTERS) {
        move_along_filters(lines, tensor, to, gathers);
    } else {
        move_along_positions(lines, tensor, to, gathers);
    }
}

// A thread gathers into the same places that it last scattered, so no barrier comes first.
FUNCTION void store_tile(const Store* lines, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    if (HAS_ADDEND) move_lines(*lines, epilogue, to, true);
    warpgroup_barrier();
    stage_results(*lines, epilogue, &to->scales, acc);
    warpgroup_barrier();
    move_lines(*lines, epilogue, to, false);
}
