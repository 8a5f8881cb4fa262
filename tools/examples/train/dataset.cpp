#include "examples/train/dataset.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
#include <zlib.h>

namespace tandem::train {
namespace {

using Bytes = std::vector<std::uint8_t>;

void require(bool holds, const char* fault) {
    if (!holds) throw std::runtime_error(fault);
}

/** Removes a big-endian number from the front. */
std::uint32_t take_number(std::span<const std::uint8_t>& rest) {
    require(rest.size() >= sizeof(std::uint32_t), "it ends within its header");
    std::uint32_t number = 0;
    for (const std::uint8_t byte : rest.first(sizeof(number))) number = number << 8U | byte;
    rest = rest.subspan(sizeof(number));
    return number;
}

/** zlib passes a file that is not packed through as it is. */
Bytes unpack(const std::filesystem::path& path) {
    require(exists(path), "it is missing; install dataset-fashion-mnist, or give --data");
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    require(file != nullptr, "it cannot be opened");
    Bytes contents;
    Bytes chunk(std::size_t{1} << 20U);
    for (int count = 0; (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
        contents.insert(contents.end(), chunk.begin(), chunk.begin() + count);
        require(contents.size() <= file_limit, "it holds more than 256 MiB");
    }
    int status = Z_OK;
    gzerror(file.get(), &status);
    require(status == Z_OK, "it is damaged, or cannot be read");
    return contents;
}

Bytes read_items(std::filesystem::path path, std::span<const std::uint32_t> item_lengths) {
    if (!exists(path)) path += ".gz";
    try {
        const Bytes file = unpack(path);
        const std::span items = idx_items(file, item_lengths);
        return {items.begin(), items.end()};
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(fmt::format("cannot use {}: {}", path.string(), error.what()));
    }
}

constexpr std::array<std::uint32_t, 2> image_lengths{image_side, image_side};

}  // namespace

std::span<const std::uint8_t> idx_items(std::span<const std::uint8_t> file,
                                        std::span<const std::uint32_t> item_lengths) {
    constexpr std::uint32_t unsigned_bytes = 0x800;
    const std::size_t rank = 1 + item_lengths.size();
    require(take_number(file) == unsigned_bytes + rank, "it is not an IDX file of that kind");
    std::uint64_t size = take_number(file);
    require(size > 0, "it holds no item");
    for (const std::uint32_t length : item_lengths) {
        require(take_number(file) == length, "its images are not 28 by 28");
        size *= length;
    }
    require(file.size() == size, "its size is not the one that its header gives");
    return file;
}

Dataset::Dataset(const std::filesystem::path& folder, std::string_view part)
    : images_(read_items(folder / fmt::format("{}-images-idx3-ubyte", part), image_lengths)),
      labels_(read_items(folder / fmt::format("{}-labels-idx1-ubyte", part), {})) {
    if (images_.size() != labels_.size() * image_pixels) {
        throw std::runtime_error(fmt::format("{} has {} images but {} labels", part,
                                             images_.size() / image_pixels, labels_.size()));
    }
    if (const int largest = std::ranges::max(labels_); largest >= classes) {
        throw std::runtime_error(
            fmt::format("{}-labels-idx1-ubyte has the label {}, but there are {} classes", part,
                        largest, classes));
    }
}

void Dataset::append_image(int index, std::vector<float>& pixels) const {
    const std::span image =
        std::span(images_).subspan(std::size_t{image_pixels} * index, image_pixels);
    for (const std::uint8_t grey : image) pixels.push_back(static_cast<float>(grey) / 255);
}

}  // namespace tandem::train
