// Shared by host and kernels: the limits of a CPU's kernel for small depthwise filters.
#pragma once

#define MAX_SIDE 3  // Of the filter.
// An item's weights stay in the first-level cache.
#define MAX_CHANNELS 256
// So does a box of outputs with its input, until the next vector wants the rest of their lines.
#define MAX_BOX_PIXELS 64
