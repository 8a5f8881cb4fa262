// The store for 16-bit results by TMA: in NHWC, or with STAGES_ROWS in NCHW.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/tma_store.cl"

FUNCTION StagedBoxes staged_boxes(const Destination* to) {
    const StagedBoxes boxes = {STAGES_ROWS ? along_width(to->corner) : along_inner(to->corner),
                               STAGES_ROWS ? lines_along_width(to->boxes) : 1};
    return boxes;
}

FUNCTION void expect_tile(const Store* store, const Destination* to) {
    fetch_addend(store, staged_boxes(to), box_positions(to->boxes));
}

FUNCTION void store_tile(Store* store, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    store_by_tma(store, epilogue, &to->scales, acc, staged_boxes(to));
}
