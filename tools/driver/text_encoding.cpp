#include "driver/text_encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <map>

#include "driver/flag.hpp"

namespace tandem::driver {
namespace {

std::string from_utf16(std::string bytes) {
    std::string text(bytes.size() / 2 * 3, '\0');  // Two bytes become three at most.
    char* source = bytes.data();
    char* destination = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    iconv(converter, &source, &unread, &destination, &room);
    iconv_close(converter);
    if (unread == 0) return text.erase(text.size() - room);
    throw UsageError("byte " + std::to_string(bytes.size() - unread) + " is not valid UTF-16");
}

}  // namespace

std::string plain_text(std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
        bytes = from_utf16(std::move(bytes));
    // CRLF gains a CR in a Windows text stream, joined files have byte-order marks in the middle,
    // and web pages have blanks and dashes of their own. The order puts the longest match first.
    static const std::map<std::string, std::string, std::greater<>> plain{
        {"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},    {"\t", " "},
        {"\f", " "},      {"\ufeff", ""},  {"\u200b", ""},  {"\u00a0", " "},
        {"\u202f", " "},  {"\u2212", "-"}, {"\u2013", "-"}, {"\u2014", "--"}};
    std::string text;
    for (std::size_t at = 0, end = 0; at < bytes.size(); at = end) {
        const std::string_view rest = std::string_view(bytes).substr(at);
        const auto match =
            std::ranges::find_if(plain, [&](auto& each) { return rest.starts_with(each.first); });
        if (match != plain.end()) {
            end = at + match->first.size();
            text += match->second;
        } else if (rest.starts_with("\x1b[")) {  // A terminal's control sequence.
            end = std::min(bytes.find_first_not_of("0123456789;?", at + 2), bytes.size()) + 1;
        } else {
            end = bytes.find_first_of("\r\t\f\x1b\xc2\xe2\xef", at + 1);
            text.append(bytes, at, end - at);
        }
    }
    return text;
}

}  // namespace tandem::driver
