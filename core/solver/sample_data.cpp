#include "core/solver/sample_data.hpp"

#include <bit>
#include <cmath>
#include <random>
#include <utility>

namespace tandem {
namespace {

using Bytes = std::vector<std::byte>;

constexpr int half_bias = 15;
constexpr int half_fraction_bits = 10;
constexpr unsigned half_sign = 0x8000;

/// The value is normal in fp16, and exact.
std::uint16_t half_of(float value) {
    int exponent = 0;
    const float fraction = 2 * std::frexp(std::abs(value), &exponent) - 1;
    const auto magnitude = static_cast<unsigned>(
        std::ldexp(static_cast<float>(exponent - 1 + half_bias) + fraction, half_fraction_bits));
    return static_cast<std::uint16_t>(magnitude | (value < 0 ? half_sign : 0));
}

double value_of_half(unsigned bits) {
    const auto exponent = static_cast<int>((bits & ~half_sign) >> half_fraction_bits);
    const double fraction = std::ldexp(bits % (1U << half_fraction_bits), -half_fraction_bits);
    double magnitude =
        std::ldexp(fraction + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - half_bias);
    if (exponent > 2 * half_bias) magnitude = fraction == 0 ? HUGE_VAL : NAN;
    return (bits & half_sign) != 0 ? -magnitude : magnitude;
}

template <class Element>
Bytes bytes_of(Element element) {
    const auto bytes = std::as_bytes(std::span(&element, 1));
    return {bytes.begin(), bytes.end()};
}

Bytes encode(DataType type, float value) {
    switch (type) {
        case miopenHalf: return bytes_of(half_of(value));
        case miopenBFloat16:
            return bytes_of(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16U));
        case miopenFloat: return bytes_of(value);
        default: return bytes_of(double{value});
    }
}

template <class Element, class Convert = std::identity>
std::vector<double> values_of(const Bytes& bytes, Convert convert = {}) {
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    std::vector<double> values(elements.size());
    std::ranges::transform(elements, values.begin(), convert);
    return values;
}

/// Integers are taken byte by byte.
std::vector<double> decode(DataType type, const Bytes& bytes) {
    switch (type) {
        case miopenHalf: return values_of<std::uint16_t>(bytes, value_of_half);
        case miopenBFloat16:
            return values_of<std::uint16_t>(
                bytes, [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16U); });
        case miopenFloat: return values_of<float>(bytes);
        case miopenDouble: return values_of<double>(bytes);
        default: return values_of<std::uint8_t>(bytes);
    }
}

/// The elements from which an input's are drawn. Integers may be a mask or indices, so they are 0
/// or 1.
std::vector<Bytes> alphabet_of(const Operand& operand) {
    constexpr int steps = 16;
    const DataType type = operand.tensor.type;
    std::vector<Bytes> alphabet;
    if (!is_real(type)) {
        alphabet.assign(2, Bytes(size_of(type)));
        alphabet.back().front() = std::byte{1};
        return alphabet;
    }
    for (int step = operand.is_positive ? steps / 2 : -steps; step <= steps; ++step) {
        const float value = operand.magnitude * static_cast<float>(step) / steps;
        if (step != 0) alphabet.push_back(encode(type, value));
    }
    return alphabet;
}

/// An output starts as NaN, which gives away any element that a kernel skips.
Bytes initial_contents(const Operand& operand, std::minstd_rand& random) {
    Bytes contents(operand.tensor.bytes(), std::byte{0xff});
    if (operand.access == Access::write) return contents;
    const std::vector<Bytes> alphabet = alphabet_of(operand);
    const DataType type = operand.tensor.type;
    const std::vector<Bytes> ones{encode(type, 1), encode(type, -1)};
    for (auto next = contents.begin(); next != contents.end();) {
        const auto& choices =
            operand.rarity > 0 && random() % operand.rarity != 0 ? ones : alphabet;
        next = std::ranges::copy(choices[random() % choices.size()], next).out;
    }
    return contents;
}

/// Four units in the last place of a 16-bit type. That of fp32 leaves room for Winograd's
/// transforms.
double tolerance_of(const Operand& operand) {
    switch (operand.tensor.type) {
        case miopenBFloat16: return 0x1p-5;
        case miopenHalf: return 0x1p-8;
        default: return 0x1p-13;
    }
}

double root_mean_square(const std::vector<double>& values) {
    double squares = 0;
    double count = 0;
    for (const double value : values) {
        if (!std::isfinite(value)) continue;
        squares += value * value;
        ++count;
    }
    return std::sqrt(squares / std::max(count, 1.0));
}

}  // namespace

SampleData::SampleData(const Problem& problem, unsigned seed)
    : problem_(problem), operands_(problem.operands()) {
    std::minstd_rand random(seed);
    for (const Operand& operand : operands_)
        initial_[operand.slot] = initial_contents(operand, random);
}

SampleData::Results SampleData::run(Executor& executor, const Plan& plan) const {
    Queue& queue = executor.queue();
    Executable executable = executor.prepare(plan);
    // Temporary memory starts with finite values. Where Winograd meets a NaN it recomputes the
    // output, which would hide a kernel that had not written there.
    const Bytes junk(plan.temporary_bytes, std::byte{0x3c});
    const DeviceBuffer workspace = executor.allocate(junk.size());
    queue.write(workspace.get(), 0, junk);
    executable.uses_scratch = false;
    Call call{.workspace = workspace.get(), .workspace_bytes = junk.size()};
    // No factor is 0 or 1. A clamp's bounds, which start at an even place, are in order, and no
    // input lies on them.
    for (bool is_odd = false; double& scalar : call.scalars) {
        scalar = std::exchange(is_odd, !is_odd) ? 0.77 : 0.27;
    }
    std::vector<DeviceBuffer> buffers;
    for (const auto& [slot, contents] : initial_) {
        void* buffer = buffers.emplace_back(executor.allocate(contents.size())).get();
        queue.write(buffer, 0, contents);
        call.buffers[slot] = buffer;
    }
    problem_.complete_sample(queue, call);
    executor.run_unprofiled(executable, call);

    Results results(operands_.size());
    for (std::size_t index = 0; index < operands_.size(); ++index) {
        const Operand& operand = operands_[index];
        if (operand.access == Access::read) continue;
        results[index].resize(operand.tensor.bytes());
        const auto [memory, offset] = call.buffers[operand.slot];
        queue.read(memory, offset, results[index]);
    }
    return results;
}

std::optional<std::string> SampleData::difference(const Results& found,
                                                  const Results& expected) const {
    // Below this, a device may flush an fp16 result to zero.
    constexpr double negligible = 0x1p-22;
    const double tolerance = tolerance_of(std::ranges::max(operands_, {}, tolerance_of));
    for (std::size_t index = 0; index < operands_.size(); ++index) {
        if (found[index] == expected[index]) continue;
        const DataType type = operands_[index].tensor.type;
        const std::vector<double> values = decode(type, found[index]);
        const std::vector<double> right_values = decode(type, expected[index]);
        const double typical = root_mean_square(right_values);
        const auto agrees = [&](double value, double right) {
            if (std::isnan(right)) return std::isnan(value);
            if (std::isinf(right) || !is_real(type)) return value == right;
            return std::abs(value - right) <=
                   tolerance * std::max(std::abs(right), typical) + negligible;
        };
        const auto [value, right] = std::ranges::mismatch(values, right_values, agrees);
        if (value == values.end()) continue;
        return fmt::format("element {} of {} is {:g} and not {:g}", value - values.begin(),
                           operands_[index].name, *value, *right);
    }
    return std::nullopt;
}

}  // namespace tandem
