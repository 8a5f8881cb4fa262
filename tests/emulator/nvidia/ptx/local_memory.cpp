#include "tests/emulator/nvidia/ptx/local_memory.hpp"

#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

// The launch's storage lies where a matrix descriptor can name it, aligned no better than promised.
constexpr std::uint32_t dynamic_start = 1024 + piece_bytes;
constexpr std::uint32_t static_start = 1U << 20U;

Operation load(int count, int bytes) {
    return [=](const Operands& operands) {
        const std::byte* source = local_bytes(operands.get(count), count * bytes, count * bytes);
        for (int index = 0; index < count; ++index) {
            std::uint32_t bits = 0;
            std::memcpy(&bits, source + index * bytes, bytes);
            operands.set(index, bits);
        }
    };
}

Operation store(int count, int bytes) {
    return [=](const Operands& operands) {
        std::byte* destination = local_bytes(operands.get(0), count * bytes, count * bytes);
        for (int index = 0; index < count; ++index) {
            const std::uint32_t bits = operands.get(1 + index);
            std::memcpy(destination + index * bytes, &bits, bytes);
        }
    };
}

}  // namespace

unsigned local_address(const void* pointer) {
    const auto offset_in = [&](std::span<char> storage) {
        return reinterpret_cast<std::uintptr_t>(pointer) -
               reinterpret_cast<std::uintptr_t>(storage.data());
    };
    const auto& [declared, dynamic] = local_storage();
    if (offset_in(dynamic) < dynamic.size()) return dynamic_start + offset_in(dynamic);
    if (offset_in(declared) < declared.size()) return static_start + offset_in(declared);
    kernel_fault("a pointer that is taken for local points elsewhere");
}

std::byte* local_bytes(std::uint32_t address, std::size_t bytes, std::size_t alignment) {
    const bool is_static = address >= static_start;
    const std::span<char> storage = is_static ? local_storage().declared : local_storage().dynamic;
    const std::uint32_t offset = address - (is_static ? static_start : dynamic_start);
    if (offset + bytes > storage.size()) kernel_fault("an address is outside local memory");
    if ((address & (alignment - 1)) != 0) kernel_fault("an address in local memory is misaligned");
    return reinterpret_cast<std::byte*>(&storage[offset]);
}

Piece& local_piece(std::uint32_t address) {
    return *reinterpret_cast<Piece*>(local_bytes(address, piece_bytes, piece_bytes));
}

std::span<const Piece> SlowRead::finish() {
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
        if (std::memcmp(&pieces_[index], sources_[index], piece_bytes) != 0) {
            pieces_[index].fill(poison);
        }
    }
    return pieces_;
}

InstructionSet local_memory_instructions() {
    return {
        {"ld.shared.u16", load(1, 2)},     {"ld.shared.b32", load(1, 4)},
        {"ld.shared.v2.b32", load(2, 4)},  {"ld.shared.v4.b32", load(4, 4)},
        {"st.shared.b16", store(1, 2)},    {"st.shared.b32", store(1, 4)},
        {"st.shared.v2.b32", store(2, 4)}, {"st.shared.v4.b32", store(4, 4)},
    };
}

}  // namespace stand_in::ptx
