/** @file
 * Dropout, and the generator that its masks come from. */
#pragma once

#include <array>

#include "reference/expected.hpp"

namespace tandem::reference {

/** One block of Philox 4x32-10. */
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter, std::uint64_t key);

/** Whether the element with this row-major index is kept. */
bool is_kept(std::uint64_t index, float probability, std::uint64_t seed, std::uint32_t round);

/** 1 where an element is kept, after the generator has advanced `round` times. */
HostTensor dropout_mask(const Lengths& lengths, float probability, std::uint64_t seed,
                        std::uint32_t round = 0);

/** The same in both directions. */
Expected drop_out(const HostTensor& input, const HostTensor& mask, float probability);

}  // namespace tandem::reference
