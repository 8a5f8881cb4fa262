#include "backend_opencl/spirv.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "core/error.hpp"

namespace tandem::opencl::spirv {
namespace {

using Id = Word;
/// The first word holds the count of words and the opcode. The operands follow.
using Instruction = std::span<const Word>;

constexpr Id no_id = 0;
constexpr std::size_t header_words = 5;
constexpr std::size_t id_bound_word = 3;
constexpr Word count_shift = 16;
constexpr Word constant_storage = 0;

enum class Op : std::uint16_t {
    memory_model = 14,
    type_int = 21,
    type_float = 22,
    type_vector = 23,
    type_array = 28,
    type_struct = 30,
    type_pointer = 32,
    constant = 43,
    constant_null = 46,
    function = 54,
    variable = 59,
    load = 61,
    store = 62,
    copy_memory = 63,
    copy_memory_sized = 64,
    in_bounds_access_chain = 66,
    bitcast = 124,
};

Op op_of(Instruction instruction) {
    return static_cast<Op>(instruction[0]);
}

void append(std::vector<Word>& words, std::span<const Word> more) {
    words.insert(words.end(), more.begin(), more.end());
}

void emit(std::vector<Word>& words, Op op, const std::vector<Word>& operands) {
    words.push_back(static_cast<Word>(operands.size() + 1) << count_shift | static_cast<Word>(op));
    append(words, operands);
}

/// A type, laid out by OpenCL C's rules.
struct Type {
    Word bytes = 0;
    Word alignment = 1;
    Id first_member = no_id;  ///< Of a struct or an array.
    bool is_array = false;
};

struct Pointer {
    Word storage_class;
    Id pointee;
};

class AccessTyper {
public:
    explicit AccessTyper(Instruction header) : declarations_(header.begin(), header.end()) {}

    void take(Instruction instruction) {
        learn(instruction);
        std::vector<Word> words(instruction.begin(), instruction.end());
        if (functions_.empty() && op_of(words) != Op::function) return append(declarations_, words);
        switch (op_of(words)) {
            case Op::copy_memory_sized:
                if (replace_copy(words[1], words[2], words[3])) return;
                break;
            case Op::bitcast:
                if (replace_cast(words[1], words[2], words[3])) return;
                break;
            case Op::load: words[3] = without_cast(words[3]); break;
            case Op::store: words[1] = without_cast(words[1]); break;
            default: break;
        }
        append(functions_, words);
    }

    std::vector<Word> finish() {
        append(declarations_, functions_);
        return std::move(declarations_);
    }

private:
    void learn(Instruction words) {
        constexpr Word byte_bits = 8;
        switch (op_of(words)) {
            // The addressing model is 1 for 32 bits, and 2 for 64.
            case Op::memory_model: pointer_bytes_ = 4 * words[1]; break;
            case Op::type_int:
                if (words[2] == sizeof(Word) * byte_bits) index_type_ = words[1];
                [[fallthrough]];
            case Op::type_float: add_plain_type(words[1], words[2] / byte_bits); break;
            case Op::type_vector:
                add_plain_type(words[1], types_[words[2]].bytes * std::bit_ceil(words[3]));
                break;
            case Op::type_array: {
                const Type element = types_[words[2]];
                types_[words[1]] = {element.bytes * constants_[words[3]], element.alignment,
                                    words[2], true};
                break;
            }
            case Op::type_struct: types_[words[1]] = struct_of(words.subspan(2)); break;
            case Op::type_pointer:
                add_plain_type(words[1], pointer_bytes_);
                pointer_types_[words[1]] = {words[2], words[3]};
                break;
            case Op::constant: constants_[words[2]] = words[3]; break;
            case Op::constant_null: zeros_.insert(words[2]); break;
            case Op::variable:
                if (words[3] == constant_storage && zeros_.contains(words.back()))
                    zeros_.insert(words[2]);
                [[fallthrough]];
            default:
                // An instruction with a result names its type, and then the result.
                if (words.size() > 2 && pointer_types_.contains(words[1]))
                    pointers_[words[2]] = pointer_types_[words[1]];
        }
    }

    void add_plain_type(Id id, Word bytes) { types_[id] = {bytes, bytes}; }

    Type struct_of(std::span<const Id> members) {
        const auto aligned = [](Word bytes, Word unit) { return (bytes + unit - 1) / unit * unit; };
        Type whole{.first_member = members.empty() ? no_id : members.front()};
        for (const Id id : members) {
            const Type member = types_[id];
            whole.bytes = aligned(whole.bytes, member.alignment) + member.bytes;
            whole.alignment = std::max(whole.alignment, member.alignment);
        }
        whole.bytes = aligned(whole.bytes, whole.alignment);
        return whole;
    }

