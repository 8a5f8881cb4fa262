/** @file
 * One MIOpenDriver command, as a checked value. It is the program's only description of a problem:
 * the options of `run` rewrite its flags, so each row of a table is a command that reruns it. */
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <miopen/types.h>

#include "driver/flag.hpp"

namespace tandem::driver {

struct Family;

/** A command's name, which carries its data type. */
struct Variant {
    std::string_view name;
    miopenDataType_t type;
};

/** Flags are named by their long names. */
class Command {
public:
    /** Every flag has its default. */
    Command(const Family& family, Variant variant);

    /** Reads a name and its flags. */
    static Command parse(std::span<const std::string_view> words);

    const Family& family() const { return *family_; }
    std::string_view name() const { return variant_.name; }
    miopenDataType_t type() const { return variant_.type; }

    /** The flag that a word such as `-n` or `--batchsize` spells, or null. */
    const Flag* flag_spelled(std::string_view word) const;

    bool has(std::string_view flag) const;
    const Flag& declaration(std::string_view flag) const;
    bool is_default(std::string_view flag) const;
    const std::string& text(std::string_view flag) const;
    std::int64_t integer(std::string_view flag) const;
    double real(std::string_view flag) const;

    void set(std::string_view flag, std::string_view value);
    void set(std::string_view flag, std::int64_t value) { set(flag, std::to_string(value)); }
    void reset(std::string_view flag) { set(flag, declaration(flag).fallback); }

    /** Changes to the family's first variant of that type. */
    void set_type(miopenDataType_t type);

    /** Returns the flags of `Role::method` to their defaults, but leaves out Find, which would time
     * several solvers only for one to be timed again. */
    void forget_method();

    /** The command line, without the flags that have their defaults. */
    std::string spelling() const;

private:
    std::size_t position(std::string_view flag) const;

    const Family* family_;
    Variant variant_;
    std::vector<std::string> values_; /**< One for each of the family's flags. */
};

/** Says whether a word starts like a flag, and so is neither a value nor a dash in prose. */
bool looks_like_flag(std::string_view word);

/** "fp32", "fp16", "bf16", "fp64", "int8", "int32" or "int64". */
std::string_view type_name(miopenDataType_t type);

}  // namespace tandem::driver
