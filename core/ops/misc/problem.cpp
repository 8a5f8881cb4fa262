#include "core/ops/misc/problem.hpp"

#include <numeric>

namespace tandem::misc {
namespace {

struct PlannedByProblem {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.number_type(), device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        return problem.plan(device, variant);
    }
};

constexpr auto general = make_solver<streaming::VariantOf<PlannedByProblem, Variant::general>>;
constexpr auto tuned = make_solver<streaming::VariantOf<PlannedByProblem, Variant::tuned>>;

// In the order of KernelFile.
// clang-format off
constexpr std::array all{
    tuned({9901, "PointwiseTuned"}), general({9900, "PointwiseGeneral"}),
    tuned({9911, "AdamTuned"}),      general({9910, "AdamGeneral"}),
    tuned({9921, "RopeTuned"}),      general({9920, "RopeGeneral"}),
    tuned({9931, "TermSumTuned"}),   general({9930, "TermSumGeneral"}),
    tuned({9941, "KthvalueTuned"}),  general({9940, "KthvalueGeneral"}),
    tuned({9951, "GetitemTuned"}),   general({9950, "GetitemGeneral"}),
    tuned({9961, "ResampleTuned"}),  general({9960, "ResampleGeneral"}),
};
// clang-format on

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr auto list = [] {
        std::array<const Solver*, all.size()> addresses{};
        for (std::size_t index = 0; index < all.size(); ++index) addresses[index] = &all[index];
        return addresses;
    }();
    return list;
}

std::span<const Solver* const> Problem::solvers() const {
    return misc::solvers().subspan(2 * static_cast<std::size_t>(file_), 2);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list;
    for (const Operand& operand : operands_) {
        if (!operand.name.empty()) list.push_back(operand);
    }
    return list;
}

DataType Problem::number_type() const {
    const bool has_double = std::ranges::any_of(
        operands_, [](const Operand& operand) { return operand.tensor.type == miopenDouble; });
    return computes_ && has_double ? miopenDouble : miopenFloat;
}

ProgramSpec Problem::program(std::string_view file, Variant variant, int threads, int lanes,
                             const std::vector<ProgramSpec::Definition>& fixed) const {
    ProgramSpec spec =
        streaming::Program{file, variant, threads, lanes, needs_wide_index()}.with(fixed);
    spec.define({{"COMPUTE_IN_DOUBLE", number_type() == miopenDouble}});
    return spec;
}

Operand& Problem::add(Slot slot, std::string_view name, const Tensor& tensor, Access access) {
    if (tensor.vector_length > 1) {
        fail(miopenStatusNotImplemented, "{} has vectorised channels", name);
    }
    return operands_[slot] = {slot, name, tensor, access};
}

void Problem::require_same_type(Slot slot, Slot model) const {
    require(at(slot).type == at(model).type, "{} is {}, but {} is {}", operands_[model].name,
            name_of(at(model).type), operands_[slot].name, name_of(at(slot).type));
}

void Problem::require_same_lengths(Slot slot, Slot model) const {
    require(at(slot).lengths == at(model).lengths, "{} has the lengths {}, but {} has {}",
            operands_[model].name, at(model).lengths, operands_[slot].name, at(slot).lengths);
}

void Problem::require_indices(Slot slot) const {
    const DataType type = at(slot).type;
    require(type == miopenInt32 || type == miopenInt64, "{} is {}, and not int32 or int64",
            operands_[slot].name, name_of(type));
}

void Problem::describe_operands(Key& key, std::string_view operation) const {
    int64_t present = 0;
    for (Slot slot = 0; slot < max_operands; ++slot) present |= has(slot) ? 1 << slot : 0;
    key.operation(operation);
    key.field("slots", present);
    for (const Operand& operand : operands_) {
        if (!operand.name.empty()) key.field(operand.name, operand.tensor);
    }
}

void Problem::resize_all(const Extents& lengths) {
    for (Slot slot = 0; slot < max_operands; ++slot) {
        if (at(slot).rank() == lengths.size()) resize(slot, lengths);
    }
}

DriverCommand Problem::command_for(std::string_view name, std::string_view flag, Slot slot) const {
    DriverCommand command(name, at(slot).type);
    return command.add(flag, to_string(at(slot).lengths)).add_layout_of_list(at(slot));
}

Tensor at_rank(const Tensor& tensor, int rank) {
    Tensor padded{tensor.type, Extents::filled(rank, 1), Extents::filled(rank, 0),
                  tensor.vector_length};
    std::ranges::copy_backward(tensor.lengths, padded.lengths.end());
    std::ranges::copy_backward(tensor.strides, padded.strides.end());
    return padded;
}

Tensor narrowed(Tensor tensor, int axis, int64_t length) {
    tensor.lengths[axis] = length;
    if (length == 1) tensor.strides[axis] = 0;
    return tensor;
}

Streams::Streams(std::vector<Located> tensors, Variant variant, int most_lanes)
    : tensors_(std::move(tensors)), variant_(variant) {
    const int count = static_cast<int>(tensors_.size());
    std::vector<Tensor> views;
    views.reserve(count);
    for (const Located& each : tensors_)
        views.push_back(at_rank(each.tensor, tensors_[0].tensor.rank()));
    elementwise::Axes axes = elementwise::merged_axes(views);

    for (int tensor = 0; tensor < count; ++tensor) {
        const DataType type = views[tensor].type;
        const int64_t step = axes.front().strides[tensor];
        shape.types |= type << STREAM_TYPE_BITS * tensor;
        if (step == 0) {
            shape.broadcasts |= 1 << tensor;
            continue;
        }
        const int64_t start = tensors_[tensor].buffer.offset / size_of(type);
        const int aligned = static_cast<int>(std::gcd(most_lanes, start));
        most_lanes = step == 1 ? elementwise::widest_vector(axes, tensor, aligned) : 1;
        element_bytes_ = std::max(element_bytes_, size_of(type));
    }
    if (variant == Variant::tuned && !broadcasts(0))
        lanes_ = std::min(most_lanes, elementwise::widest_access / element_bytes_);
    axes.front() = axes.front().in_steps_of(lanes_);
    shape.walk = elementwise::make_walk(axes);
}

Launch Streams::launch(const Problem& problem, const DeviceFacts& device, std::string_view file,
                       std::string_view kernel_name, std::vector<ProgramSpec::Definition> fixed,
                       int repeats) const {
    const int threads = streaming::independent_threads(device);
    fixed.insert(
        fixed.end(),
        {{"RANK", shape.walk.rank}, {"TYPES", shape.types}, {"BROADCASTS", shape.broadcasts}});
    return {.program = problem.program(file, variant_, threads, lanes_, fixed),
            .kernel = kernel_name,
            .grid = elementwise::grid_of(threads, divide_up(shape.walk.count, threads * repeats))};
}

BufferArgument Streams::buffer(int tensor, BufferArgument other) const {
    return other.aligned(size_of(tensors_[tensor].tensor.type) * (broadcasts(tensor) ? 1 : lanes_));
}

}  // namespace tandem::misc
