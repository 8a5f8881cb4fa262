// An edit of a kernel's SPIR-V that leaves its meaning as it is.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tandem::opencl::spirv {

using Word = std::uint32_t;

inline constexpr Word magic_number = 0x07230203;

/// Makes a module reach its structs by their types, where Clang has it reach them as bytes:
///
/// - A copy of so many bytes (OpCopyMemorySized) becomes the copy of a value, or a store of zeros.
/// - A cast of a struct's address to that of its first member becomes an access of that member. A
///   compiler that follows no casts can then keep the struct in registers.
std::vector<Word> with_typed_accesses(std::span<const Word> module);

}  // namespace tandem::opencl::spirv
