#include "reference/dropout.hpp"

#include <cmath>

#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

std::uint32_t low(std::uint64_t value) {
    return static_cast<std::uint32_t>(value);
}

std::uint32_t high(std::uint64_t value) {
    return low(value >> 32U);
}

}  // namespace

std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key) {
    std::array keys{low(key), high(key)};
    for (int round = 0; round < 10; ++round) {
        const std::array products{counter[0] * 0xD2511F53ULL, counter[2] * 0xCD9E8D57ULL};
        counter = {high(products[1]) ^ counter[1] ^ keys[0], low(products[1]),
                   high(products[0]) ^ counter[3] ^ keys[1], low(products[0])};
        keys = {keys[0] + 0x9E3779B9U, keys[1] + 0xBB67AE85U};
    }
    return counter;
}

bool is_kept(std::uint64_t index, float probability, std::uint64_t seed, std::uint32_t round) {
    const std::uint32_t draw = philox({low(index / 4), high(index / 4), round, 0}, seed)[index % 4];
    return (draw >> 1U) >= std::floor(probability * 0x1p31);
}

HostTensor dropout_mask(const Lengths& lengths, float probability, std::uint64_t seed,
                        std::uint32_t round) {
    HostTensor mask = filled(packed(miopenInt8, lengths), 0);
    for_each_index(mask.values.size(), [&](std::size_t index) {
        mask.values[index] = is_kept(index, probability, seed, round) ? 1 : 0;
    });
    return mask;
}

Expected drop_out(const HostTensor& input, const HostTensor& mask, float probability) {
    Expected output = exactly(input);
    for_each_index(mask.values.size(), [&](std::size_t index) {
        double& value = output.tensor.values[index];
        value = mask.values[index] != 0 && probability < 1 ? value / (1.0 - probability) : 0;
        output.error[index] = 3 * arithmetic_roundoff(input.description.type) * std::abs(value);
    });
    return output;
}

}  // namespace tandem::reference
