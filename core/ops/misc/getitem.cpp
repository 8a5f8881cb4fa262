// The gradient of indexing with arrays (kernels_cl/portable/misc/getitem.cl).
#include <numeric>

#include "core/ops/misc/problems.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/getitem.h"
}  // namespace tandem::kernel

namespace tandem::misc {
namespace {

constexpr std::string_view file = "kernels_cl/portable/misc/getitem.cl";

/// The sort's passes go back and forth between two buffers.
std::array<BufferArgument, 2> reserve_moves(Plan& plan, int64_t count) {
    std::array<BufferArgument, 2> buffers{};
    for (BufferArgument& buffer : buffers)
        buffer =
            BufferArgument{temporary_slot} + plan.reserve(count * int64_t{sizeof(kernel::Move)});
    return buffers;
}

}  // namespace

Getitem::Getitem(const Tensor& dy, const Tensor& dx, const Tensor& error, const Tensor& index,
                 std::span<const std::int32_t> axes, std::span<const std::int32_t> slices,
                 int64_t offset)
    : Problem(KernelFile::getitem), steps_(Extents::filled(dx.rank(), 1)), offset_(offset) {
    add(dy_slot, "dy", dy, Access::read);
    add(dx_slot, "dx", dx, Access::read_write);
    add(error_slot, "error", error, Access::read_write);
    for (const Slot slot : {dy_slot, dx_slot}) require_real(slot);
    for (const int axis : axes) {
        streaming::require_axis(axis, dx, "dx");
        require(!is_indexed(axis), "dims names axis {} twice", axis);
        add(first_index_slot + axes_.size(), "index", index, Access::read);
        axes_.push_back(axis);
    }
    require_indices(first_index_slot);
    streaming::require_axis(index_axis(), dy, "dy");
    require(index.lengths == Extents{dy.lengths[index_axis()]},
            "an index has the lengths {}, but axis {} of dy has {}", index.lengths, index_axis(),
            dy.lengths[index_axis()]);
    require(error.type == miopenInt32 && error.lengths == Extents{axes_.size()},
            "error is {} of {}, and not one int32 for each of the {} indices", error.lengths,
            name_of(error.type), axes_.size());

    for (; !slices.empty(); slices = slices.subspan(4)) {
        const int axis = slices[0];
        const int64_t step = slices[3];
        streaming::require_axis(axis, dx, "dx");
        require(step >= 1, "a slice has the step {}, which is not positive", step);
        // Any longer step also leaves only the coordinate 0 inside dx.
        const int64_t length = dx.lengths[axis];
        steps_[axis] = steps_[axis] > length / step ? length : steps_[axis] * step;
    }
}

std::size_t Getitem::workspace_bytes(const Tensor& index) {
    Plan plan;
    reserve_moves(plan, index.element_count());
    return plan.workspace_bytes();
}

int Getitem::followed_axis(int dx_axis) const {
    const int last = static_cast<int>(axes_[axes_.size() - 1]);
    return dx_axis > last ? index_axis() + dx_axis - last : dx_axis;
}

int64_t Getitem::limit(int dx_axis) const {
    return divide_up(at(dx_slot).lengths[dx_axis], steps_[dx_axis]);
}

int64_t Getitem::stepped_stride(int dx_axis) const {
    return at(dx_slot).strides[dx_axis] * steps_[dx_axis];
}

void Getitem::describe(Key& key) const {
    describe_operands(key, "getitem backward");
    key.field("axes", axes_);
    key.field("steps", steps_);
    key.field("offset", offset_);
}

std::string Getitem::driver_command() const {
    const Tensor& dx = at(dx_slot);
    const int64_t count = at(first_index_slot).lengths[0];
    DriverCommand command = command_for("getitem", "-O", dy_slot);
    command.add("-N", to_string(dx.lengths))
        .add("-D", streaming::with_commas(Extents::filled(axes_.size(), count)))
        .add("--indexcount", axes_.size())
        .add("--dimcount", axes_.size())
        .add("--dims", streaming::with_commas(axes_));
    std::string slices;
    int slice_count = 0;
    for (int axis = 0; axis < dx.rank(); ++axis) {
        if (steps_[axis] == 1) continue;
        slices += slice_count++ > 0 ? "," : "";
        slices += to_string({axis, 0, dx.lengths[axis], steps_[axis]});
    }
    if (slice_count > 0) command.add("--slicecount", slice_count).add("--slices", slices);
    return command.add("--offset", offset_).text();
}

Resized Getitem::resized(const Extents& lengths) const {
    // A sample's indices are 0 or 1.
    constexpr int64_t reach = elementwise::widest_access;
    auto other = std::make_unique<Getitem>(*this);
    other->offset_ = offset_ % reach;
    Extents of_dx = at(dx_slot).lengths;
    for (int axis = 0; axis < of_dx.size(); ++axis) {
        const bool follows = !is_indexed(axis) && followed_axis(axis) < lengths.size();
        const int64_t reached =
            (follows ? lengths[followed_axis(axis)] : reach) + other->shift(axis);
        of_dx[axis] = std::min(of_dx[axis], reached * steps_[axis]);
    }
    other->resize(dy_slot, lengths);
    other->resize(dx_slot, of_dx);
    for (int index = 0; index < axes_.size(); ++index)
        other->resize(first_index_slot + index, {lengths[index_axis()]});
    return other;
}

BufferArgument Getitem::append_sort(Plan& plan, const DeviceFacts& device) const {
    const Tensor& index = at(first_index_slot);
    const int64_t count = index.lengths[0];
    const int threads = streaming::independent_threads(device);
    auto [moves, spare] = reserve_moves(plan, count);
    Launch launch{.program = program(file, Variant::general, threads, 1, {}),
                  .kernel = "find_destinations",
                  .grid = elementwise::grid_of(threads, divide_up(count, threads))};
    for (int number = 0; number < axes_.size(); ++number) {
        const int axis = static_cast<int>(axes_[number]);
        const kernel::IndexedAxis job{.moves = count,
                                      .index_stride = index.strides[0],
                                      .length = at(dx_slot).lengths[axis],
                                      .shift = shift(axis),
                                      .limit = limit(axis),
                                      .stride = stepped_stride(axis),
                                      .error_offset = number * at(error_slot).strides[0],
                                      .index_type = index.type,
                                      .is_first = number == 0};
        launch.arguments = {constant(job), BufferArgument{first_index_slot + number}, moves,
                            BufferArgument{error_slot}};
        plan.launches.push_back(launch);
    }
    launch.kernel = "merge_moves";
    for (int64_t run = 1; run < count; run *= MERGED_RUNS) {
        launch.arguments = {constant(count), constant(run), moves, spare};
        plan.launches.push_back(launch);
        std::swap(moves, spare);
    }
    return moves;
}

void Getitem::append_scatter(Plan& plan, BufferArgument moves, const DeviceFacts& device,
                             Variant variant) const {
    // dy is cut down to what lands inside dx, and dx is seen along dy's axes.
    Tensor dy = at(dy_slot);
    Tensor dx{at(dx_slot).type, dy.lengths, Extents::filled(dy.rank(), 0)};
    Tensor move = dx;
    move.strides[index_axis()] = 1;
    int64_t start = 0;
    int64_t lanes = elementwise::widest_access / std::max(size_of(dy.type), size_of(dx.type));
    for (int axis = 0; axis < at(dx_slot).rank(); ++axis) {
        const int64_t room = limit(axis) - shift(axis);
        if (room <= 0) return;
        if (is_indexed(axis)) {
            lanes = std::gcd(lanes, stepped_stride(axis));
            continue;
        }
        start += shift(axis) * stepped_stride(axis);
        if (const int followed = followed_axis(axis); followed < dy.rank()) {
            dy.lengths[followed] = std::min(dy.lengths[followed], room);
            dx.strides[followed] += stepped_stride(axis);
        }
    }

    elementwise::Axes axes = elementwise::merged_axes(std::array{dy, dx, move});
    const bool has_vectors = variant == Variant::tuned && axes[0].strides[SCATTER_DY] == 1 &&
                             axes[0].strides[SCATTER_DX] == 1;
    int width = has_vectors ? static_cast<int>(std::gcd(lanes, start)) : 1;
    for (const int tensor : {SCATTER_DY, SCATTER_DX})
        width = elementwise::widest_vector(axes, tensor, width);
    axes.front() = axes.front().in_steps_of(width);
    elementwise::Axes kept;
    elementwise::Axes summed;
    for (const elementwise::Axis& axis : axes) {
        const bool is_summed = axis.strides[SCATTER_DX] == 0 && axis.strides[SCATTER_MOVE] == 0;
        (is_summed ? summed : kept).push_back(axis);
    }

    const kernel::Scatter job{.walk = elementwise::make_split_walk(kept, summed),
                              .kept = elementwise::walk_size_of(kept),
                              .summed = elementwise::walk_size_of(summed),
                              .moves = dy.lengths[index_axis()],
                              .source_stride = dy.strides[index_axis()],
                              .dy_type = dy.type,
                              .dx_type = dx.type};
    const int threads = streaming::independent_threads(device);
    plan.launches.push_back(
        {.program = program(file, variant, threads, width,
                            {{"DY_TYPE", dy.type},
                             {"DX_TYPE", dx.type},
                             {"KEPT_RANK", job.kept.rank},
                             {"SUMMED_RANK", job.summed.rank}}),
         .kernel = "add_slices",
         .grid = elementwise::grid_of(threads, divide_up(job.kept.count, threads)),
         .arguments = {
             constant(job), moves, elementwise::vector_buffer(dy_slot, dy.type, width),
             elementwise::vector_buffer(dx_slot, dx.type, width) + start * size_of(dx.type)}});
}

Plan Getitem::plan(const DeviceFacts& device, Variant variant) const {
    Plan plan;
    const BufferArgument moves = append_sort(plan, device);
    append_scatter(plan, moves, device, variant);
    return plan;
}

}  // namespace tandem::misc
