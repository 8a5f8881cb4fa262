#include "examples/classify/safetensors.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace tandem::classify {
namespace {

using reference::join;

/** The numbers in a field, or none unless it is a list of counts. */
std::optional<reference::Lengths> counts_in(const nlohmann::json& entry, const char* field) {
    const auto list = entry.find(field);
    if (list == entry.end() || !list->is_array()) return std::nullopt;
    reference::Lengths counts;
    for (const nlohmann::json& count : *list) {
        if (!count.is_number_unsigned() || !std::in_range<std::int64_t>(count.get<std::uint64_t>()))
            return std::nullopt;
        counts.push_back(count);
    }
    return counts;
}

}  // namespace

Safetensors::Safetensors(std::string contents, std::string name)
    : contents_(std::move(contents)), name_(std::move(name)) {
    read_header();
}

void Safetensors::read_header() {
    std::uint64_t header_size = 0;
    if (contents_.size() <= sizeof header_size || contents_[sizeof header_size] != '{') {
        refuse(contents_.starts_with("version https://git-lfs")
                   ? "it is a Git LFS pointer; `git lfs pull` fetches the weights"
                   : "it is not a safetensors file");
    }
    std::memcpy(&header_size, contents_.data(), sizeof header_size);
    if (header_size > header_limit)
        refuse(fmt::format("its header is larger than the limit of {} bytes", header_limit));
    const std::size_t data_start = sizeof header_size + header_size;
    if (data_start > contents_.size()) refuse("it is cut short inside its header");

    const auto header = nlohmann::json::parse(
        std::string_view(contents_).substr(sizeof header_size, header_size), nullptr, false);
    if (!header.is_object()) refuse("its header is not a JSON object");
    for (const auto& [key, entry] : header.items()) {
        if (key == "__metadata__") continue;
        const auto lengths = counts_in(entry, "shape");
        const auto range = counts_in(entry, "data_offsets").value_or(reference::Lengths());
        const auto type = entry.find("dtype");
        if (!lengths || range.size() != 2 || range[0] > range[1] || type == entry.end() ||
            !type->is_string()) {
            refuse(fmt::format("the entry for {:?} is damaged", key));
        }
        if (std::cmp_greater(range[1], contents_.size() - data_start)) {
            refuse(fmt::format("it is cut short before the end of {:?}", key));
        }
        entries_[key] = {*type, *lengths, data_start + range[0],
                         static_cast<std::size_t>(range[1] - range[0])};
    }
}

reference::HostTensor Safetensors::tensor(const std::string& key,
                                          const reference::Lengths& lengths) const {
    static const std::map<std::string, miopenDataType_t> types{
        {"F32", miopenFloat}, {"F16", miopenHalf}, {"BF16", miopenBFloat16}, {"F64", miopenDouble}};
    const auto found = entries_.find(key);
    if (found == entries_.end())
        refuse(fmt::format("it has no tensor {}, so it is not timm's ResNet-50", key));
    const Entry& entry = found->second;
    if (entry.lengths != lengths)
        refuse(fmt::format("{} is {}, not {}", key, join(entry.lengths), join(lengths)));
    if (!types.contains(entry.type))
        refuse(fmt::format("{} has the type {:?}, which is not a float", key, entry.type));

    const reference::Description description = reference::packed(types.at(entry.type), lengths);
    if (entry.size != description.byte_count()) {
        refuse(fmt::format("{} has {} bytes, not {}", key, entry.size, description.byte_count()));
    }
    reference::HostTensor result = from_bytes(
        description, std::as_bytes(std::span(contents_)).subspan(entry.offset, entry.size));
    if (!std::ranges::all_of(result.values, [](double value) { return std::isfinite(value); })) {
        refuse(fmt::format("{} holds a NaN or an infinity", key));
    }
    return result;
}

void Safetensors::refuse(std::string_view cause) const {
    throw std::runtime_error(fmt::format("cannot use {}: {}", name_, cause));
}

}  // namespace tandem::classify
