// What an instruction is to the interpreter, and the families that define them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "tests/emulator/hip/kernel/machine.h"

namespace stand_in::ptx {

/// An operand as it is written.
struct Operand {
    enum class Kind { variable, immediate, scratch };

    Kind kind;
    std::int64_t number;  ///< Of the variable, or the immediate itself.
};

/// One thread's operands of an instruction, in the order of the text and without its brackets.
class Operands {
public:
    Operands(std::span<const Operand> written, const Variable* variables, std::uint64_t& scratch)
        : written_(written), variables_(variables), scratch_(&scratch) {}

    [[nodiscard]] int count() const { return static_cast<int>(written_.size()); }

    template <class Value = std::uint32_t>
    [[nodiscard]] Value get(int index) const {
        const Variable variable = at(index);
        std::array<std::byte, sizeof(Value)> bytes{};
        std::memcpy(bytes.data(), variable.address,
                    std::min<std::size_t>(variable.bytes, bytes.size()));
        return std::bit_cast<Value>(bytes);
    }

    template <class Value>
    void set(int index, Value value) const {
        std::uint64_t bits = 0;
        std::memcpy(&bits, &value, sizeof(value));
        const Variable variable = at(index);
        std::memcpy(variable.address, &bits, variable.bytes);
    }

    [[nodiscard]] Variable at(int index) const {
        const Operand& operand = written_[index];
        if (operand.kind == Operand::Kind::variable) return variables_[operand.number];
        if (operand.kind == Operand::Kind::scratch) return {scratch_, sizeof(*scratch_)};
        return {const_cast<std::int64_t*>(&operand.number), sizeof(operand.number)};
    }

private:
    std::span<const Operand> written_;
    const Variable* variables_;
    std::uint64_t* scratch_;
};

using Operation = std::function<void(const Operands&)>;

/// By the whole opcode, with all its qualifiers but the hints to caches.
using InstructionSet = std::map<std::string, Operation, std::less<>>;

InstructionSet arithmetic_instructions();
InstructionSet barrier_instructions();
InstructionSet copy_instructions();
InstructionSet dependent_launch_instructions();
InstructionSet local_memory_instructions();
InstructionSet register_instructions();
InstructionSet wave_matrix_instructions();
InstructionSet warpgroup_matrix_instructions();

inline constexpr int wave_width = 32;
using Lanes = std::array<const Operands*, wave_width>;

/// For `.sync.aligned` instructions, which every lane of a wave must reach together.
Operation by_whole_wave(std::function<void(const Lanes&)> operation);

}  // namespace stand_in::ptx
