#include "backend_opencl/spirv.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "core/error.hpp"

namespace tandem::opencl::spirv {
namespace {

using Id = Word;
/// The first word holds the count of words and the opcode. The operands follow.
using Instruction = std::span<const Word>;

constexpr std::size_t header_words = 5;
constexpr std::size_t id_bound_word = 3;
constexpr Word count_shift = 16;

enum class Op : std::uint16_t {
    memory_model = 14,
    type_int = 21,
    type_float = 22,
    type_vector = 23,
    type_array = 28,
    type_struct = 30,
    type_pointer = 32,
    constant = 43,
    function = 54,
    copy_memory = 63,
    copy_memory_sized = 64,
    bitcast = 124,
};

Op op_of(Instruction instruction) {
    return static_cast<Op>(instruction[0]);
}

void emit(std::vector<Word>& words, Op op, std::initializer_list<Word> operands) {
    words.push_back(static_cast<Word>(operands.size() + 1) << count_shift | static_cast<Word>(op));
    words.insert(words.end(), operands);
}

/// A type, laid out by OpenCL C's rules.
struct Type {
    Word bytes = 0;
    Word alignment = 1;
    Id first_member = 0;  ///< Of a struct or an array; 0 is no id.
};

struct Pointer {
    Word storage_class;
    Id pointee;
};

class CopyTyper {
public:
    explicit CopyTyper(Instruction header) : declarations_(header.begin(), header.end()) {}

    void take(Instruction instruction) {
        learn(instruction);
        if (op_of(instruction) == Op::copy_memory_sized && emit_typed_copy(instruction)) return;
        const bool is_code = !functions_.empty() || op_of(instruction) == Op::function;
        std::vector<Word>& section = is_code ? functions_ : declarations_;
        section.insert(section.end(), instruction.begin(), instruction.end());
    }

    std::vector<Word> finish() {
        declarations_.insert(declarations_.end(), functions_.begin(), functions_.end());
        return std::move(declarations_);
    }

private:
    void learn(Instruction words) {
        constexpr Word byte_bits = 8;
        switch (op_of(words)) {
            // The addressing model is 1 for 32 bits, and 2 for 64.
            case Op::memory_model: pointer_bytes_ = 4 * words[1]; break;
            case Op::type_int:
            case Op::type_float: add_plain_type(words[1], words[2] / byte_bits); break;
            case Op::type_vector:
                add_plain_type(words[1], types_[words[2]].bytes * std::bit_ceil(words[3]));
                break;
            case Op::type_array: {
                const Type element = types_[words[2]];
                types_[words[1]] = {element.bytes * constants_[words[3]], element.alignment,
                                    words[2]};
                break;
            }
            case Op::type_struct: types_[words[1]] = struct_of(words.subspan(2)); break;
            case Op::type_pointer:
                add_plain_type(words[1], pointer_bytes_);
                pointer_types_[words[1]] = {words[2], words[3]};
                break;
            case Op::constant: constants_[words[2]] = words[3]; break;
            default:
                // An instruction with a result names its type, and then the result.
                if (words.size() > 2 && pointer_types_.contains(words[1]))
                    pointers_[words[2]] = pointer_types_[words[1]];
        }
    }

    void add_plain_type(Id id, Word bytes) { types_[id] = {bytes, bytes}; }

    Type struct_of(std::span<const Id> members) {
        const auto aligned = [](Word bytes, Word unit) { return (bytes + unit - 1) / unit * unit; };
        Type whole{.first_member = members.empty() ? 0 : members.front()};
        for (const Id id : members) {
            const Type member = types_[id];
            whole.bytes = aligned(whole.bytes, member.alignment) + member.bytes;
            whole.alignment = std::max(whole.alignment, member.alignment);
        }
        whole.bytes = aligned(whole.bytes, whole.alignment);
        return whole;
    }

    bool emit_typed_copy(Instruction copy) {
        const Id target = copy[1];
        const Id source = copy[2];
        if (!constants_.contains(copy[3])) return false;
        const Word bytes = constants_[copy[3]];
        // A pointer to a struct also serves as one to its first member.
        Id type = pointers_.at(source).pointee;
        while (types_[type].bytes > bytes) type = types_[type].first_member;
        if (types_[type].bytes != bytes) return false;
        emit(functions_, Op::copy_memory, {pointed_at(type, target), pointed_at(type, source)});
        return true;
    }

    /// The same address, as a pointer to `type`.
    Id pointed_at(Id type, Id address) {
        const Pointer pointer = pointers_.at(address);
        if (pointer.pointee == type) return address;
        const Id pointer_type = declarations_[id_bound_word]++;
        const Id cast = declarations_[id_bound_word]++;
        emit(declarations_, Op::type_pointer, {pointer_type, pointer.storage_class, type});
        emit(functions_, Op::bitcast, {pointer_type, cast, address});
        return cast;
    }

    std::vector<Word> declarations_;  ///< With the header.
    std::vector<Word> functions_;
    Word pointer_bytes_ = 0;
    std::map<Id, Type> types_;
    std::map<Id, Pointer> pointer_types_;
    std::map<Id, Pointer> pointers_;  ///< The type of each value that is a pointer.
    std::map<Id, Word> constants_;
};

}  // namespace

std::vector<Word> with_typed_copies(std::span<const Word> module) {
    CopyTyper typer(module.first(header_words));
    for (Instruction rest = module.subspan(header_words); !rest.empty();) {
        const std::size_t count = rest[0] >> count_shift;
        if (count == 0 || count > rest.size())
            fail(miopenStatusUnknownError, "the driver's SPIR-V is malformed");
        typer.take(rest.first(count));
        rest = rest.subspan(count);
    }
    return typer.finish();
}

}  // namespace tandem::opencl::spirv
