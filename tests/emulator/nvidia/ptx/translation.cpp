#include "tests/emulator/nvidia/ptx/translation.hpp"

#include <cctype>

#include <fmt/core.h>

#include "tests/emulator/hip/host_compiler.hpp"

namespace stand_in::ptx {
namespace {

bool is_in_word(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Takes a word, a string, a parenthesis with all that it holds, or else one character.
std::string_view take_token(std::string_view& text, bool groups_parentheses = true) {
    if (text.empty()) throw BuildFailure("a statement of inline PTX does not end");
    const std::string_view whole = text;
    const char first = text.front();
    text.remove_prefix(1);
    if (is_in_word(first)) {
        while (!text.empty() && is_in_word(text.front())) text.remove_prefix(1);
    } else if (first == '"') {
        text.remove_prefix(text.find('"') + 1);
    } else if (first == '(' && groups_parentheses) {
        while (take_token(text) != ")") {
        }
    }
    return whole.substr(0, whole.size() - text.size());
}

/// Takes all of a statement after the word `asm`, up to its semicolon.
std::string take_statement(std::string_view& text, int number) {
    enum Section { instructions, outputs, inputs, clobbers };
    text.remove_prefix(text.find('(') + 1);
    std::string strings;
    std::string variables;
    int section = instructions;
    for (auto token = take_token(text); token != ")"; token = take_token(text)) {
        if (token == ":") ++section;
        if (token.starts_with('"') && section == instructions) strings += token;
        if (token.starts_with('(')) variables += fmt::format("stand_in::bind{}, ", token);
    }
    // An array may not be empty.
    return fmt::format("stand_in::run_ptx<{}>({}, {{{}{{}}}})", number, strings, variables);
}

/// What builtins.hip makes of `extern __shared__`, after the first word.
constexpr std::string_view local_storage = R"( __attribute__((section("local_memory"))) static )";

/// Takes the rest of such a declaration, which is a type, a name and empty brackets.
std::string take_dynamic_storage(std::string_view& text) {
    text.remove_prefix(local_storage.size());
    const std::string_view type = take_token(text);
    const std::string_view name = text.substr(0, text.find('['));
    text.remove_prefix(text.find(']') + 1);
    return fmt::format("{0}* const {1} = ({0}*)stand_in::machine->dynamic_local", type, name);
}

}  // namespace

std::string translate(std::string_view text) {
    std::string translated;
    for (int statements = 0; !text.empty();) {
        const std::string_view token = take_token(text, false);
        if (token == "asm") {
            translated += take_statement(text, statements++);
        } else if (token == "extern" && text.starts_with(local_storage)) {
            translated += take_dynamic_storage(text);
        } else {
            translated += token;
        }
    }
    return translated;
}

}  // namespace stand_in::ptx
