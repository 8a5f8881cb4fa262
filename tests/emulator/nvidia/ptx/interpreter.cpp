#include "tests/emulator/nvidia/ptx/interpreter.hpp"

#include <algorithm>
#include <sstream>
#include <vector>

#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

struct Step {
    const Operation* operation;
    std::vector<Operand> operands;
};

using Statement = std::vector<Step>;

/// These order or prepare what the stand-in does in order anyway.
InstructionSet instructions_without_effect() {
    InstructionSet instructions;
    for (const char* opcode : {"createpolicy.fractional.b64", "fence.mbarrier_init.release.cluster",
                               "fence.proxy.async.shared::cta", "prefetch.tensormap"}) {
        instructions[opcode] = [](const Operands& /*operands*/) {};
    }
    return instructions;
}

std::string without_cache_hints(std::string opcode) {
    for (auto at = opcode.find(".L2::"); at != std::string::npos; at = opcode.find(".L2::")) {
        opcode.erase(at, opcode.find('.', at + 1) - at);
    }
    return opcode;
}

const Operation& operation_of(const std::string& opcode) {
    static const InstructionSet& known = *[] {
        auto* all = new InstructionSet;
        for (const auto family :
             {arithmetic_instructions, barrier_instructions, copy_instructions,
              dependent_launch_instructions, instructions_without_effect, local_memory_instructions,
              register_instructions, warpgroup_matrix_instructions, wave_matrix_instructions}) {
            all->merge(family());
        }
        return all;
    }();
    const auto found = known.find(without_cache_hints(opcode));
    if (found == known.end()) {
        kernel_fault(("the PTX instruction " + opcode + " is unknown").c_str());
    }
    return found->second;
}

// A statement has one register of its own at most, so every name, and `_` too, means that one.
Operand operand_of(const std::string& word) {
    if (word.starts_with('%')) return {Operand::Kind::variable, std::stoi(word.substr(1))};
    if (word.find_first_of("-0123456789") == 0) return {Operand::Kind::immediate, std::stoll(word)};
    return {Operand::Kind::scratch, 0};
}

Statement statement_of(std::string text) {
    const auto only_groups = [](char letter) {
        return std::string_view(",[]{}").find(letter) != std::string_view::npos;
    };
    std::ranges::replace_if(text, only_groups, ' ');

    Statement statement;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line, ';');) {
        std::istringstream words(line);
        std::string opcode;
        if (!(words >> opcode) || opcode == ".reg") continue;
        Step& step = statement.emplace_back(Step{&operation_of(opcode)});
        for (std::string word; words >> word;) step.operands.push_back(operand_of(word));
    }
    return statement;
}

}  // namespace

const void* parse(const char* text) {
    static auto& statements = *new std::map<std::string, Statement>;
    const auto [place, is_new] = statements.try_emplace(text);
    if (is_new) place->second = statement_of(text);
    return &place->second;
}

void execute(const void* statement, const Variable* variables) {
    std::uint64_t scratch = 0;
    for (const Step& step : *static_cast<const Statement*>(statement)) {
        (*step.operation)(Operands(step.operands, variables, scratch));
    }
}

}  // namespace stand_in::ptx
