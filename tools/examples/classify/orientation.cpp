#include "examples/classify/orientation.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <sstream>
#include <string>

#include <stb_image.h>

namespace tandem::classify {
namespace {

using namespace std::string_view_literals;

constexpr int upright = 1;
constexpr std::string_view signature = "Exif\0\0"sv;

/** An unsigned number of `size` bytes, or 0 past the end. */
std::size_t number_at(std::string_view bytes, std::size_t offset, std::size_t size,
                      bool big_endian = true) {
    std::size_t value = 0;
    for (std::size_t byte = 0; byte < size && offset + size <= bytes.size(); ++byte)
        value = value << 8 |
                static_cast<std::uint8_t>(bytes[offset + (big_endian ? byte : size - 1 - byte)]);
    return value;
}

/** The segments are walked, since a colour profile may come first and a thumbnail has its own. */
std::string exif_of_jpeg(std::string_view jpeg) {
    constexpr std::size_t fill = 0xff;
    constexpr std::size_t app1 = 0xe1;
    constexpr std::size_t start_of_scan = 0xda;
    for (std::size_t at = jpeg.find('\xff', 2); at < jpeg.size() && at + 4 <= jpeg.size();) {
        const std::size_t marker = number_at(jpeg, at + 1, 1);
        if (marker == start_of_scan) break;
        const std::size_t size = number_at(jpeg, at + 2, 2);
        const std::string_view data = jpeg.substr(at + 4, size - 2);
        if (marker == app1 && data.starts_with(signature)) return std::string(data);
        at = jpeg.find('\xff', marker == fill ? at + 1 : at + 2 + size);
    }
    return {};
}

/** Before PNG had a chunk for Exif, ImageMagick and Exiv2 wrote it as text: a name, a length, and
 * lines of hexadecimal digits. */
std::string exif_of_profile(std::string_view profile, bool is_packed) {
    std::string text(profile);
    if (is_packed) {
        constexpr int limit = 1 << 20;  // Exif has 64 KiB at most.
        text.resize(limit);
        const int size = stbi_zlib_decode_buffer(text.data(), limit, profile.data(),
                                                 static_cast<int>(profile.size()));
        text.resize(std::max(size, 0));
    }
    std::istringstream lines(text);
    std::string line;
    lines >> line >> line;
    std::string exif;
    while (lines >> line) {
        for (const char* digits = line.data(); digits + 2 <= line.data() + line.size();
             digits += 2) {
            std::uint8_t byte = 0;
            std::from_chars(digits, digits + 2, byte, 16);
            exif += static_cast<char>(byte);
        }
    }
    return exif;
}

/** A chunk is its data's length, its type, the data and a checksum. Exif may follow the pixels. */
std::string exif_of_png(std::string_view png) {
    constexpr std::string_view keyword = "Raw profile type exif\0"sv;
    std::string_view profile;
    bool is_packed = false;
    for (std::size_t at = 8; at + 12 <= png.size(); at += 12 + number_at(png, at, 4)) {
        const std::string_view type = png.substr(at + 4, 4);
        const std::string_view data = png.substr(at + 8, number_at(png, at, 4));
        if (type == "eXIf") return std::string(data);
        if ((type == "tEXt" || type == "zTXt") && data.starts_with(keyword) && data != keyword) {
            is_packed = type == "zTXt";  // Then a byte for the method comes first.
            profile = data.substr(keyword.size() + (is_packed ? 1 : 0));
        }
    }
    return exif_of_profile(profile, is_packed);
}

}  // namespace

int exif_orientation(std::string_view file) {
    constexpr std::size_t orientation_tag = 0x112;
    constexpr std::size_t entry_size = 12;
    constexpr std::size_t long_type = 4;
    std::string tiff = file.starts_with("\x89PNG") ? exif_of_png(file) : exif_of_jpeg(file);
    if (tiff.starts_with(signature)) tiff.erase(0, signature.size());

    const auto number = [&](std::size_t offset, std::size_t size) {
        return number_at(tiff, offset, size, tiff.starts_with("MM"));
    };
    const std::size_t directory = number(4, 4);
    for (std::size_t index = 0; index < number(directory, 2); ++index) {
        const std::size_t entry = directory + 2 + index * entry_size;
        if (number(entry, 2) == orientation_tag)
            return static_cast<int>(number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2));
    }
    return upright;
}

}  // namespace tandem::classify
