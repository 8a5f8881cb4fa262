#include "examples/classify/preprocess.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace tandem::classify {
namespace {

constexpr std::int64_t crop_side = 224;
constexpr std::int64_t resized_side = 235;
constexpr std::array mean{0.485, 0.456, 0.406};
constexpr std::array deviation{0.229, 0.224, 0.225};

/** The Catmull-Rom spline, which is what Pillow, and so timm, calls bicubic. */
double cubic(double distance) {
    const double d = std::abs(distance);
    if (d < 1) return (1.5 * d - 2.5) * d * d + 1;
    return d < 2 ? ((-0.5 * d + 2.5) * d - 4) * d + 2 : 0;
}

/** The pixels along one axis of the photo that make one of the crop. */
struct Taps {
    std::int64_t first;
    std::vector<double> weights;
};

/** Only the crop is computed, so a panorama costs no more than a square. */
std::vector<Taps> taps_along(std::int64_t length, std::int64_t shorter_side) {
    const std::int64_t resized = resized_side * length / shorter_side;
    const double margin = std::nearbyint(static_cast<double>(resized - crop_side) / 2);
    const double step = static_cast<double>(length) / static_cast<double>(resized);
    const double width = std::max(step, 1.0);  // A wider filter keeps shrinking from aliasing.

    std::vector<Taps> all(crop_side);
    for (std::size_t pixel = 0; pixel < all.size(); ++pixel) {
        const double centre = (margin + static_cast<double>(pixel) + 0.5) * step;
        auto& [first, weights] = all[pixel];
        first = std::max<std::int64_t>(std::llround(centre - 2 * width), 0);
        const std::int64_t end = std::min<std::int64_t>(std::llround(centre + 2 * width), length);
        double sum = 0;
        for (std::int64_t source = first; source < end; ++source) {
            sum +=
                weights.emplace_back(cubic((static_cast<double>(source) + 0.5 - centre) / width));
        }
        for (double& weight : weights) weight /= sum;
    }
    return all;
}

double resample(const Photo& photo, std::size_t channel, const Taps& rows, const Taps& columns) {
    double sum = 0;
    for (std::size_t row = 0; row < rows.weights.size(); ++row) {
        const std::uint8_t* line =
            &photo.rgb[3 * ((rows.first + row) * photo.width + columns.first) + channel];
        for (std::size_t column = 0; column < columns.weights.size(); ++column) {
            sum += rows.weights[row] * columns.weights[column] * line[3 * column];
        }
    }
    return std::clamp(sum / 255, 0.0, 1.0);
}

}  // namespace

reference::HostTensor preprocess(const Photo& photo) {
    const int shorter_side = std::min(photo.width, photo.height);
    const std::vector<Taps> rows = taps_along(photo.height, shorter_side);
    const std::vector<Taps> columns = taps_along(photo.width, shorter_side);
    reference::HostTensor image{reference::packed(miopenFloat, {1, 3, crop_side, crop_side})};
    for (std::size_t channel = 0; channel < mean.size(); ++channel) {
        for (const Taps& row : rows) {
            for (const Taps& column : columns) {
                const double value =
                    (resample(photo, channel, row, column) - mean[channel]) / deviation[channel];
                image.values.push_back(static_cast<float>(value));
            }
        }
    }
    return image;
}

}  // namespace tandem::classify
