// The store for 16-bit results in NHWC, by TMA.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/tma_store.cl"

FUNCTION void expect_tile(const Store* store, const Destination* to) {
    fetch_addend(store, along_inner(to->corner), box_positions(to->boxes));
}

FUNCTION void store_tile(Store* store, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    store_by_tma(store, epilogue, &to->scales, acc, along_inner(to->corner));
}
