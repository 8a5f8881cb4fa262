/** @file
 * The `pool` commands. */
#include "reference/pooling.hpp"

#include <fmt/core.h>

#include "driver/families/families.hpp"
#include "driver/families/parts/plain.hpp"
#include "driver/layouts.hpp"

namespace tandem::driver {
namespace {

using reference::Description;
using reference::Lengths;
using reference::to_ints;

/** Reads lengths, which a comma and a layout or strides may follow. */
Description tensor_in(const Command& command, std::string_view flag) {
    const std::string& text = command.text(flag);
    const std::size_t comma = text.find(',');
    const Lengths lengths = numbers_in(text.substr(0, comma), flag);
    if (lengths.size() != 4 && lengths.size() != 5) {
        throw UsageError(fmt::format("--{} needs 4 or 5 lengths", flag));
    }
    const std::string order = comma == std::string::npos ? "" : text.substr(comma + 1);
    Description tensor = order.empty() || order[0] > '9'
                             ? laid_out(command.type(), lengths, order)
                             : strided(command.type(), lengths, numbers_in(order, flag));
    if (!command.is_default("batchsize")) tensor.lengths[0] = command.integer("batchsize");
    if (command.is_default("layout"))
        return tensor.layout ? resized(tensor, tensor.lengths) : tensor;
    return laid_out(command.type(), tensor.lengths,
                    layout_at_rank(command.text("layout"), lengths.size()));
}

struct Shape {
    explicit Shape(const Command& command) : x(tensor_in(command, "input")) {
        pooling.mode = static_cast<miopenPoolingMode_t>(position_of(command, "mode"));
        for (std::size_t axis = 2; axis < x.lengths.size(); ++axis) {
            const char letter = "dhw"[axis + 3 - x.lengths.size()];
            const auto along = [&](std::string_view flag) {
                return command.integer(fmt::format("{}_{}", flag, letter));
            };
            const std::int64_t reach = (x.lengths[axis] - 1) % along("pool_stride") + 1;
            const std::string& padding = command.text("pad_mode");
            pooling.window.push_back(along("win"));
            pooling.strides.push_back(along("pool_stride"));
            pooling.pads.push_back(padding == "same"
                                       ? std::max<std::int64_t>(along("win") - reach, 0) / 2
                                   : padding == "valid" ? 0
                                                        : along("pad"));
        }
        const auto like = [&](std::string_view flag, const Description& derived) {
            Description given = command.is_default(flag) ? derived : tensor_in(command, flag);
            if (given.lengths != derived.lengths) {
                throw UsageError(fmt::format("--{} must have the lengths {}", flag,
                                             reference::join(derived.lengths)));
            }
            return given;
        };
        y = command.is_default("output") ? resized(x, pooled_lengths(pooling, x.lengths))
                                         : tensor_in(command, "output");
        dx = like("dinput", x);
        dy = like("doutput", y);
    }

    reference::Pooling pooling;
    Description x;
    Description y;
    Description dx;
    Description dy;
};

/** A logged command names no type, and gets the narrowest that can count its positions. The largest
 * values of a type are the library's own. */
miopenIndexType_t index_type_of(const Command& pass, const Shape& shape) {
    if (!pass.is_default("index_type"))
        return static_cast<miopenIndexType_t>(position_of(pass, "index_type"));
    const Lengths image(shape.x.lengths.begin() + 2, shape.x.lengths.end());
    const std::int64_t positions =
        reference::product(pass.integer("index_position") == 0 ? shape.pooling.window : image);
    if (positions < UINT8_MAX) return miopenIndexUint8;
    if (positions < UINT16_MAX) return miopenIndexUint16;
    return positions < UINT32_MAX ? miopenIndexUint32 : miopenIndexUint64;
}

class PoolingOperation final : public PlainOperation {
public:
    PoolingOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Pooling"),
          shape_(pass),
          call_(shape_.pooling.mode, to_ints(shape_.pooling.window), to_ints(shape_.pooling.pads),
                to_ints(shape_.pooling.strides)),
          x_(input("x", shape_.x, {.file = pass.text("in_data")})),
          y_(output("y", shape_.y)) {
        client::check(miopenSetPoolingIndexType(call_, index_type_of(pass, shape_)));
        client::check(miopenSetPoolingWorkSpaceIndexMode(
            call_, static_cast<miopenPoolingWorkspaceIndexMode_t>(pass.integer("index_position"))));
        launch_ = [this, saved = does_backward(pass) ? &indices_ : nullptr] {
            call_.forward(x_, y_, saved);
        };
        verify_ = [this] {
            return std::vector{
                compared(y_, pool_forward(shape_.pooling, x_.initial(), shape_.y.lengths).y)};
        };
        if (is_backward(pass)) turn_backward();
    }

private:
    void turn_backward() {
        launch_();
        const Operand& dy = input("dy", shape_.dy, {.file = command().text("out_data")});
        const Operand& dx = output("dx", shape_.dx);
        launch_ = [&] { call_.backward(dy, y_, dx, indices_); };
        verify_ = [&] {
            return std::vector{
                compared(dx, pool_backward(shape_.pooling, x_.initial(), dy.initial()))};
        };
    }

