// How much room a batch of sequences takes, and how many of them each step multiplies.
//
// Both follow the batch's vectors, and not its longest sequence. Both are also rounded up, so that
// the batches of a training run share a few plans. The exact lengths reach the kernels as a table.
#pragma once

#include "core/ops/rnn/network.hpp"
#include "core/solver/problem.hpp"

namespace tandem::rnn {

class Schedule {
public:
    explicit Schedule(const Sequences& sequences);

    /// Lists what the steps and the batch do not already decide.
    void describe(Key& key) const;

    /// A row for each vector, and then up to most_spare_rows() that hold zeros.
    [[nodiscard]] int64_t rows() const { return rows_; }
    [[nodiscard]] int64_t most_spare_rows() const;

    /// At least as many sequences as have more than `done` steps.
    [[nodiscard]] int running(int done) const;

    /// What kernels need of a ragged batch (RnnBatch in kernels_cl/portable/rnn.h).
    [[nodiscard]] std::vector<int> table(const Sequences& sequences) const;

private:
    int64_t rows_;
    /// For step 0, step 1, steps 2 to 3, steps 4 to 7, and so on.
    std::array<int, std::numeric_limits<int>::digits + 1> running_{};
};

}  // namespace tandem::rnn
