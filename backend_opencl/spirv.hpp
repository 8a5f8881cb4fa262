// An edit of a kernel's SPIR-V that leaves its meaning as it is.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tandem::opencl::spirv {

using Word = std::uint32_t;

inline constexpr Word magic_number = 0x07230203;

/// Turns each copy of so many bytes (OpCopyMemorySized) into the copy of a value (OpCopyMemory),
/// where the source starts with a value of that size. That holds for every copy of a struct.
std::vector<Word> with_typed_copies(std::span<const Word> module);

}  // namespace tandem::opencl::spirv
