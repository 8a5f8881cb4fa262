#include "reference/hard_data.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "reference/number_format.hpp"

namespace tandem::reference {
namespace {

/** Overwrites `count` elements with `values`, taken in turn. The seed decides the value to start
 * with, and whether the first place is the tensor's first, its last, or random like the others. */
void scatter(HostTensor& tensor, std::uint64_t count, std::initializer_list<double> values,
             std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const std::size_t size = tensor.values.size();
    for (std::uint64_t turn = 0; turn < count; ++turn) {
        std::size_t place = random() % size;
        if (turn == 0 && seed % 5 < 2) place = seed % 5 * (size - 1);
        tensor.values[place] =
            round_to(tensor.description.type, values.begin()[(seed / 3 + turn) % values.size()]);
    }
}

}  // namespace

std::string_view name_of(Hardship hardship) {
    constexpr std::array names{"constant",  "outlier",       "far_mean",
                               "subnormal", "near_overflow", "non_finite"};
    return names.at(static_cast<std::size_t>(hardship));
}

HostTensor hard_values(const Description& description, Hardship hardship, std::uint64_t seed) {
    const miopenDataType_t type = description.type;
    const auto noise = [&](double mean, double reach) {
        return random_reals(description, seed, mean - reach, mean + reach);
    };
    const std::uint64_t few = 1 + seed % 3;
    // The references square their inputs in double precision.
    const double huge = std::min(largest_finite(type) / 4, 0x1p400);
    HostTensor tensor;
    switch (hardship) {
        case Hardship::constant: return filled(description, round_to(type, 0.1));
        case Hardship::far_mean: return noise(1 / std::sqrt(unit_roundoff(type)), 1);
        case Hardship::subnormal: return noise(0, smallest_step(type) / unit_roundoff(type) / 4);
        case Hardship::outlier:
            tensor = noise(0, seed % 2 == 0 ? 0 : 0x1p-10);
            scatter(tensor, 1, {1.1}, seed);
            break;
        case Hardship::near_overflow:
            tensor = noise(0, 1);
            scatter(tensor, few, {huge, -huge}, seed);
            break;
        case Hardship::non_finite:
            tensor = noise(0, 1);
            scatter(tensor, few, {std::numeric_limits<double>::quiet_NaN(), HUGE_VAL, -HUGE_VAL},
                    seed);
            break;
    }
    return tensor;
}

}  // namespace tandem::reference
