#include "reference/ctc.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** Of a probability. */
using Logarithm = long double;
using Row = std::vector<Logarithm>;

/** By step, and then by class or state. */
using Table = std::vector<Row>;

constexpr Logarithm impossible = -HUGE_VALL;

/** Roundoffs of a loss, or of a gradient's terms. They make 1e-5 in fp32, at any length. */
constexpr double allowed_roundoffs = 160;

/** An impossible alignment is no term of the likelihood, whatever else lies on it. */
Logarithm times(Logarithm first, Logarithm second) {
    return first == impossible || second == impossible ? impossible : first + second;
}

Logarithm plus(Logarithm first, Logarithm second) {
    if (first == impossible) return second;
    return std::max(first, second) + std::log1p(std::exp(-std::abs(first - second)));
}

/** Scales a row to a sum of 1, and gives the sum that it had. */
Logarithm normalize(Row& row) {
    const Logarithm largest = std::ranges::max(row);
    long double sum = 0;
    for (const Logarithm value : row) sum += std::exp(value - largest);
    for (Logarithm& value : row) value = value - largest - std::log(sum);
    return largest + std::log(sum);
}

Table probabilities_of(const Ctc& ctc, const HostTensor& input, std::size_t sample) {
    const std::size_t classes = input.lengths()[2];
    Table table(ctc.input_lengths[sample]);
    for (std::size_t step = 0; step < table.size(); ++step) {
        const double* row = &input.values[(step * input.lengths()[1] + sample) * classes];
        table[step].assign(row, row + classes);
        if (ctc.takes_logits) normalize(table[step]);
    }
    return table;
}

/** The probability of reaching each state at each step, without that step's own label. */
Table arrivals_of(const Table& probabilities, const std::vector<int>& states) {
    Table arrivals(probabilities.size() + 1, Row(states.size() + 2, impossible));
    arrivals[0][0] = arrivals[0][1] = 0;
    for (std::size_t step = 0; step < probabilities.size(); ++step) {
        for (std::size_t state = 0; state < states.size(); ++state) {
            const Logarithm leaving =
                times(arrivals[step][state], probabilities[step][states[state]]);
            const bool skips =
                state % 2 == 1 && state + 2 < states.size() && states[state + 2] != states[state];
            for (std::size_t move = 0; move <= (skips ? 2 : 1); ++move) {
                Logarithm& arrival = arrivals[step + 1][state + move];
                arrival = plus(arrival, leaving);
            }
        }
    }
    return arrivals;
}

std::vector<int> states_of(const Ctc& ctc, std::size_t sample, int classes) {
    const int first = std::reduce(ctc.label_lengths.data(), ctc.label_lengths.data() + sample);
    std::vector<int> states(2 * ctc.label_lengths[sample] + 1,
                            std::clamp(ctc.blank, 0, classes - 1));
    for (std::size_t state = 1; state < states.size(); state += 2)
        states[state] = ctc.labels[first + state / 2];
    return states;
}

}  // namespace

CtcResult ctc_loss(const Ctc& ctc, const HostTensor& input) {
    const auto batch = static_cast<std::size_t>(input.lengths()[1]);
    const auto classes = static_cast<int>(input.lengths()[2]);
    const double roundoff = arithmetic_roundoff(input.description.type);
    const double relative = allowed_roundoffs * roundoff;
    CtcResult result{exactly(filled(packed(input.description.type, {input.lengths()[1]}), 0)),
                     exactly(filled(input.description, 0))};
    for_each_task(batch, [&](std::size_t sample) {
        const std::vector<int> states = states_of(ctc, sample, classes);
        const Table probabilities = probabilities_of(ctc, input, sample);
        const std::size_t steps = probabilities.size();
        const Table forward = arrivals_of(probabilities, states);
        const Table backward = arrivals_of({probabilities.rbegin(), probabilities.rend()},
                                           {states.rbegin(), states.rend()});
        const auto loss = static_cast<double>(-forward[steps][states.size() - 1]);
        result.losses.tensor.values[sample] = loss;
        result.losses.error[sample] = relative * (std::abs(loss) + 1);
        // Even at twice a float's precision, a vast logarithm leaves the shares no digits.
        const double lost_share = std::isfinite(loss) ? relative * roundoff * std::abs(loss) : 0;

        for (std::size_t step = 0; step < steps; ++step) {
            const std::size_t row = (step * batch + sample) * classes;
            const auto pass = [&](int label, long double gradient, double error) {
                const auto term = static_cast<double>(gradient);
                result.gradients.tensor.values[row + label] += term;
                result.gradients.error[row + label] += relative * std::abs(term) + error;
            };
            for (int label = 0; ctc.takes_logits && label < classes; ++label)
                pass(label, std::exp(probabilities[step][label]), 0);
            Row slopes;
            Row shares;
            for (std::size_t state = 0; state < states.size(); ++state) {
                slopes.push_back(times(forward[step][state],
                                       backward[steps - 1 - step][states.size() - 1 - state]));
                shares.push_back(times(slopes.back(), probabilities[step][states[state]]));
            }
            const Logarithm likelihood = normalize(shares);
            for (std::size_t state = 0; state < states.size(); ++state) {
                const long double slope =
                    std::exp(ctc.takes_logits ? shares[state] : slopes[state] - likelihood);
                pass(states[state], -slope, lost_share);
            }
        }
    });
    return result;
}

}  // namespace tandem::reference
