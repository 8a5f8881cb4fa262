/** @file
 * The CTC loss and its gradient. */
#pragma once

#include "reference/expected.hpp"

namespace tandem::reference {

struct Ctc {
    std::vector<int> labels; /**< Of all samples, joined. */
    std::vector<int> label_lengths;
    std::vector<int> input_lengths;
    int blank = 0;
    /** Otherwise the input is log probabilities, and the gradient is by the probabilities. */
    bool takes_logits = true;
};

struct CtcResult {
    Expected losses;
    Expected gradients;
};

/** The input's axes are time, batch and class. */
CtcResult ctc_loss(const Ctc& ctc, const HostTensor& input);

}  // namespace tandem::reference
