#include "core/ops/rnn/network.hpp"

#include <numeric>

namespace tandem::rnn {
namespace {

/// The matrix kernels count rows and columns in ints, with room for tiles that overhang.
constexpr int64_t longest_side = int64_t{1} << 28;

}  // namespace

Network Network::taking(int64_t width) const {
    require(!skips_input || width == units,
            "the input skips its matrix, so its width ({}) must be the hidden size ({})", width,
            units);
    const int64_t rows = directions * gate_units();
    const double count = static_cast<double>(rows) *
                         (static_cast<double>(width) + 3.0 * layers * static_cast<double>(units));
    require(std::max(rows, width) <= longest_side && count < 0x1p56,
            "a network of {} layers of {} units on an input of {} is too large", layers, units,
            width);
    Network network = *this;
    network.input_width = width;
    return network;
}

int64_t Network::columns(int layer, Side side) const {
    if (side == Side::recurrent) return units;
    return skips(layer) ? 0 : width(layer);
}

int64_t Network::matrix_offset(int layer, Side side, int direction) const {
    int64_t earlier =
        layer == 0 ? 0 : columns(0, Side::input) + units + (layer - 1) * (width(1) + units);
    if (side == Side::recurrent) earlier += columns(layer, Side::input);
    return (earlier * directions + direction * columns(layer, side)) * gate_units();
}

int64_t Network::bias_offset(int layer, Side side, int direction) const {
    const int64_t earlier = (2 * int64_t{layer} + static_cast<int>(side)) * directions + direction;
    return matrix_offset(layers, Side::input) + earlier * gate_units();
}

int64_t Network::weight_count() const {
    return bias_offset(has_biases ? layers : 0, Side::input);
}

void Sequences::validate() const {
    require(steps > 0 && width > 0, "sequences need a step and a width, and not {} and {}", steps,
            width);
    // Kernels also number the places of a padded batch in ints.
    require(std::max<int64_t>(total_length(), batch()) <= longest_side &&
                int64_t{steps} * batch() <= 4 * longest_side,
            "{} sequences of {} steps are too many", batch(), steps);
    for (const int length : lengths) {
        require(length >= 0 && length <= steps, "a sequence has the length {}, and not 0 to {}",
                length, steps);
    }
    require(
        layout != miopenRNNDataSeqMajorNotPadded || std::ranges::is_sorted(lengths, std::greater()),
        "without padding, no sequence may be longer than the one before");
}

int64_t Sequences::total_length() const {
    return std::accumulate(lengths.begin(), lengths.end(), int64_t{0});
}

int64_t Sequences::vector_count() const {
    return layout == miopenRNNDataSeqMajorNotPadded ? total_length() : int64_t{steps} * batch();
}

}  // namespace tandem::rnn