    Shape shape_;
    client::Pooling call_;
    const Operand& x_;
    const Operand& y_;
    Buffer indices_;
};

/** As in MIOpenDriver, a forward pass alone keeps no indices, unless the flags ask for them. */
std::vector<Command> passes(Command command, const Choices& choices) {
    settle_depth(command, tensor_in(command, "input").lengths.size() == 5);
    const bool trains = command.integer("forw") != 1 || choices.direction == Direction::all;
    if (command.is_default("do_backward") && command.text("mode") == "max")
        command.set("do_backward", trains || !command.is_default("index_type") ? 1 : 0);
    std::vector<Command> commands = forward_and_backward(std::move(command), choices);
    for (Command& pass : commands) {
        if (is_backward(pass)) pass.reset("do_backward");
    }
    return commands;
}

Summary summarize(const Command& pass) {
    const Shape shape(pass);
    Summary summary =
        summary_of(pass, shape.x, 1,
                   fmt::format("{} {}/{}", pass.text("mode"), reference::join(shape.pooling.window),
                               reference::join(shape.pooling.strides)));
    const bool has_indices = shape.pooling.mode == miopenPoolingMax && does_backward(pass);
    const std::size_t index_bytes = has_indices ? 1U << index_type_of(pass, shape) : 0;
    summary.bytes +=
        static_cast<double>(shape.y.byte_count() + index_bytes * shape.y.element_count());
    return summary;
}

Flags own_flags() {
    // Both in the order of their enumerations.
    const Word modes{{"max", "avg", "avg_in"}};
    const Word index_types{
        {"miopenIndexUint8", "miopenIndexUint16", "miopenIndexUint32", "miopenIndexUint64"}};
    return {
        {"input", "W", "100x3x32x32,NCHW", Text{}, "lengths, then a comma and a layout or strides"},
        {"dinput", "D", "", Text{}, "the same of dx"},
        {"output", "O", "", Text{}, "the same of y"},
        {"doutput", "H", "", Text{}, "the same of dy"},
        direction_flag(),
        {"do_backward", "", "", boolean, "keep indices; by default, unless -F 1 comes without -I"},
        {"mode", "m", "max", modes, "what is taken"},
        {"win_d", "Z", "3", Integer{}, "the window's depth"},
        {"win_h", "y", "3", positive, "its height"},
        {"win_w", "x", "3", positive, "its width"},
        {"pool_stride_d", "s", "1", Integer{}, "the stride in depth"},
        {"pool_stride_h", "v", "1", positive, "in height"},
        {"pool_stride_w", "u", "1", positive, "in width"},
        {"pad_d", "o", "0", Integer{}, "the padding in depth"},
        {"pad_h", "p", "0", Integer{}, "in height"},
        {"pad_w", "q", "0", Integer{}, "in width"},
        {"pad_mode", "z", "default", Word{{"default", "same", "valid"}}, "how pads are chosen"},
        {"pad_val", "r", "0", Refused{"the API has no value for padding"}, ""},
        {"index_position", "M", "0", boolean, "indices count 0 the window, 1 the image"},
        {"index_type", "I", "", index_types, "their type, by default the narrowest that fits"},
        {"in_data", "j", "", Text{}, "a file that holds x", Role::method},
        {"out_data", "k", "", Text{}, "a file that holds dy", Role::method},
        {"dump_root", "l", "", Refused{"use --dump_output 1"}, "", Role::method},
        dump_flag(""),
        {"print", "P", "1", boolean, "has no effect", Role::method},
    };
}

}  // namespace

const Family& pooling_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("pool")},
        .help = "Pooling",
        .flags = own_flags() + overriding_flags() + common_flags("10"),
        .passes = passes,
        .summarize = summarize,
        .prepare = prepare<PoolingOperation>,
    };
    return family;
}

}  // namespace tandem::driver
