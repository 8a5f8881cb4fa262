#include "driver/families/parts/convolution_shape.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "driver/families/parts/flags.hpp"
#include "driver/layouts.hpp"
#include "reference/number_format.hpp"

namespace tandem::driver {
namespace {

using reference::join;
using reference::Lengths;
using reference::product;

/** The values of the flags `PREFIX_d`, `PREFIX_h` and `PREFIX_w`, for the axes that there are. */
Lengths spatial(const Command& command, const std::string& prefix) {
    Lengths values{command.integer(prefix + "_d"), command.integer(prefix + "_h"),
                   command.integer(prefix + "_w")};
    if (command.integer("spatial_dim") == 3) return values;
    return {values[1], values[2]};
}

Lengths with_channels(std::int64_t outer, std::int64_t channels, Lengths lengths) {
    lengths.insert(lengths.begin(), {outer, channels});
    return lengths;
}

bool all_are(const Lengths& values, std::int64_t value) {
    return std::ranges::all_of(values, [&](std::int64_t each) { return each == value; });
}

int vector_length(const Command& command) {
    if (!command.has("tensor_vect")) return 1;
    const auto length = static_cast<int>(command.integer("vector_length"));
    if ((command.integer("tensor_vect") != 0) != (length > 1)) {
        throw UsageError("--tensor_vect 1 and --vector_length 4 or 8 need each other");
    }
    return length;
}

Lengths pads_of(const Command& command, const reference::Convolution& geometry) {
    Lengths pads = spatial(command, "pad");
    const std::string& mode = command.text("pad_mode");
    if (mode != "same" && mode != "valid") return pads;
    const Lengths image = spatial(command, "in");
    const Lengths filter = spatial(command, "fil");
    if (geometry.transposed || !(all_are(geometry.dilations, 1) || all_are(filter, 1))) {
        throw UsageError(
            fmt::format("--pad_mode {} suits neither transposed nor dilated filters", mode));
    }
    for (std::size_t axis = 0; axis < pads.size(); ++axis) {
        const std::int64_t last_step = (image[axis] - 1) % geometry.strides[axis] + 1;
        pads[axis] = mode == "same" ? std::max<std::int64_t>(filter[axis] - last_step, 0) / 2 : 0;
    }
    return pads;
}

reference::Convolution geometry_of(const Command& command) {
    reference::Convolution geometry{.strides = spatial(command, "conv_stride"),
                                    .dilations = spatial(command, "dilation"),
                                    .groups = command.integer("group_count"),
                                    .transposed = command.text("mode") == "trans",
                                    .output_pads = spatial(command, "trans_output_pad")};
    geometry.pads = pads_of(command, geometry);
    if (!geometry.transposed && !all_are(geometry.output_pads, 0))
        throw UsageError("output padding needs --mode trans");
    if (!std::ranges::equal(geometry.output_pads, geometry.strides, std::less())) {
        throw UsageError("the output padding must be less than the stride");
    }
    return geometry;
}

reference::Description weights_of(const Command& command, const reference::Convolution& geometry) {
    const std::int64_t in = command.integer("in_channels");
    const std::int64_t out = command.integer("out_channels");
    if (in % geometry.groups != 0 || out % geometry.groups != 0) {
        throw UsageError(fmt::format("{} groups do not divide {} input and {} output channels",
                                     geometry.groups, in, out));
    }
    const Lengths filter = spatial(command, "fil");
    const Lengths lengths = geometry.transposed ? with_channels(in, out / geometry.groups, filter)
                                                : with_channels(out, in / geometry.groups, filter);
    return laid_out(command.type(), lengths, command.text("fil_layout"), vector_length(command));
}

/** Such as "64x3x224x224 k64 7x7/2". */
std::string shape_text(const ConvolutionShape& shape) {
    const auto& geometry = shape.geometry;
    const auto brief = [](const Lengths& values) {
        return all_are(values, values[0]) ? std::to_string(values[0]) : join(values);
    };
    const Lengths filter(shape.w.lengths.begin() + 2, shape.w.lengths.end());
    std::string text =
        fmt::format("{} k{} {}", join(shape.x.lengths), shape.y.lengths[1], join(filter));
    if (!all_are(geometry.strides, 1)) text += "/" + brief(geometry.strides);
    if (!all_are(geometry.dilations, 1)) text += " d" + brief(geometry.dilations);
    if (geometry.groups > 1) text += fmt::format(" g{}", geometry.groups);
    return geometry.transposed ? text + " T" : text;
}

}  // namespace

Flags convolution_flags(bool fused) {
    const auto unless_fused = [&](std::string_view letter) { return fused ? "" : letter; };
    Flag pad_mode{"pad_mode", "z", "default", Word{{"default", "same", "valid"}},
                  "where pads come from"};
    if (fused) pad_mode = {"pad_mode", "z", "conv", Text{}, "same or valid derives the pads"};
    return {
        {"batchsize", "n", fused ? "32" : "100", positive, "images"},
        {"in_channels", "c", "3", positive, "input channels"},
        {"in_d", "!", fused ? "1" : "32", Integer{}, "input depth"},
        {"in_h", "H", "32", positive, "input height"},
        {"in_w", "W", "32", positive, "input width"},
        {"out_channels", "k", "32", positive, "output channels"},
        {"fil_d", "@", "3", Integer{}, "filter depth"},
        {"fil_h", "y", "3", positive, "filter height"},
        {"fil_w", "x", "3", positive, "filter width"},
        {"pad_d", "$", "0", Integer{}, "padding in depth"},
        {"pad_h", "p", "0", Integer{}, "padding in height"},
        {"pad_w", "q", "0", Integer{}, "padding in width"},
        {"conv_stride_d", "#", "1", Integer{}, "stride in depth"},
        {"conv_stride_h", "u", "1", positive, "stride in height"},
        {"conv_stride_w", "v", "1", positive, "stride in width"},
        {"dilation_d", "^", "1", Integer{}, "dilation in depth"},
        {"dilation_h", "l", "1", positive, "dilation in height"},
        {"dilation_w", "j", "1", positive, "dilation in width"},
        {"spatial_dim", "_", "2", Integer{2, 3}, "spatial axes"},
        {"group_count", "g", "1", positive, "groups"},
        {"mode", unless_fused("m"), "conv", Word{{"conv", "trans"}}, "plain or transposed"},
        {"trans_output_pad_d", unless_fused("%"), "0", Integer{}, "extra depth when transposed"},
        {"trans_output_pad_h", unless_fused("Y"), "0", Integer{}, "extra height when transposed"},
        {"trans_output_pad_w", unless_fused("X"), "0", Integer{}, "extra width when transposed"},
        pad_mode,
        {"pad_val", "r", "0", Refused{"the API pads with zeros"}},
        {"in_layout", "I", "", layout_words(), "layout of x"},
        {"fil_layout", "f", "", layout_words(), "layout of w"},
        {"out_layout", "O", "", layout_words(), "layout of y"},
        {"math_type", unless_fused("M"), "-1", Integer{-1, 1}, "0 permits TF32, 1 forbids it"},
        pack_flag(),
    };
}

void apply_choices(Command& command, const Choices& choices) {
    const bool has_depth = command.integer("spatial_dim") == 3;
    for (const Flag& flag : command.family().flags) {
        if (!has_depth && flag.name.ends_with("_d") && command.integer(flag.name) > 1 &&
            !command.is_default(flag.name))
            throw UsageError(fmt::format("--{} needs --spatial_dim 3", flag.name));
    }
    settle_depth(command, has_depth);
    if (choices.tf32) command.set("math_type", miopenMathDefault);
    if (choices.layout.empty()) return;
    const std::string layout = layout_at_rank(choices.layout, command.integer("spatial_dim") + 2);
    for (const auto* flag : {"in_layout", "fil_layout", "out_layout"}) command.set(flag, layout);
}

reference::Description input_of(const Command& command) {
    const Lengths lengths = with_channels(command.integer("batchsize"),
                                          command.integer("in_channels"), spatial(command, "in"));
    return laid_out(command.type(), lengths, command.text("in_layout"), vector_length(command));
}

ConvolutionShape::ConvolutionShape(const Command& command)
    : geometry(geometry_of(command)),
      x(input_of(command)),
      w(weights_of(command, geometry)),
      y(laid_out(x.type == miopenInt8 ? miopenInt32 : x.type,
                 output_lengths(geometry, x.lengths, w.lengths), command.text("out_layout"),
                 x.vector_length)),
      math_type(static_cast<int>(command.integer("math_type"))) {}

Summary ConvolutionShape::summary(std::string_view direction) const {
    // Every weight is used once at each position of the side that the stride shrinks.
    const reference::Description& strided = geometry.transposed ? x : y;
    const std::int64_t positions = product(strided.lengths) / strided.lengths[1];
    Summary summary{
        .direction = direction,
        .layout = layout_name(x),
        .shape = shape_text(*this),
        .flops = 2 * static_cast<double>(positions) * static_cast<double>(w.element_count()),
        .tf32 = x.type == miopenFloat && math_type == miopenMathDefault};
    for (const auto* tensor : {&x, &w, &y})
        summary.bytes += static_cast<double>(tensor->byte_count());
    if (w.layout != x.layout || y.layout != x.layout) {
        summary.layout += fmt::format(",{},{}", layout_name(w), layout_name(y));
    }
    return summary;
}

client::Convolution ConvolutionShape::descriptor() const {
    using reference::to_ints;
    client::Convolution convolution(
        {to_ints(geometry.pads), to_ints(geometry.strides), to_ints(geometry.dilations),
         static_cast<int>(geometry.groups), geometry.transposed,
         geometry.transposed ? to_ints(geometry.output_pads) : client::Lengths()});
    if (math_type >= 0) {
        client::check(miopenSetConvolutionAttribute(
            convolution, MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE, math_type));
    }
    return convolution;
}

reference::Description ConvolutionShape::bias() const {
    return reference::packed(y.type,
                             with_channels(1, y.lengths[1], Lengths(y.lengths.size() - 2, 1)));
}

Fill ConvolutionShape::weight_fill() const {
    const std::int64_t terms = product(w.lengths) / y.lengths[1];
    const double reach = std::sqrt(3 / static_cast<double>(terms));
    return {-reach, reach};
}

reference::Convolution ConvolutionShape::as_computed_by(std::uint64_t solver) const {
    // The descriptor is asked, because the environment can change its default.
    int math = miopenMathPedantic;
    client::check(
        miopenGetConvolutionAttribute(descriptor(), MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE, &math));
    reference::Convolution computed = geometry;
    if (x.type == miopenFloat && math == miopenMathDefault) {
        computed.operand_roundoff = reference::tf32_roundoff;
    } else if (solver_name(solver).find("Winograd") != std::string::npos) {
        computed.operand_roundoff = reference::unit_roundoff(x.type);
    }
    return computed;
}

}  // namespace tandem::driver
