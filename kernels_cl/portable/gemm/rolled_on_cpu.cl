// For kernels that are written for GPUs. A CPU's compiler copies the code between barriers many
// times, so there the loops after this file stay rolled, and large functions that leave local
// memory alone stay out of line.
#pragma once

#if DEVICE_IS_GPU
#define LARGE_FUNCTION FUNCTION
#else
#define LARGE_FUNCTION OUT_OF_LINE
#undef UNROLL
#define UNROLL NO_UNROLL
#endif
