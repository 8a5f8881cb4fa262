// The store from registers, for 32-bit results with any strides and for split-K's partial sums.
#include "kernels_cl/nvidia/hopper/convolution/nhwc/store.cl"
#include "kernels_cl/nvidia/hopper/epilogue/direct_store.cl"

#define expect_tile(store, to)

FUNCTION void store_tile(const Store* store, const Epilogue* epilogue, const Destination* to,
                         const Accumulators* acc) {
    OutputBlock block = {to->split_offset, (int)epilogue->layout->output.inner,
                         to->shape->filters - to->corner.inner};
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i)
        block.column_offsets[i] =
            line_offset(to->shape, to->boxes, to->corner, i * WAVE_WIDTH + lane());
    store_directly(epilogue, &to->scales, &block, acc);
}
