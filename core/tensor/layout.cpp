#include "core/tensor/layout.hpp"

#include <limits>
#include <utility>

namespace tandem {
namespace {

/// In order of preference.
constexpr std::array plain_layouts{miopenTensorNCHW, miopenTensorNHWC, miopenTensorCHWN,
                                   miopenTensorNCDHW, miopenTensorNDHWC};

std::string_view axis_letters(int rank) {
    return rank == 5 ? "NCDHW" : "NCHW";
}

}  // namespace

std::string_view letters_of(Layout layout) {
    switch (layout) {
        case miopenTensorNCHW: return "NCHW";
        case miopenTensorNHWC: return "NHWC";
        case miopenTensorCHWN: return "CHWN";
        case miopenTensorNCHWc4:
        case miopenTensorNCHWc8: return "NCHWc";
        case miopenTensorCHWNc4:
        case miopenTensorCHWNc8: return "CHWNc";
        case miopenTensorNCDHW: return "NCDHW";
        case miopenTensorNDHWC: return "NDHWC";
    }
    fail(miopenStatusBadParm, "{} is not a tensor layout", static_cast<int>(layout));
}

int rank_of(Layout layout) {
    return letters_of(layout).find('D') == std::string::npos ? 4 : 5;
}

int vector_length_of(Layout layout) {
    if (layout == miopenTensorNCHWc4 || layout == miopenTensorCHWNc4) return 4;
    if (layout == miopenTensorNCHWc8 || layout == miopenTensorCHWNc8) return 8;
    return 1;
}

int axis_of(char letter, int rank) {
    return static_cast<int>(axis_letters(rank).find(letter));
}

std::string own_letters(const TensorDescriptor& descriptor) {
    if (const auto label = descriptor.label()) return std::string(letters_of(*label));
    const int rank = descriptor.rank();
    if (rank != 4 && rank != 5) return "UNKNOWN";

    std::string letters(axis_letters(rank));
    std::ranges::stable_sort(letters, std::ranges::greater{}, [&](char letter) {
        const int axis = axis_of(letter, rank);
        return std::pair{descriptor.strides()[axis], descriptor.lengths()[axis]};
    });
    return letters;
}

std::optional<Layout> own_layout(const TensorDescriptor& descriptor) {
    if (descriptor.label()) return descriptor.label();
    const std::string letters = own_letters(descriptor);
    for (const Layout layout : plain_layouts) {
        if (letters_of(layout) == letters) return layout;
    }
    return std::nullopt;
}

bool fits(const TensorDescriptor& descriptor, std::string_view letters) {
    const bool vectorised = letters.ends_with('c');
    if (vectorised) letters.remove_suffix(1);
    if (vectorised != (descriptor.vector_length() > 1)) return false;
    if (std::ssize(letters) != descriptor.rank()) return false;

    int64_t outer_stride = std::numeric_limits<int64_t>::max();
    for (const char letter : letters) {
        const int axis = axis_of(letter, descriptor.rank());
        if (descriptor.lengths()[axis] == 1) continue;
        if (descriptor.strides()[axis] > outer_stride) return false;
        outer_stride = descriptor.strides()[axis];
    }
    return true;
}

std::optional<Layout> reported_layout(const TensorDescriptor& descriptor) {
    if (const auto layout = own_layout(descriptor)) return layout;
    for (const Layout layout : plain_layouts) {
        if (fits(descriptor, letters_of(layout))) return layout;
    }
    return std::nullopt;
}

}  // namespace tandem
