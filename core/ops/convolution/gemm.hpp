// A correlation as an implicit matrix product (kernels_cl/common/gemm.h): how its indices walk
// memory, and so which way and how widely a kernel should load and store.
#pragma once

#include "core/ops/convolution/correlation.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/gemm.h"
}

namespace tandem::convolution {

using kernel::Gemm;

/// The elements of all the groups' products.
int64_t sum_count(const Correlation& shape);

/// Whether rows and depths can be counted in an int, with room for tiles that overhang.
bool fits_gemm_indices(const Problem& problem);

/// The product in one piece, in tiles of so many filters.
Gemm gemm_of(const Correlation& shape, int tile_filters);

/// Splits the depth into at most `splits` equal parts, each a multiple of `step`.
void split_depth(Gemm& gemm, int splits, int step);

/// The most splits whose partial sums fit in the handle's scratch.
int max_splits(const Correlation& shape);

/// How a kernel reads or writes one of the three matrices.
struct MatrixAccess {
    bool along_second;  ///< Neighbours in memory run along the depth; in the output, the filters.
    int run;            ///< How many of them one aligned access takes.
};

/// Runs are 1, or else `vector` elements.
MatrixAccess input_access(const Correlation& shape, const Gemm& gemm, int vector);
MatrixAccess weights_access(const Correlation& shape, const Gemm& gemm, int vector);
MatrixAccess output_access(const Correlation& shape, const Gemm& gemm);

/// What kernels_cl/common/gemm.cl expects.
std::vector<ProgramSpec::Definition> output_definitions(const Problem& problem,
                                                        MatrixAccess output);

}  // namespace tandem::convolution
