#include "examples/train/training.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>

#include <fmt/core.h>

#include "driver/stopwatch.hpp"

namespace tandem::train {
namespace {

struct Batch {
    Batch(const Dataset& dataset, std::span<const int> indices) {
        for (const int index : indices) {
            dataset.append_image(index, pixels);
            labels.push_back(dataset.label(index));
        }
    }

    std::vector<float> pixels;
    std::vector<int> labels;
};

/** Infinite if an image's true class has no chance at all. */
float cross_entropy(const std::vector<float>& probabilities, const std::vector<int>& labels) {
    float total = 0;
    for (std::size_t image = 0; image < labels.size(); ++image) {
        total -= std::log(probabilities[image * classes + labels[image]]);
    }
    return total / static_cast<float>(labels.size());
}

/** A terminal's line is rewritten at each step, and a log gets five lines an epoch. */
void show_progress(int epoch, int done, int steps, float loss) {
    const bool is_terminal = isatty(STDERR_FILENO) != 0;
    if (!is_terminal && done % std::max(steps / 5, 1) != 0) return;
    fmt::print(stderr, "{}epoch {}: step {} of {}, loss {:.3f}{}", is_terminal ? "\r" : "", epoch,
               done, steps, loss, is_terminal ? "" : "\n");
    if (is_terminal && done == steps) fmt::print(stderr, "\r\x1b[K");
}

class Trainer {
public:
    Trainer(const Handle& handle, const Ranks& ranks, const Schedule& schedule)
        : ranks_(ranks),
          schedule_(schedule),
          share_((schedule.batch + ranks.count() - 1) / ranks.count()),
          batch_(share_ * ranks.count()),
          random_(schedule.seed),
          network_(handle, ranks, share_, schedule.seed) {}

    /** Gives the mean loss. Every rank shuffles alike, and images short of a batch are left out. */
    float learn_from(const Dataset& dataset, int epoch) {
        const int steps = dataset.size() / batch_;
        if (steps == 0) {
            throw std::runtime_error(
                fmt::format("a batch of {} is more than the {} images", batch_, dataset.size()));
        }
        std::vector<int> order(dataset.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::shuffle(order, random_);
        float loss = 0;
        for (int step = 0; step < steps; ++step) {
            const int first = step * batch_ + ranks_.own() * share_;
            const Batch batch(dataset, std::span(order).subspan(first, share_));
            loss += cross_entropy(network_.classify(batch.pixels, Phase::training), batch.labels);
            if (!std::isfinite(loss)) throw std::runtime_error("training diverged; lower --rate");
            network_.learn(batch.labels, rate_after(epoch - 1 + (step + 0.5) / steps));
            if (ranks_.own() == 0) {
                show_progress(epoch, step + 1, steps, loss / static_cast<float>(step + 1));
            }
        }
        return total_of(loss) / static_cast<float>(steps * ranks_.count());
    }

    float accuracy_on(const Dataset& dataset) const {
        network_.average_statistics();
        int right = 0;
        for (int first = ranks_.own() * share_; first < dataset.size(); first += batch_) {
            // The last batch is filled up with an image that is not counted.
            const int count = std::min(share_, dataset.size() - first);
            std::vector<int> indices(share_);
            std::iota(indices.begin(), indices.begin() + count, first);
            const Batch batch(dataset, indices);
            const std::vector<float> probabilities =
                network_.classify(batch.pixels, Phase::testing);
            for (int image = 0; image < count; ++image) {
                const std::span own =
                    std::span(probabilities).subspan(std::size_t{classes} * image, classes);
                if (std::ranges::max_element(own) - own.begin() == batch.labels[image]) ++right;
            }
        }
        return total_of(static_cast<float>(right)) / static_cast<float>(dataset.size());
    }

private:
    /** It rises for a tenth of the training, while the weights are still random, and then falls. */
    float rate_after(double epochs) const {
        constexpr double peak = 0.1;
        const double done = epochs / schedule_.epochs;
        return schedule_.rate * static_cast<float>(std::min(done / peak, (1 - done) / (1 - peak)));
    }

    float total_of(float value) const {
        ranks_.sum({&value, 1});
        return value;
    }

    const Ranks& ranks_;
    Schedule schedule_;
    int share_;
    int batch_;
    std::mt19937 random_;
    Network network_;
};

}  // namespace

void train(const Handle& handle, const Ranks& ranks, const Schedule& schedule,
           const Dataset& training_set, const Dataset& test_set) {
    const driver::Stopwatch clock;
    Trainer trainer(handle, ranks, schedule);
    for (int epoch = 1; epoch <= schedule.epochs; ++epoch) {
        const float loss = trainer.learn_from(training_set, epoch);
        const float accuracy = trainer.accuracy_on(test_set);
        if (ranks.own() != 0) continue;
        fmt::print("epoch {} of {}: loss {:.3f}, test accuracy {:.2f}%, {:.0f} s so far\n", epoch,
                   schedule.epochs, loss, 100 * accuracy, clock.milliseconds() / 1000);
        std::fflush(stdout);
    }
}

}  // namespace tandem::train
