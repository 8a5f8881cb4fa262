#include "driver/layouts.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace tandem::driver {
namespace {

struct NamedLayout {
    std::string_view name;
    miopenTensorLayout_t layout;
};

constexpr std::array<NamedLayout, 9> layouts{{
    {"NCHW", miopenTensorNCHW},
    {"NHWC", miopenTensorNHWC},
    {"CHWN", miopenTensorCHWN},
    {"NCDHW", miopenTensorNCDHW},
    {"NDHWC", miopenTensorNDHWC},
    {"NCHWc4", miopenTensorNCHWc4},
    {"NCHWc8", miopenTensorNCHWc8},
    {"CHWNc4", miopenTensorCHWNc4},
    {"CHWNc8", miopenTensorCHWNc8},
}};

}  // namespace

Word layout_words() {
    return {{"NCHW", "NHWC", "CHWN", "NCDHW", "NDHWC"}};
}

std::string layout_at_rank(std::string_view name, std::size_t rank) {
    if (name.empty() || name.starts_with("NC")) return rank == 5 ? "NCDHW" : "NCHW";
    if (name.ends_with('C')) return rank == 5 ? "NDHWC" : "NHWC";
    return std::string(name);
}

reference::Description laid_out(miopenDataType_t type, const reference::Lengths& lengths,
                                std::string_view name, int vector_length) {
    std::string full = name.empty() ? layout_at_rank(name, lengths.size()) : std::string(name);
    if (full.size() != lengths.size()) {
        throw UsageError(
            fmt::format("the layout {} does not suit {} spatial axes", full, lengths.size() - 2));
    }
    if (vector_length > 1) full += fmt::format("c{}", vector_length);
    const auto* found = std::ranges::find(layouts, full, &NamedLayout::name);
    if (found == layouts.end()) throw UsageError(fmt::format("there is no layout {}", full));
    return reference::packed(type, lengths, found->layout);
}

reference::Description strided(miopenDataType_t type, const reference::Lengths& lengths,
                               const reference::Lengths& strides) {
    if (strides.size() != lengths.size())
        throw UsageError(
            fmt::format("{} needs a stride for each length", reference::join(lengths)));
    for (const std::string_view name : {"NCHW", "NHWC"}) {
        reference::Description packed =
            laid_out(type, lengths, layout_at_rank(name, lengths.size()));
        if (packed.strides == strides) return packed;
    }
    return {.type = type, .lengths = lengths, .strides = strides};
}

std::string layout_name(const reference::Description& description) {
    const auto* found = std::ranges::find(layouts, description.layout, &NamedLayout::layout);
    return found == layouts.end() ? "strided" : std::string(found->name);
}

}  // namespace tandem::driver
