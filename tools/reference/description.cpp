#include "reference/description.hpp"

#include <numeric>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "reference/number_format.hpp"

namespace tandem::reference {
namespace {

struct Arrangement {
    std::vector<std::size_t> axes; /**< Outermost first. */
    int vector_length = 1;
};

Arrangement arrangement_of(miopenTensorLayout_t layout) {
    switch (layout) {
        case miopenTensorNCHW: return {{0, 1, 2, 3}};
        case miopenTensorNHWC: return {{0, 2, 3, 1}};
        case miopenTensorCHWN: return {{1, 2, 3, 0}};
        case miopenTensorNCHWc4: return {{0, 1, 2, 3}, 4};
        case miopenTensorNCHWc8: return {{0, 1, 2, 3}, 8};
        case miopenTensorCHWNc4: return {{1, 2, 3, 0}, 4};
        case miopenTensorCHWNc8: return {{1, 2, 3, 0}, 8};
        case miopenTensorNCDHW: return {{0, 1, 2, 3, 4}};
        case miopenTensorNDHWC: return {{0, 2, 3, 4, 1}};
    }
    throw std::invalid_argument("unknown layout");
}

/** The number of strides that an axis takes. */
std::int64_t steps_along(const Description& description, std::size_t axis) {
    return description.lengths[axis] / (axis == 1 ? description.vector_length : 1);
}

Description arrange(miopenDataType_t type, const Lengths& lengths, const Arrangement& arrangement) {
    if (lengths.size() != arrangement.axes.size()) {
        throw std::invalid_argument("the layout does not have the rank of " + join(lengths));
    }
    if (arrangement.vector_length > 1 && lengths[1] % arrangement.vector_length != 0) {
        throw std::invalid_argument("the vector length does not divide the channels of " +
                                    join(lengths));
    }
    Description description{type, lengths, Lengths(lengths.size()), arrangement.vector_length};
    std::int64_t stride = arrangement.vector_length;
    for (const auto axis : std::views::reverse(arrangement.axes)) {
        description.strides[axis] = stride;
        stride = product({stride, steps_along(description, axis)});
    }
    return description;
}

}  // namespace

std::size_t Description::element_count() const {
    return product(lengths);
}

std::size_t Description::byte_count() const {
    std::int64_t space = vector_length;
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
        space += (steps_along(*this, axis) - 1) * strides[axis];
    }
    return product({space, static_cast<std::int64_t>(size_of(type))});
}

Description packed(miopenDataType_t type, const Lengths& lengths) {
    Arrangement row_major{std::vector<std::size_t>(lengths.size())};
    std::iota(row_major.axes.begin(), row_major.axes.end(), 0);
    return arrange(type, lengths, row_major);
}

Description packed(miopenDataType_t type, const Lengths& lengths, miopenTensorLayout_t layout) {
    Description description = arrange(type, lengths, arrangement_of(layout));
    description.layout = layout;
    return description;
}

std::int64_t product(const Lengths& lengths) {
    std::int64_t result = 1;
    for (const std::int64_t length : lengths) {
        if (__builtin_mul_overflow(result, length, &result)) {
            throw std::overflow_error("a tensor's size overflows 64 bits");
        }
    }
    return result;
}

std::vector<int> to_ints(const Lengths& lengths) {
    std::vector<int> ints;
    for (const std::int64_t length : lengths) {
        if (!std::in_range<int>(length)) {
            throw std::out_of_range(std::to_string(length) + " is beyond the API's 32-bit range");
        }
        ints.push_back(static_cast<int>(length));
    }
    return ints;
}

std::string join(const Lengths& lengths, const char* separator) {
    std::string text;
    for (const std::int64_t length : lengths) {
        if (!text.empty()) text += separator;
        text += std::to_string(length);
    }
    return text;
}

}  // namespace tandem::reference
