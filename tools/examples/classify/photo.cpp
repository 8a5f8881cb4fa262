#include "examples/classify/photo.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <stb_image.h>

namespace tandem::classify {
namespace {

constexpr int upright = 1;

/** A camera stores its sensor's rows as they are, and notes in an Exif tag how it was held. stb
 * does not read that tag. A damaged one counts as upright. */
int exif_orientation(std::string_view jpeg) {
    constexpr std::string_view signature("Exif\0\0", 6);
    constexpr std::size_t orientation_tag = 0x112;
    constexpr std::size_t entry_size = 12;
    const std::size_t start = jpeg.substr(0, 1 << 16).find(signature);
    if (start == std::string_view::npos) return upright;

    const std::string_view tiff = jpeg.substr(start + signature.size());
    const auto number = [&](std::size_t offset, std::size_t size) {
        std::size_t value = 0;
        for (std::size_t byte = 0; byte < size && offset + size <= tiff.size(); ++byte) {
            value = value << 8 | static_cast<std::uint8_t>(
                                     tiff[offset + (tiff[0] == 'M' ? byte : size - 1 - byte)]);
        }
        return value;
    };
    const std::size_t directory = number(4, 4);
    for (std::size_t index = 0; index < number(directory, 2); ++index) {
        const std::size_t entry = directory + 2 + index * entry_size;
        if (number(entry, 2) == orientation_tag) return static_cast<int>(number(entry + 8, 2));
    }
    return upright;
}

/** Orientations 2 to 8 are the mirrors and turns of a rectangle, and from 5 on exchange its axes.
 */
Photo turned_upright(const std::uint8_t* rgb, int width, int height, int orientation) {
    const bool exchanged = orientation >= 5 && orientation <= 8;
    const bool from_right =
        orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
    const bool from_bottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    Photo photo{exchanged ? height : width, exchanged ? width : height};
    photo.rgb.resize(std::size_t{3} * width * height);
    for (int row = 0; row < height; ++row) {
        for (int column = 0; column < width; ++column, rgb += 3) {
            const std::size_t x = from_right ? width - 1 - column : column;
            const std::size_t y = from_bottom ? height - 1 - row : row;
            std::copy_n(rgb, 3, &photo.rgb[3 * (exchanged ? x * height + y : y * width + x)]);
        }
    }
    return photo;
}

}  // namespace

Photo decode_photo(std::string_view contents, const std::string& name) {
    const auto refusal = [&](std::string_view cause) {
        return std::runtime_error(fmt::format("cannot use {}: {}", name, cause));
    };
    const bool jpeg = contents.starts_with("\xff\xd8");
    if (!jpeg && !contents.starts_with("\x89PNG")) throw refusal("it is neither a JPEG nor a PNG");

    const auto* bytes = reinterpret_cast<const stbi_uc*>(contents.data());
    const int size = static_cast<int>(contents.size());
    int width = 0;
    int height = 0;
    int channels = 0;
    stbi_info_from_memory(bytes, size, &width, &height, &channels);
    if (std::int64_t{width} * height > photo_pixel_limit) {
        throw refusal(
            fmt::format("{}x{} is over the limit of {} pixels", width, height, photo_pixel_limit));
    }
    const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> rgb(
        stbi_load_from_memory(bytes, size, &width, &height, &channels, 3), stbi_image_free);
    if (!rgb) throw refusal(fmt::format("it is damaged or cut short ({})", stbi_failure_reason()));
    return turned_upright(rgb.get(), width, height, jpeg ? exif_orientation(contents) : upright);
}

}  // namespace tandem::classify
