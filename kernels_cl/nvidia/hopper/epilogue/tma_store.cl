// Stores 16-bit results by TMA, which stores a tile while the next is multiplied, and fetches a
// tile's addend while its own MMAs run.
#pragma once

#include "kernels_cl/nvidia/hopper/epilogue/staging.cl"

// A kernel's last parameters, and the Store that they make.
#if HAS_ADDEND
#define STORE_PARAMETERS , const int evicts_first, TENSOR_MAP(results), TENSOR_MAP(addend)
#define STORE_OF_PARAMETERS {evicts_first != 0, TENSOR_MAP_OF(results), TENSOR_MAP_OF(addend)}
#else
#define STORE_PARAMETERS , const int evicts_first, TENSOR_MAP(results)
#define STORE_OF_PARAMETERS {evicts_first != 0, TENSOR_MAP_OF(results)}
#endif

typedef struct {
    bool evicts_first;
    TensorMapHandle results;
    TensorMapHandle addend;
    uint lines;
    uint mbarrier;
    uint parity;
} Store;

// Where a tile goes. Each box after the first is a chunk further on along the contiguous axis.
typedef struct {
    TmaCoord corner;
    int count;
} StagedBoxes;

#define FOR_EACH_STAGED_BOX(boxes, address, store)         \
    NO_UNROLL                                              \
    for (uint address = (store)->lines; (boxes).count > 0; \
         --(boxes).count, (boxes).corner.of[0] += CHUNK_COLUMNS, address += STAGED_CHUNK_BYTES)

// One thread of each consumer issues its TMA instructions.
#define LEADS (local_id() % WARPGROUP_THREADS == 0)

FUNCTION void start_store(Store* store, const Pipelines* pipelines) {
    if (LEADS) prefetch_tensor_map(store->results);
    if (HAS_ADDEND && LEADS) prefetch_tensor_map(store->addend);
    store->lines = own_staging(pipelines);
    store->mbarrier =
        pipelines->staging_mbarriers + local_id() / WARPGROUP_THREADS * MBARRIER_BYTES;
}

// Comes before each store_by_tma(), as early as can be. A box may have fewer `columns` than are
// staged.
FUNCTION void fetch_addend(const Store* store, StagedBoxes boxes, int columns) {
    if (!HAS_ADDEND || !LEADS) return;
    await_tma_stores();
    arrive_expecting(store->mbarrier, columns * LINE_BYTES);
    FOR_EACH_STAGED_BOX(boxes, address, store) {
        tma_load(address, address_of_tensor_map(store->addend), boxes.corner, store->mbarrier,
                 false);
    }
}

FUNCTION void store_by_tma(Store* store, const Epilogue* epilogue, const RowScales* scales,
                           const Accumulators* acc, StagedBoxes boxes) {
    if (HAS_ADDEND) {
        await_phase(store->mbarrier, store->parity);
        store->parity ^= 1;
    } else {
        if (LEADS) await_tma_stores();
        warpgroup_barrier();
    }
    stage_results(store->lines, epilogue, scales, acc);
    fence_async_proxy();
    warpgroup_barrier();
    if (!LEADS) return;
    FOR_EACH_STAGED_BOX(boxes, address, store) {
        tma_store(address_of_tensor_map(store->results), boxes.corner, address,
                  store->evicts_first);
    }
}
