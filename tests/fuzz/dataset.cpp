// Any IDX file is either refused, or gives whole images that end where the file does.
#include <array>
#include <cstdlib>
#include <stdexcept>

#include "examples/train/dataset.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace tandem::train;
    constexpr std::array<std::uint32_t, 2> image{image_side, image_side};
    std::span<const std::uint8_t> items;
    try {
        items = idx_items({data, size}, image);
    } catch (const std::runtime_error&) {
        return 0;
    }
    const bool is_whole = !items.empty() && items.size() % image_pixels == 0;
    if (!is_whole || items.data() + items.size() != data + size) std::abort();
    return 0;
}
