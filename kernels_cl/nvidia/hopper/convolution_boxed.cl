// For 16-bit results with their channels last. The copy engine stores a tile while the next is
// multiplied, and fetches a tile's addend while its own products run.
#include "kernels_cl/nvidia/hopper/staging.cl"

#if HAS_ADDEND
#define OUTLET_PARAMETERS , const int is_streamed, TENSOR_MAP(results), TENSOR_MAP(addend)
#define ADDEND_MAP prefetched(open_tensor_map(addend))
#else
#define OUTLET_PARAMETERS , const int is_streamed, TENSOR_MAP(results)
#define ADDEND_MAP 0
#endif

// One thread of each warpgroup talks to the copy engine.
#define LEADS (local_id() % WARPGROUP_THREADS == 0)
#define OPEN_OUTLET(pipeline)                                               \
    open_outlet(pipeline, LEADS ? prefetched(open_tensor_map(results)) : 0, \
                LEADS ? ADDEND_MAP : 0, is_streamed)

typedef struct {
    ulong results_map;
    ulong addend_map;
    uint lines;
    uint mbarrier;
    uint parity;
    bool is_streamed;
} Outlet;

FUNCTION Outlet open_outlet(const Pipeline* pipeline, ulong results_map, ulong addend_map,
                            bool is_streamed) {
    const uint mbarrier =
        pipeline->staging_mbarriers + local_id() / WARPGROUP_THREADS * MBARRIER_BYTES;
    const Outlet outlet = {results_map, addend_map, own_lines(pipeline), mbarrier, 0, is_streamed};
    return outlet;
}

FUNCTION void expect_tile(const Outlet* outlet, const Destination* destination) {
    if (!HAS_ADDEND || !LEADS) return;
    await_stored_boxes();
    arrive_expecting(outlet->mbarrier, point_count(destination->boxes) * LINE_BYTES);
    load_box(outlet->lines, outlet->addend_map, destination->corner, outlet->mbarrier);
}

FUNCTION void store_tile(Outlet* outlet, const Epilogue* epilogue, const Destination* destination,
                         const Sums* sums) {
    if (HAS_ADDEND) {
        await_phase(outlet->mbarrier, outlet->parity);
        outlet->parity ^= 1;
    } else {
        if (LEADS) await_stored_boxes();
        warpgroup_barrier();
    }
    finish_into_lines(outlet->lines, epilogue, &destination->terms, sums);
    publish_local_writes();
    warpgroup_barrier();
    if (LEADS)
        store_box(outlet->results_map, destination->corner, outlet->lines, outlet->is_streamed);
}

// Local memory must outlive the copies out of it.
FUNCTION void close_outlet() {
    if (LEADS) await_stored_boxes();
}

#include "kernels_cl/nvidia/hopper/convolution.cl"
