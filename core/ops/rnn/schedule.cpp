#include "core/ops/rnn/schedule.hpp"

#include <bit>
#include <numeric>

namespace tandem::rnn {
namespace {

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
