#include "core/solver/driver_command.hpp"

namespace tandem {
namespace {

std::string_view suffix_of(DataType type) {
    if (type == miopenFloat) return "";
    return type == miopenBFloat16 ? "bfp16" : name_of(type);
}

}  // namespace

DriverCommand::DriverCommand(std::string_view operation, DataType type)
    : text_(fmt::format("{}{}", operation, suffix_of(type))) {}

DriverCommand& DriverCommand::add(std::string_view flag, std::string_view value) {
    text_ += fmt::format(" {} {}", flag, value);
    return *this;
}

DriverCommand& DriverCommand::add(std::string_view flag, int64_t value) {
    return add(flag, std::to_string(value));
}

DriverCommand& DriverCommand::add_axes(const std::array<std::string_view, 3>& flags,
                                       const Extents& values, int64_t unit) {
    const int rank = values.size();
    if (rank >= 3) add(flags[0], values[rank - 3]);
    add(flags[1], rank >= 2 ? values[rank - 2] : unit);
    return add(flags[2], rank >= 1 ? values[rank - 1] : unit);
}

DriverCommand& DriverCommand::add_layout(std::string_view flag, const Tensor& tensor) {
    const std::string_view layout = layout_of(tensor);
    return layout.starts_with("NC") ? *this : add(flag, layout);
}

DriverCommand& DriverCommand::add_layout_of_list(const Tensor& tensor) {
    return tensor.rank() == 4 || tensor.rank() == 5 ? add_layout("--layout", tensor) : *this;
}

std::string_view DriverCommand::layout_of(const Tensor& tensor) {
    const bool has_depth = tensor.rank() == 5;
    const auto is_innermost = [&](int axis) {
        return tensor.strides[axis] == 1 && !tensor.is_packed_channels_first();
    };
    if (is_innermost(1)) {
        return has_depth ? "NDHWC" : "NHWC";
    }
    if (has_depth) return "NCDHW";
    return is_innermost(0) ? "CHWN" : "NCHW";
}

Extents DriverCommand::spatial_lengths(const Tensor& tensor) {
    return Extents::copy_of(tensor.lengths.begin() + 2, tensor.rank() - 2);
}

}  // namespace tandem
