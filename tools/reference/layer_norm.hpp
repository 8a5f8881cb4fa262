/** @file
 * The layer, group and T5 norms, and their gradients. */
#pragma once

#include "reference/expected.hpp"

namespace tandem::reference {

/** The tensor in row-major order is rows of equal length. Its elements take the parameters in turn,
 * each for `run` elements: 1 in a layer norm, and a channel's positions in a group norm. */
struct LayerNorm {
    static LayerNorm from_axis(const Lengths& x, std::size_t first_axis, bool centres = true);
    static LayerNorm in_groups(const Lengths& x, std::int64_t groups);

    std::int64_t rows = 1;
    std::int64_t parameters = 1;
    std::int64_t run = 1;
    bool centres = true;
    double epsilon = 1e-5;
};

struct NormalizedRows {
    Expected y;
    Expected mean;
    Expected rstd;
};

struct RowGradients {
    Expected dx;
    Expected dw;
    Expected db;
};

/** Statistics and gradients have the type of the weight. */
NormalizedRows layer_norm_forward(const LayerNorm& norm, const HostTensor& x,
                                  const HostTensor& weight, const HostTensor& bias);

RowGradients layer_norm_backward(const LayerNorm& norm, const HostTensor& x, const HostTensor& dy,
                                 const HostTensor& weight, const HostTensor& mean,
                                 const HostTensor& rstd);

}  // namespace tandem::reference
