// The matrix-core convolution on `mma.sync`.
#include "kernels_cl/nvidia/mma.cl"

// Gathering both operands element by element takes more registers than the assembler leaves a
// thread when it aims at three groups a multiprocessor, and it would spill the rest.
#if INPUT_RUN == 1 && WEIGHTS_RUN == 1
#define TILE_KERNEL SOLE_KERNEL
#endif

#include "kernels_cl/portable/convolution/matrix.cl"
