#include "reference/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "reference/traversal.hpp"
#include "reference/window_sums.hpp"

namespace tandem::reference {
namespace {

/** An element of a window that is not padding. */
struct Tap {
    std::int64_t in_window = 0;
    std::int64_t in_image = 0;
};

using Window = std::vector<Tap>;

/** The window of each output of one image and channel, with both in row-major order. */
std::vector<Window> windows_of(const Pooling& pooling, const Lengths& x, const Lengths& y) {
    std::vector<Window> windows{Window(1)};
    for (std::size_t axis = 0; axis < pooling.window.size(); ++axis) {
        std::vector<Window> extended;
        for (const Window& outer : windows) {
            for (std::int64_t output = 0; output < y[axis + 2]; ++output) {
                Window& window = extended.emplace_back();
                for (const Tap& tap : outer) {
                    for (std::int64_t step = 0; step < pooling.window[axis]; ++step) {
                        const std::int64_t input =
                            output * pooling.strides[axis] - pooling.pads[axis] + step;
                        if (input < 0 || input >= x[axis + 2]) continue;
                        window.push_back({tap.in_window * pooling.window[axis] + step,
                                          tap.in_image * x[axis + 2] + input});
                    }
                }
            }
        }
        windows = extended;
    }
    return windows;
}

Tap first_largest(const Window& window, const double* image) {
    if (window.empty()) return {-1, -1};
    const auto value_at = [&](Tap tap) { return image[tap.in_image]; };
    const auto nan =
        std::ranges::find_if(window, [&](Tap tap) { return std::isnan(value_at(tap)); });
    return nan != window.end() ? *nan : *std::ranges::max_element(window, {}, value_at);
}

double divisor_of(const Pooling& pooling, const Window& window) {
    return static_cast<double>(pooling.mode == miopenPoolingAverage ? window.size()
                                                                    : product(pooling.window));
}

/** A sum has at most a window's terms, and a division may cost five roundoffs. */
double relative_error(const Pooling& pooling, miopenDataType_t type) {
    return arithmetic_roundoff(type) *
           (window_roundoffs(static_cast<double>(product(pooling.window))) + 6);
}

}  // namespace

Lengths pooled_lengths(const Pooling& pooling, const Lengths& x) {
    Lengths y = x;
    for (std::size_t axis = 0; axis < pooling.window.size(); ++axis) {
        const std::int64_t slack = x[axis + 2] + 2 * pooling.pads[axis] - pooling.window[axis];
        y[axis + 2] = std::max<std::int64_t>(1, slack / pooling.strides[axis] + 1);
    }
    return y;
}

Pooled pool_forward(const Pooling& pooling, const HostTensor& x) {
    return pool_forward(pooling, x, pooled_lengths(pooling, x.lengths()));
}

Pooled pool_forward(const Pooling& pooling, const HostTensor& x, const Lengths& y_lengths) {
    const std::vector<Window> windows = windows_of(pooling, x.lengths(), y_lengths);
    const std::size_t image_size = x.values.size() / (x.lengths()[0] * x.lengths()[1]);
    const Description y = packed(x.description.type, y_lengths);
    const double relative = relative_error(pooling, y.type);
    Pooled result{exactly(filled(y, 0)), Lengths(y.element_count()), Lengths(y.element_count())};
    for_each_index(y.element_count(), [&](std::size_t index) {
        const Window& window = windows[index % windows.size()];
        const double* image = &x.values[index / windows.size() * image_size];
        double& value = result.y.tensor.values[index];
        if (pooling.mode == miopenPoolingMax) {
            const Tap largest = first_largest(window, image);
            value = window.empty() ? -HUGE_VAL : image[largest.in_image];
            result.in_window[index] = largest.in_window;
            result.in_image[index] = largest.in_image;
            return;
        }
        for (const Tap& tap : window) {
            const double term = image[tap.in_image] / divisor_of(pooling, window);
            value += term;
            result.y.error[index] += relative * std::abs(term);
        }
    });
    return result;
}

Expected pool_backward(const Pooling& pooling, const HostTensor& x, const HostTensor& dy) {
    const std::vector<Window> windows = windows_of(pooling, x.lengths(), dy.lengths());
    const std::size_t images = x.lengths()[0] * x.lengths()[1];
    const double relative = relative_error(pooling, x.description.type);
    Expected dx = exactly(filled(x.description, 0));
    for_each_task(images, [&](std::size_t image) {
        const std::size_t start = image * (x.values.size() / images);
        const auto pass = [&](Tap tap, double gradient) {
            dx.tensor.values[start + tap.in_image] += gradient;
            dx.error[start + tap.in_image] += relative * std::abs(gradient);
        };
        const double* gradient = &dy.values[image * windows.size()];
        for (const Window& window : windows) {
            if (pooling.mode != miopenPoolingMax) {
                for (const Tap& tap : window) pass(tap, *gradient / divisor_of(pooling, window));
            } else if (!window.empty()) {
                pass(first_largest(window, &x.values[start]), *gradient);
            }
            ++gradient;
        }
    });
    return dx;
}

}  // namespace tandem::reference
