// Spells a problem as the command that makes `tandem`, or MIOpenDriver, run it again.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "core/tensor/tensor.hpp"

namespace tandem {

class DriverCommand {
public:
    /// The type becomes a suffix, as in "convfp16".
    DriverCommand(std::string_view operation, DataType type);

    DriverCommand& add(std::string_view flag, std::string_view value);
    DriverCommand& add(std::string_view flag, int64_t value);

    /// Takes the flags for depth, height and width. One value is a width beside a height of `unit`.
    DriverCommand& add_axes(const std::array<std::string_view, 3>& flags, const Extents& values,
                            int64_t unit = 1);

    /// Adds nothing for channels first, which is the driver's default.
    DriverCommand& add_layout(std::string_view flag, const Tensor& tensor);

    /// For a command that takes a list of lengths, and a layout only if there are 4 or 5.
    DriverCommand& add_layout_of_list(const Tensor& tensor);

    /// The nearest of the layouts that the driver knows; it has no way to spell gaps.
    static std::string_view layout_of(const Tensor& tensor);

    /// The lengths that follow N and C.
    static Extents spatial_lengths(const Tensor& tensor);

    [[nodiscard]] std::string text() const { return text_ + " -t 1"; }

private:
    std::string text_;
};

}  // namespace tandem
