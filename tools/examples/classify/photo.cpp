#include "examples/classify/photo.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <stb_image.h>

#include "examples/classify/orientation.hpp"

namespace tandem::classify {
namespace {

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
    if (!contents.starts_with("\xff\xd8") && !contents.starts_with("\x89PNG"))
        throw refusal("it is neither a JPEG nor a PNG");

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
    return turned_upright(rgb.get(), width, height, exif_orientation(contents));
}

}  // namespace tandem::classify