    /// This and the next say whether they have emitted a replacement. A cast to a number stays if
    /// the kernel might index from there past the number's own array, as through a whole matrix.
    bool replace_cast(Id pointer_type, Id result, Id operand) {
        const Id origin = origin_of(operand);
        if (!pointers_.contains(result) || !pointers_.contains(origin)) return false;
        origins_[result] = origin;
        const Id wanted = pointers_.at(result).pointee;
        const Id content = unwrapped(pointers_.at(origin).pointee);
        const bool fills_whole = types_[content].is_array && types_[content].first_member == wanted;
        const bool is_number = types_[wanted].first_member == no_id;
        if (is_number && !fills_whole) return false;
        emit_conversion(pointer_type, result, origin);
        return true;
    }

    bool replace_copy(Id target, Id source, Id size) {
        if (!constants_.contains(size)) return false;
        target = origin_of(target);
        source = origin_of(source);
        // Either side may lack the type, as a union or an initial value's array of bytes does.
        Id type = leading_type(pointers_.at(target).pointee, constants_[size]);
        if (type == no_id) type = leading_type(pointers_.at(source).pointee, constants_[size]);
        if (type == no_id) return false;
        if (zeros_.contains(source)) {
            emit(functions_, Op::store, {pointed_at(type, target), declare_zero(type)});
        } else {
            emit(functions_, Op::copy_memory, {pointed_at(type, target), pointed_at(type, source)});
        }
        return true;
    }

    /// The type itself, or else the first member of its first member and so on, that has this size.
    Id leading_type(Id type, Word bytes) {
        while (types_[type].bytes > bytes) type = types_[type].first_member;
        return types_[type].bytes == bytes ? type : no_id;
    }

    /// The type without the structs and arrays of one member that wrap it.
    Id unwrapped(Id type) {
        while (types_[type].first_member != no_id &&
               types_[types_[type].first_member].bytes == types_[type].bytes)
            type = types_[type].first_member;
        return type;
    }

    Id without_cast(Id address) {
        if (!origins_.contains(address)) return address;
        return pointed_at(pointers_.at(address).pointee, origin_of(address));
    }

    /// The pointer before any casts.
    [[nodiscard]] Id origin_of(Id address) const {
        return origins_.contains(address) ? origins_.at(address) : address;
    }

    /// The same address, as a pointer to `type`.
    Id pointed_at(Id type, Id address) {
        const Pointer pointer = pointers_.at(address);
        if (pointer.pointee == type) return address;
        const Id pointer_type = new_id();
        const Id result = new_id();
        pointer_types_[pointer_type] = {pointer.storage_class, type};
        emit(declarations_, Op::type_pointer, {pointer_type, pointer.storage_class, type});
        emit_conversion(pointer_type, result, address);
        return result;
    }

    /// Names the first member where that is what is wanted, and casts otherwise.
    void emit_conversion(Id pointer_type, Id result, Id address) {
        const Id wanted = pointer_types_.at(pointer_type).pointee;
        std::size_t depth = 0;
        Id type = pointers_.at(address).pointee;
        for (; type != wanted && type != no_id; ++depth) type = types_[type].first_member;
        std::vector<Word> operands{pointer_type, result, address};
        if (type == no_id) return emit(functions_, Op::bitcast, operands);
        operands.insert(operands.end(), depth, first_index());
        emit(functions_, Op::in_bounds_access_chain, operands);
    }

    Id first_index() {
        if (first_index_ == no_id) {
            first_index_ = new_id();
            emit(declarations_, Op::constant, {index_type_, first_index_, 0});
        }
        return first_index_;
    }

    Id declare_zero(Id type) {
        const Id zero = new_id();
        emit(declarations_, Op::constant_null, {type, zero});
        return zero;
    }

    Id new_id() { return declarations_[id_bound_word]++; }

    std::vector<Word> declarations_;  ///< With the header.
    std::vector<Word> functions_;
    Word pointer_bytes_ = 0;
    Id index_type_ = no_id;
    Id first_index_ = no_id;
    std::map<Id, Type> types_;
    std::map<Id, Pointer> pointer_types_;
    std::map<Id, Pointer> pointers_;  ///< The type of each value that is a pointer.
    std::map<Id, Id> origins_;
    std::map<Id, Word> constants_;
    std::set<Id> zeros_;  ///< Constants that are all zeros, and the variables that hold them.
};

}  // namespace

std::vector<Word> with_typed_accesses(std::span<const Word> module) {
    AccessTyper typer(module.first(header_words));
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
