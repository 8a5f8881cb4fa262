// Shared by host and kernels: how long an fp32 accumulator may run before it is promoted.
#pragma once

// Equal terms all round the same way, so a chain of n additions can drift by n / 4 roundoffs. This
// many stay within 1e-5, or 1e-4 on matrix cores, where each adds 8 or 16 terms and truncates.
#define MAX_CHAIN 576
