#include "core/solver/inspector.hpp"
#include <cmath>
#include <cstdlib>
#include "core/runtime/environment.hpp"
#include "core/runtime/log.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/inspect.h"
}  // namespace tandem::kernel

namespace tandem {

namespace {

namespace slot {
enum : Slot { data, other, summaries };
}

constexpr int64_t most_threads = 16384;

Grid grid_for(const DeviceFacts& device, int64_t count) {
    constexpr int64_t least_elements_a_thread = 64;
    const int64_t threads =
        std::min(divide_up(count, least_elements_a_thread),
                 device.is_gpu ? most_threads : int64_t{4} * device.compute_units);
    const int size = Inspector::group_size(device);
    return {size, {std::clamp<int64_t>(threads / size, 1, most_threads / size), 1, 1}};
}

/// All of a tensor's memory as one row. A type that kernels cannot read is taken as its bytes.
kernel::InspectedTensor as_row(const Tensor& tensor) {
    const bool is_readable = is_real(tensor.type) || tensor.type == miopenInt32;
    const int64_t count = is_readable ? tensor.element_space() : tensor.bytes();
    return {{count}, {1}, count, 1, is_readable ? tensor.type : miopenInt8};
}

kernel::InspectedTensor without_gaps(const Tensor& tensor) {
    if (tensor.is_packed() || tensor.vector_length > 1 || !is_real(tensor.type)) {
        return as_row(tensor);
    }
    kernel::InspectedTensor strided{
        .count = tensor.element_count(), .rank = tensor.rank(), .type = tensor.type};
    std::ranges::copy(tensor.lengths, strided.lengths);
    std::ranges::copy(tensor.strides, strided.strides);
    return strided;
}

Summary total_of(std::span<const kernel::PartialSummary> parts) {
    Summary total;
    for (const kernel::PartialSummary& part : parts) {
        total.lowest = std::min(total.lowest, part.lowest);
        total.highest = std::max(total.highest, part.highest);
        total.sum += part.sum;
        total.squares += part.squares;
        total.squared_error += part.squared_error;
        total.nans += part.nans;
        total.infinities += part.infinities;
    }
    return total;
}

enum Check : std::uint8_t { report_all = 1, warn = 2, fail_call = 4, abort = 8, statistics = 16 };

std::uint64_t checks() {
    static const auto mask = environment::integer("MIOPEN_CHECK_NUMERICS").value_or(0);
    return mask;
}

bool asks_for(Check check) {
    return (checks() & check) != 0;
}

std::string describe(const Operand& operand, Access access, const Summary& found) {
    std::string text =
        fmt::format("{} ({}) holds {} NaN and {} infinite values", operand.name,
                    access == Access::read ? "read" : "written", found.nans, found.infinities);
    const auto finite =
        static_cast<double>(operand.tensor.element_count() - found.nans - found.infinities);
    if (asks_for(statistics) && finite > 0) {
        text += fmt::format(
            "; the rest lie in [{}, {}], with mean {:.6g} and root mean square {:.6g}",
            found.lowest, found.highest, found.sum / finite, std::sqrt(found.squares / finite));
    }
    return text;
}

}  // namespace

int Inspector::group_size(const DeviceFacts& device) {
    return device.is_gpu ? std::min(64, device.max_group_size) : 1;
}

ProgramSpec Inspector::program(const DeviceFacts& device, DataType type) {
    return {"kernels_cl/portable/inspect.cl",
            {{"GROUP_SIZE", group_size(device)},
             {"COMPUTE_IN_DOUBLE", type == miopenDouble ? 1 : 0},
             {"WIDE_INDEX", 1}}};
}

void Inspector::fill(const Tensor& tensor, void* buffer, Range range, int seed) {
    const DeviceFacts& device = executor_.queue().device();
    const kernel::InspectedTensor row = as_row(tensor);
    launch({.program = program(device, tensor.type),
            .kernel = "fill",
            .grid = grid_for(device, row.count),
            .arguments = {BufferArgument{slot::data}, constant(row), constant(seed),
                          constant(range.lowest), constant(range.highest - range.lowest)}},
           {.buffers = {buffer}});
}

Summary Inspector::summarise(const Tensor& tensor, Buffer buffer, Buffer other) {
    const DeviceFacts& device = executor_.queue().device();
    const kernel::InspectedTensor elements = without_gaps(tensor);
    const Grid grid = grid_for(device, elements.count);
    if (!partial_summaries_) {
        partial_summaries_ = executor_.allocate(most_threads * sizeof(kernel::PartialSummary));
    }
    launch({.program = program(device, tensor.type),
            .kernel = "summarise",
            .grid = grid,
            .arguments = {BufferArgument{slot::data}, BufferArgument{slot::other},
                          constant(elements), BufferArgument{slot::summaries}}},
           {.buffers = {buffer, other, partial_summaries_.get()}});

    std::vector<kernel::PartialSummary> parts(grid.group_size * grid.groups[0]);
    executor_.queue().read(partial_summaries_.get(), 0, std::as_writable_bytes(std::span(parts)));
    return total_of(parts);
}

void Inspector::launch(Launch launch, const Call& call) {
    executor_.run_unprofiled(executor_.prepare({.launches = {std::move(launch)}}), call);
}

bool checks_numerics() {
    return checks() != 0;
}

void check_numerics(Executor& executor, const Problem& problem, const Call& call, Access access) {
    Inspector inspector(executor);
    for (const Operand& operand : problem.operands()) {
        const Buffer buffer = call.buffers[operand.slot];
        const bool is_used = operand.access == access || operand.access == Access::read_write;
        if (!is_used || buffer == nullptr || !is_real(operand.tensor.type) || operand.is_opaque)
            continue;

        const Summary found = inspector.summarise(operand.tensor, buffer, buffer);
        const std::string text = describe(operand, access, found);
        const bool is_abnormal = found.nans + found.infinities > 0;
        if (is_abnormal && asks_for(abort)) {
            write_log(LogLevel::error, text);
            std::abort();
        }
        if (is_abnormal && asks_for(fail_call)) fail(miopenStatusInternalError, "{}", text);
        if (is_abnormal && asks_for(warn)) {
            write_log(LogLevel::warning, text);
        } else if (asks_for(report_all)) {
            write_log(LogLevel::info, text);
        }
    }
}

}  // namespace tandem
