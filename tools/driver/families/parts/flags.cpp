#include "driver/families/parts/flags.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "driver/family.hpp"
#include "driver/layouts.hpp"
#include "driver/number.hpp"

namespace tandem::driver {

Flag direction_flag(bool has_gradient) {
    if (!has_gradient) return {"forw", "F", "1", Integer{1, 1}, "1 forward"};
    return {"forw", "F", "0", Integer{0, 2}, "0 both directions, 1 forward, 2 backward"};
}

Flag dump_flag(std::string_view letter) {
    return {"dump_output", letter, "0", boolean, "write the buffers to files", Role::method};
}

Flag pack_flag() {
    return {"pack_weights", "", "0", boolean,
            "pack the forward pass's weights once, for inference"};
}

Flags image_flags() {
    return {{"batchsize", "n", "100", positive, "images"},
            {"in_channels", "c", "3", positive, "channels"},
            {"in_h", "H", "32", positive, "height"},
            {"in_w", "W", "32", positive, "width"},
            {"layout", "", "", layout_words(), "the order in memory"}};
}

Flags overriding_flags(std::string_view batch_letter) {
    return {
        {"batchsize", batch_letter, "0", Integer{}, "replaces the first length, unless it is 0"},
        {"layout", "", "", layout_words(), "the order in memory, at rank 4 or 5"}};
}

Flags blend_flags() {
    return {{"alpha", "A", "1", Real{}, "the factor of the result"},
            {"beta", "B", "0", Real{}, "the factor of the old output"}};
}

Flags seed_flags(std::string_view low, std::string_view high) {
    constexpr Integer half{0, std::numeric_limits<std::uint32_t>::max()};
    return {{"seed_low", low, "0", half, "the low half of the seed"},
            {"seed_high", high, "0", half, "its high half"}};
}

std::uint64_t seed_of(const Command& command) {
    return static_cast<std::uint64_t>(command.integer("seed_high")) << 32U |
           static_cast<std::uint64_t>(command.integer("seed_low"));
}

void settle_depth(Command& command, bool has_depth) {
    for (const Flag& flag : command.family().flags) {
        if (!flag.name.ends_with("_d")) continue;
        if (!has_depth) command.reset(flag.name);
        if (command.integer(flag.name) == 0 && !command.is_default(flag.name))
            throw UsageError(fmt::format("--{} cannot be 0 with 3 spatial axes", flag.name));
    }
}

reference::Description image_of(const Command& command) {
    return laid_out(command.type(),
                    {command.integer("batchsize"), command.integer("in_channels"),
                     command.integer("in_h"), command.integer("in_w")},
                    command.text("layout"));
}

reference::Lengths numbers_in(std::string_view list, std::string_view flag, std::int64_t least) {
    reference::Lengths numbers;
    for (std::size_t begin = 0; begin <= list.size();) {
        const std::size_t end = std::min(list.find_first_of("x,", begin), list.size());
        const auto number = parse_number<int>(list.substr(begin, end - begin));
        if (!number || *number < least) {
            throw UsageError(fmt::format(
                "--{} takes a list of whole numbers from {} up, and not '{}'", flag, least, list));
        }
        numbers.push_back(*number);
        begin = end + 1;
    }
    return numbers;
}

reference::Description listed_tensor(const Command& command, std::string_view flag) {
    reference::Lengths lengths = numbers_in(command.text(flag), flag);
    if (!command.is_default("batchsize")) lengths[0] = command.integer("batchsize");
    if (lengths.size() != 4 && lengths.size() != 5)
        return reference::packed(command.type(), lengths);
    return laid_out(command.type(), lengths,
                    layout_at_rank(command.text("layout"), lengths.size()));
}

reference::Description resized(const reference::Description& model,
                               const reference::Lengths& lengths) {
    return model.layout ? reference::packed(model.type, lengths, *model.layout)
                        : reference::packed(model.type, lengths);
}

int position_of(const Command& command, std::string_view flag) {
    const std::vector<std::string_view>& words =
        std::get<Word>(command.declaration(flag).values).choices;
    return static_cast<int>(std::ranges::find(words, command.text(flag)) - words.begin());
}

}  // namespace tandem::driver
