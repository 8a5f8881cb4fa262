/** @file
 * Labelled grey images, in the files of MNIST and Fashion-MNIST. */
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

namespace tandem::train {

inline constexpr int image_side = 28;
inline constexpr int image_pixels = image_side * image_side;
inline constexpr int classes = 10;

/** Over five times the largest file of Fashion-MNIST, once unpacked. */
inline constexpr std::size_t file_limit = std::size_t{256} << 20U;

/** The items of an IDX file of bytes, each of which must have these lengths. */
std::span<const std::uint8_t> idx_items(std::span<const std::uint8_t> file,
                                        std::span<const std::uint32_t> item_lengths);

class Dataset {
public:
    /** `part` is "train" or "t10k". The files may be packed with gzip or not. */
    Dataset(const std::filesystem::path& folder, std::string_view part);

    int size() const { return static_cast<int>(labels_.size()); }
    int label(int index) const { return labels_[index]; }

    /** Appends an image's pixels, scaled to between 0 and 1. */
    void append_image(int index, std::vector<float>& pixels) const;

private:
    std::vector<std::uint8_t> images_;
    std::vector<std::uint8_t> labels_;
};

}  // namespace tandem::train
