// Matrix products through CLBlast. The library is looked for at run time, so the backend works
// without it.
#pragma once

#include "backend_opencl/queue.hpp"

namespace tandem::opencl {

bool has_clblast();

/// Queues the product of matrices in `buffer`. The first on a device builds CLBlast's kernels.
void multiply_with_clblast(cl_command_queue queue, const LibraryGemm& gemm, const Call& call);

}  // namespace tandem::opencl
