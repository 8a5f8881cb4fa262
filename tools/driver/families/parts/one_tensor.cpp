#include "driver/families/parts/one_tensor.hpp"

#include <fmt/core.h>

#include "driver/layouts.hpp"

namespace tandem::driver {
namespace {

reference::Lengths lengths_of(const Command& command) {
    reference::Lengths lengths;
    for (const std::string_view flag : {"batchsize", "in_channels", "in_d", "in_h", "in_w"}) {
        if (command.integer(flag) > 0) lengths.push_back(command.integer(flag));
    }
    return lengths;
}

}  // namespace

Flags tensor_flags(std::string_view default_batch) {
    return {
        {"batchsize", "n", default_batch, positive, "images"},
        {"in_channels", "c", "3", positive, "channels"},
        {"in_d", "D", "0", Integer{}, "depth; 0 means that there is no such axis"},
        {"in_h", "H", "32", positive, "height"},
        {"in_w", "W", "32", positive, "width"},
        {"layout", "L", "", layout_words(), "of the data"},
    };
}

reference::Description tensor_of(const Command& command, std::string_view layout_flag) {
    return laid_out(command.type(), lengths_of(command), command.text(layout_flag));
}

void apply_layout(Command& command, const Choices& choices) {
    if (choices.layout.empty()) return;
    command.set("layout", layout_at_rank(choices.layout, lengths_of(command).size()));
}

Summary summarize_tensor(const Command& pass, std::string_view direction, double tensors) {
    const reference::Description data = tensor_of(pass);
    return {.direction = direction,
            .layout = layout_name(data),
            .shape = reference::join(data.lengths),
            .bytes = tensors * static_cast<double>(data.byte_count())};
}

void print_least_and_average(const Command& command, const Times& times, std::string_view in_least,
                             std::string_view in_average) {
    if (command.integer("wall") != 0) {
        fmt::print("Wall-clock Time {} Elapsed: {:f} ms, for {} iterations.\n", in_average,
                   times.wall_average, times.iterations);
    }
    fmt::print("GPU Kernel Min Time {} Elapsed: {:f} ms\n", in_least, times.kernel_least);
    if (command.integer("iter") > 1) {
        fmt::print("GPU Kernel Avg Time {} Elapsed: {:f} ms, for {} iterations.\n", in_average,
                   times.kernel_average, times.iterations);
    }
}

void print_traffic(const Command& pass, const Times& times, std::string_view name) {
    const double bytes = pass.family().summarize(pass).bytes;
    const auto written = static_cast<double>(tensor_of(pass).byte_count());
    fmt::print("stats: name, bytesRead, bytesWritten, GB/s, timeMs\n");
    fmt::print("stats: {}, {:.0f}, {:.0f}, {:f}, {:f}\n", name, bytes - written, written,
               bytes / times.kernel_average / 1e6, times.kernel_average);
}

}  // namespace tandem::driver
