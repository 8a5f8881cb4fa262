// Shared by host and kernels: which windows are summed in blocks (window_sums.cl).
#pragma once

// A plain fp32 sum of this many terms is within 4e-6 of the sum of their magnitudes.
#define MOST_PLAIN_TERMS 64
