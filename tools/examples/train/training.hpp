/** @file
 * Epochs of training, each followed by a test. Every rank takes an equal share of each batch, so
 * the number of ranks changes how long it takes, and hardly what is learnt. */
#pragma once

#include "examples/train/dataset.hpp"
#include "examples/train/network.hpp"

namespace tandem::train {

struct Schedule {
    int epochs = 2;
    int batch = 100;    /**< Over all the ranks. */
    float rate = 0.03F; /**< At its highest. */
    unsigned seed = 1;
};

/** Rank 0 prints a line for each epoch, and its progress on stderr. */
void train(const Handle& handle, const Ranks& ranks, const Schedule& schedule,
           const Dataset& training_set, const Dataset& test_set);

}  // namespace tandem::train
