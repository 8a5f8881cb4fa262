// A recurrent network, where its weights lie, and the sequences that it runs on.
#pragma once

#include <vector>

#include <miopen/rnn_descriptor.h>

#include "core/solver/problem.hpp"

namespace tandem::rnn {

/// Each layer has a matrix and a bias on both sides of its gates.
enum class Side { input, recurrent };

/// Offsets count elements. The matrices of one side of a layer are stacked by direction and gate.
struct Network {
    /// Fails if the input's width does not suit it, or the weights are past counting.
    [[nodiscard]] Network taking(int64_t width) const;

    [[nodiscard]] int gates() const { return cell == miopenLSTM ? 4 : cell == miopenGRU ? 3 : 1; }
    [[nodiscard]] int64_t gate_units() const { return gates() * units; }
    /// The width of a layer's input, or for the layer after the last, of the network's output.
    [[nodiscard]] int64_t width(int layer) const {
        return layer == 0 ? input_width : directions * units;
    }
    [[nodiscard]] bool skips(int layer) const { return skips_input && layer == 0; }
    [[nodiscard]] int64_t columns(int layer, Side side) const;

    [[nodiscard]] int64_t matrix_offset(int layer, Side side, int direction = 0) const;
    [[nodiscard]] int64_t bias_offset(int layer, Side side, int direction = 0) const;
    [[nodiscard]] int64_t weight_count() const;

    miopenRNNMode_t cell = miopenRNNRELU;
    DataType type = miopenFloat;
    int layers = 0;  ///< 0 until its descriptor is set.
    int directions = 1;
    int64_t units = 0;
    bool skips_input = false;
    bool has_biases = false;
    int64_t input_width = 0;
};

struct Sequences {
    void validate() const;

    [[nodiscard]] int batch() const { return static_cast<int>(lengths.size()); }
    [[nodiscard]] bool is_ragged() const { return std::ranges::min(lengths) < steps; }
    [[nodiscard]] int64_t total_length() const;
    /// How many vectors the caller's buffer holds, with any padding.
    [[nodiscard]] int64_t vector_count() const;

    DataType type = miopenFloat;
    miopenRNNBaseLayout_t layout = miopenRNNDataUnknownLayout;  ///< Until its descriptor is set.
    int steps = 0;
    int64_t width = 0;
    std::vector<int> lengths;
    std::array<std::byte, 4> padding{};  ///< One element.
};

/// How much room a batch of sequences takes, and how many of them each step multiplies.
///
/// Both follow the batch's vectors, and not its longest sequence. Both are also rounded up, so that
/// the batches of a training run share a few plans. The exact lengths reach the kernels as a table.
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
