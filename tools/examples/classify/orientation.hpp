/** @file
 * A camera stores its sensor's rows as they are, and notes in an Exif tag how it was held. stb does
 * not read that tag. */
#pragma once

#include <string_view>

namespace tandem::classify {

/** The orientation tag of a JPEG or PNG file. One that is absent or damaged is 1, for upright. */
int exif_orientation(std::string_view file);

}  // namespace tandem::classify
