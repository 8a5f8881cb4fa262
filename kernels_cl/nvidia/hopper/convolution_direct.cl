// For 32-bit results with any strides, and for the partial sums of a split product.
#include "kernels_cl/nvidia/hopper/direct_store.cl"

#define OUTLET_PARAMETERS
#define OPEN_OUTLET(pipeline) 0

// This store keeps nothing between tiles.
typedef int Outlet;

FUNCTION void expect_tile(const Outlet* outlet, const Destination* destination) {}

FUNCTION void close_outlet() {}

FUNCTION void store_tile(const Outlet* outlet, const Epilogue* epilogue,
                         const Destination* destination, const Sums* sums) {
    int offsets[OFFSETS_PER_LANE];
    UNROLL
    for (int i = 0; i < OFFSETS_PER_LANE; ++i) {
        offsets[i] = line_offset(epilogue->shape, destination->boxes, destination->corner,
                                 i * WAVE_WIDTH + lane());
    }
    store_directly(epilogue, destination, offsets, (int)epilogue->shape->output.inner, sums);
}

#include "kernels_cl/nvidia/hopper/convolution.cl"
