#include "driver/text_encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "driver/flag.hpp"

namespace tandem::driver {
namespace {

/** Decodes text that starts with a byte-order mark. */
std::string from_utf16(std::string bytes) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<std::intptr_t>(converter) == -1) {
        throw UsageError("this system cannot decode UTF-16");
    }
    std::string text(bytes.size() / 2 * 3, '\0');  // Two bytes become three at most.
    char* source = bytes.data();
    char* destination = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv(converter, &source, &unread, &destination, &room);
    iconv_close(converter);
    if (unread > 0)
        throw UsageError(fmt::format("byte {} is not valid UTF-16", bytes.size() - unread));
    text.resize(text.size() - room);
    return text;
}

/** What is written in place of a sequence of bytes. The first match counts. */
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> replacements{{
    {"\r\r\n", "\n"},  // CRLF that passed through a Windows text stream again.
    {"\r\n", "\n"},
    {"\r", "\n"},
    {"\xef\xbb\xbf", ""},  // Files that were joined have marks in the middle.
    {"\xc2\xa0", " "},     // The no-break space of text copied from a web page.
}};

/** The length of the terminal's control sequence at the start of `text`. */
std::size_t control_sequence_length(std::string_view text) {
    const std::size_t last = text.find_first_not_of("0123456789;?", 2);
    return last == std::string_view::npos ? text.size() : last + 1;
}

}  // namespace

std::string plain_text(std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = from_utf16(std::move(bytes));
    if (const auto nul = std::ranges::find(bytes, '\0'); nul != bytes.end()) {
        throw UsageError(fmt::format(
            "line {} has a NUL byte, so this is neither UTF-8 nor UTF-16 with a byte-order mark",
            std::count(bytes.begin(), nul, '\n') + 1));
    }

    std::string text;
    text.reserve(bytes.size());
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::size_t ordinary = std::min(rest.find_first_of("\r\xef\xc2\x1b"), rest.size());
        const auto* match = std::ranges::find_if(
            replacements, [&](const auto& each) { return rest.starts_with(each.first); });
        if (match != replacements.end()) {
            text += match->second;
            rest.remove_prefix(match->first.size());
        } else if (rest.starts_with("\x1b[")) {
            rest.remove_prefix(control_sequence_length(rest));
        } else {
            const std::string_view kept = rest.substr(0, std::max<std::size_t>(ordinary, 1));
            text += kept;
            rest.remove_prefix(kept.size());
        }
    }
    return text;
}

}  // namespace tandem::driver
