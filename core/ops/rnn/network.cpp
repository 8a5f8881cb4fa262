#include "core/ops/rnn/network.hpp"

#include <bit>
#include <numeric>

namespace tandem::rnn {
namespace {

/// The GEMM kernels count rows and columns in ints, with room for tiles that overhang.
constexpr int64_t longest_side = int64_t{1} << 28;

/// Counts of rows have this many values from one power of two to the next.
constexpr int64_t row_counts_per_octave = 8;

int64_t rows_for(const Sequences& sequences) {
    const int64_t vectors = std::max<int64_t>(sequences.total_length(), 1);
    const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(vectors)));
    return std::min(round_up(vectors, divide_up(octave, row_counts_per_octave)),
                    int64_t{sequences.steps} * sequences.batch());
}

int octave_of(int step) {
    return static_cast<int>(std::bit_width(static_cast<unsigned>(step)));
}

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

Schedule::Schedule(const Sequences& sequences) : rows_(rows_for(sequences)) {
    for (const int length : sequences.lengths) {
        if (length > 0) ++running_[octave_of(length - 1)];
    }
    std::partial_sum(running_.rbegin(), running_.rend(), running_.rbegin());
    for (int& count : running_) {
        if (count == 0) break;
        count =
            static_cast<int>(std::min<unsigned>(std::bit_ceil<unsigned>(count), sequences.batch()));
    }
}

void Schedule::describe(Key& key) const {
    key.field("rows", rows_);
    for (const int count : running_) {
        key.field("running", count);
        if (count == 0) break;
    }
}

int64_t Schedule::most_spare_rows() const {
    return divide_up(rows_, row_counts_per_octave);
}

int Schedule::running(int done) const {
    return running_[octave_of(done)];
}

std::vector<int> Schedule::table(const Sequences& sequences) const {
    const int batch = sequences.batch();
    const auto length_of = [&](int sample) { return sequences.lengths[sample]; };
    std::vector<int> samples(batch);
    std::iota(samples.begin(), samples.end(), 0);
    std::ranges::stable_sort(samples, std::greater(), length_of);

    std::vector<int> table;
    std::vector<int> first_rows;
    for (int step = 0; step < sequences.steps; ++step) {
        first_rows.push_back(static_cast<int>(table.size()));
        for (const int sample : samples) {
            if (length_of(sample) <= step) break;
            table.push_back(step * batch + sample);
        }
    }
    table.resize(rows_, -1);
    table.insert(table.end(), samples.begin(), samples.end());
    std::ranges::transform(samples, std::back_inserter(table), length_of);
    table.insert(table.end(), first_rows.begin(), first_rows.end());
    return table;
}

}  // namespace tandem::rnn
