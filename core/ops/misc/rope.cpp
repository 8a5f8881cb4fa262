// Rotary position embedding (kernels_cl/portable/misc/rope.cl).
#include "core/ops/misc/problems.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/rope.h"
}  // namespace tandem::kernel

namespace tandem::misc {
namespace {

/// The axes of two tensors in row-major order. Tensor 0 of the walk only gives that order.
class RowMajorAxes {
public:
    RowMajorAxes(const Tensor& first, const Tensor& second)
        : axes_(elementwise::merged_axes(
              std::array{Tensor::packed(first.type, first.lengths), first, second})) {}

    [[nodiscard]] int widest_vector(int most) const {
        for (const int tensor : {1, 2}) {
            const bool is_contiguous = axes_.front().strides[tensor] == 1;
            most = is_contiguous ? elementwise::widest_vector(axes_, tensor, most) : 1;
        }
        return most;
    }

    [[nodiscard]] kernel::TensorPair lowered() const {
        kernel::TensorPair pair{.count = elementwise::count_of(axes_)};
        for (const elementwise::Axis& axis : axes_) {
            pair.lengths[pair.rank] = axis.length;
            pair.strides[0][pair.rank] = axis.strides[1];
            pair.strides[1][pair.rank++] = axis.strides[2];
        }
        return pair;
    }

private:
    elementwise::Axes axes_;
};

}  // namespace

Rope::Rope(const Tensor& input, const Tensor& cos, const Tensor& sin, const Tensor& output,
           bool is_backward)
    : Problem(KernelFile::rope), is_backward_(is_backward) {
    add(input_slot, is_backward ? "dy" : "x", input, Access::read);
    add(output_slot, is_backward ? "dx" : "y", output, Access::write);
    add(cos_slot, "cos", cos, Access::read);
    add(sin_slot, "sin", sin, Access::read);
    require_same_lengths(output_slot, input_slot);
    require_same_lengths(sin_slot, cos_slot);
    for (const Slot slot : {cos_slot, sin_slot}) require_same_type(slot, input_slot);
    for (const Slot slot : {input_slot, output_slot}) require_real(slot);
    require(cos.element_count() % 2 == 0 && input.element_count() % cos.element_count() == 0,
            "cos has {} elements, which must be even and divide the data's {}", cos.element_count(),
            input.element_count());
}

void Rope::describe(Key& key) const {
    describe_operands(key, is_backward_ ? "rope backward" : "rope");
}

std::string Rope::driver_command() const {
    return command_for("rope", "-X", input_slot)
        .add("--table", to_string(at(cos_slot).lengths))
        .add("-F", is_backward_ ? 2 : 1)
        .text();
}

/// The tables shrink with the data's last axes where they have those lengths, and else stay.
Resized Rope::resized(const Extents& lengths) const {
    const Extents& old_lengths = at(input_slot).lengths;
    Extents table = at(cos_slot).lengths;
    for (int back = 1; back <= std::min(table.size(), lengths.size()); ++back) {
        if (table.end()[-back] == old_lengths.end()[-back])
            table.end()[-back] = lengths.end()[-back];
    }
    if (table.product() % 2 != 0 || lengths.product() % table.product() != 0) return nullptr;
    auto other = std::make_unique<Rope>(*this);
    for (const Slot slot : {input_slot, output_slot}) other->resize(slot, lengths);
    for (const Slot slot : {cos_slot, sin_slot}) other->resize(slot, table);
    return other;
}

Plan Rope::plan(const DeviceFacts& device, Variant variant) const {
    const RowMajorAxes data(at(input_slot), at(output_slot));
    const RowMajorAxes tables(at(cos_slot), at(sin_slot));
    const DataType input_type = at(input_slot).type;
    const DataType output_type = at(output_slot).type;
    const int widest =
        elementwise::widest_access / std::max(size_of(input_type), size_of(output_type));
    const int lanes =
        variant == Variant::tuned ? tables.widest_vector(data.widest_vector(widest)) : 1;
    const int threads = streaming::independent_threads(device);

    const kernel::Rotation job{data.lowered(), tables.lowered(), input_type, output_type,
                               is_backward_};
    Launch launch{.program = program("kernels_cl/portable/misc/rope.cl", variant, threads, lanes,
                                     {{"INPUT_TYPE", input_type},
                                      {"OUTPUT_TYPE", output_type},
                                      {"DATA_RANK", job.data.rank},
                                      {"TABLE_RANK", job.tables.rank}}),
                  .kernel = "rotate_pairs",
                  .grid = elementwise::grid_of(
                      threads, divide_up(job.data.count, threads * std::max(lanes, 2))),
                  .arguments = {constant(job)}};
    for (const Slot slot : {input_slot, output_slot, cos_slot, sin_slot})
        launch.arguments.emplace_back(elementwise::vector_buffer(slot, at(slot).type, lanes));
    return {.launches = {launch}};
}

}  // namespace tandem::misc
