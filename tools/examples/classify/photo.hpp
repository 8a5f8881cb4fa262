/** @file
 * Decodes a JPEG or PNG file. */
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tandem::classify {

constexpr std::size_t photo_file_limit = std::size_t{256} << 20;
constexpr std::int64_t photo_pixel_limit = 250'000'000;

struct Photo {
    int width = 0;
    int height = 0;
    std::vector<std::uint8_t> rgb; /**< Row by row from the top, three bytes a pixel. */
};

/** Gives the photo upright, as a viewer shows it.
 * @param name what errors call the file. */
Photo decode_photo(std::string_view contents, const std::string& name);

}  // namespace tandem::classify
