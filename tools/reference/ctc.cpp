#include "reference/ctc.hpp"

#include <cmath>
#include <numeric>

#include "reference/rows.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

/** Its range reaches 10^-4900, so the probabilities of one step need no logarithms. */
using Probability = long double;

/** By step, and then by class or state. */
using Table = std::vector<std::vector<Probability>>;

Table probabilities_of(const Ctc& ctc, const HostTensor& input, std::size_t sample) {
    const std::size_t classes = input.lengths()[2];
    Table table(ctc.input_lengths[sample]);
    for (std::size_t step = 0; step < table.size(); ++step) {
        const double* row = &input.values[(step * input.lengths()[1] + sample) * classes];
        for (const double value : std::span(row, classes))
            table[step].push_back(std::exp(Probability{value}));
        const Probability sum = std::reduce(table[step].begin(), table[step].end());
        for (Probability& value : table[step]) value /= ctc.takes_logits ? sum : 1;
    }
    return table;
}

/** The probability of being in each state at each step, given all the earlier steps. A long input
 * would leave any range, so each step is scaled to a sum of 1. */
struct Arrivals {
    Table scaled;
    std::vector<Probability> log_scales; /**< Of what each step's values were divided by in all. */
};

Arrivals arrivals_of(const Table& probabilities, const std::vector<int>& states) {
    Table arrivals(probabilities.size() + 1, std::vector<Probability>(states.size() + 2));
    std::vector<Probability> log_scales{0};
    arrivals[0][0] = arrivals[0][1] = 1;
    for (std::size_t step = 0; step < probabilities.size(); ++step) {
        for (std::size_t state = 0; state < states.size(); ++state) {
            const Probability leaving = arrivals[step][state] * probabilities[step][states[state]];
            const bool skips =
                state % 2 == 1 && state + 2 < states.size() && states[state + 2] != states[state];
            for (std::size_t move = 0; move <= (skips ? 2 : 1); ++move)
                arrivals[step + 1][state + move] += leaving;
        }
        const std::span next(arrivals[step + 1].data(), states.size());
        const Probability sum = std::reduce(next.begin(), next.end());
        for (Probability& value : next) value /= sum > 0 ? sum : 1;
        log_scales.push_back(log_scales.back() + std::log(sum));
    }
    return {arrivals, log_scales};
}

}  // namespace

CtcResult ctc_loss(const Ctc& ctc, const HostTensor& input) {
    const auto batch = static_cast<std::size_t>(input.lengths()[1]);
    const auto classes = static_cast<int>(input.lengths()[2]);
    const double roundoff = arithmetic_roundoff(input.description.type);
    double largest = 0;
    for (const double value : input.values)
        largest = std::max(largest, std::isinf(value) ? 0 : std::abs(value));

    CtcResult result{exactly(filled(packed(input.description.type, {input.lengths()[1]}), 0)),
                     exactly(filled(input.description, 0))};
    for_each_task(batch, [&](std::size_t sample) {
        const int first = std::reduce(ctc.label_lengths.data(), ctc.label_lengths.data() + sample);
        std::vector<int> states(2 * ctc.label_lengths[sample] + 1,
                                std::clamp(ctc.blank, 0, classes - 1));
        for (std::size_t state = 1; state < states.size(); state += 2)
            states[state] = ctc.labels[first + state / 2];
        const Table probabilities = probabilities_of(ctc, input, sample);
        const std::size_t steps = probabilities.size();
        const Arrivals forward = arrivals_of(probabilities, states);
        const Arrivals backward = arrivals_of({probabilities.rbegin(), probabilities.rend()},
                                              {states.rbegin(), states.rend()});
        const Probability log_likelihood =
            std::log(forward.scaled[steps][states.size() - 1]) + forward.log_scales[steps];
        const auto loss = static_cast<double>(-log_likelihood);
        const double sums_roundoff = roundoff * (summing_roundoffs(3 * steps + classes) + 8);
        result.losses.tensor.values[sample] = loss;
        result.losses.error[sample] = sums_roundoff * (std::abs(loss) + largest + 1);
        // What kernels round at each step is no larger than that step's own logarithms.
        const double log_error = sums_roundoff * (2 * largest + std::log(classes) + 1);

        for (std::size_t step = 0; step < steps; ++step) {
            const std::size_t row = (step * batch + sample) * classes;
            const auto pass = [&](int label, Probability gradient) {
                result.gradients.tensor.values[row + label] += static_cast<double>(gradient);
                result.gradients.error[row + label] +=
                    2 * log_error * std::abs(static_cast<double>(gradient));
            };
            for (int label = 0; ctc.takes_logits && label < classes; ++label)
                pass(label, probabilities[step][label]);
            const std::size_t from_end = steps - 1 - step;
            const Probability scale =
                std::exp(forward.log_scales[step] + backward.log_scales[from_end] - log_likelihood);
            for (std::size_t state = 0; state < states.size(); ++state) {
                const Probability slope = scale * forward.scaled[step][state] *
                                          backward.scaled[from_end][states.size() - 1 - state];
                pass(states[state],
                     -slope * (ctc.takes_logits ? probabilities[step][states[state]] : 1));
            }
        }
    });
    return result;
}

}  // namespace tandem::reference
