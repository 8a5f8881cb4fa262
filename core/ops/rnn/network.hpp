// A recurrent network, where its weights lie, and the sequences that it runs on.
#pragma once

#include <vector>

#include <miopen/rnn_descriptor.h>

#include "core/tensor/tensor.hpp"

namespace tandem::rnn {

/// Each layer has a matrix and a bias on both sides of its gates.
enum class Side { input, recurrent };

/// Offsets count elements. The matrices of one side of a layer form one, by direction and gate.
struct Network {
    /// Fails if the input's width does not suit it, or the weights are past counting.
    [[nodiscard]] Network taking(int64_t width) const;

    [[nodiscard]] int gates() const { return cell == miopenLSTM ? 4 : cell == miopenGRU ? 3 : 1; }
    [[nodiscard]] int64_t gate_units() const { return gates() * units; }
    /// Of a layer's input. That of the layer after the last is the output's.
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
    /// How many the caller's buffer holds, with any padding.
    [[nodiscard]] int64_t vector_count() const;

    DataType type = miopenFloat;
    miopenRNNBaseLayout_t layout = miopenRNNDataUnknownLayout;  ///< Until its descriptor is set.
    int steps = 0;
    int64_t width = 0;
    std::vector<int> lengths;
    std::array<std::byte, 4> padding{};  ///< One element.
};

}  // namespace tandem::rnn
