// Dropout and its solvers (kernels_cl/portable/dropout.cl).
#include "core/ops/dropout/problem.hpp"
#include <cmath>
#include <numeric>
#include "core/solver/driver_command.hpp"

namespace tandem::dropout {
namespace {

using streaming::Variant;

/// The lanes of a thread are neighbours in the mask, whatever the layout of the data.
struct Vectors {
    Vectors(const Places& places, int most_lanes) {
        const Tensor mask = Tensor::packed(miopenInt8, places.input.tensor.lengths);
        axes =
            elementwise::merged_axes(std::array{places.input.tensor, places.output.tensor, mask});
        const auto widest = [&](int tensor, int most) {
            return elementwise::widest_vector(axes, tensor, most);
        };
        lanes = widest(DROPOUT_MASK, static_cast<int>(std::gcd(places.first_draw, most_lanes)));
        elementwise::Axis& along = *std::ranges::min_element(
            axes, {}, [](const elementwise::Axis& axis) { return axis.strides[DROPOUT_MASK]; });
        lane_steps = along.strides;
        holds_data = lane_steps[DROPOUT_INPUT] == 1 && lane_steps[DROPOUT_OUTPUT] == 1 &&
                     widest(DROPOUT_INPUT, widest(DROPOUT_OUTPUT, lanes)) == lanes;
        along = along.in_steps_of(lanes);
    }

    elementwise::Steps lane_steps{};
    elementwise::Axes axes;
    int lanes = 1;
    bool holds_data = false;  ///< Whether the lanes are aligned neighbours in the data too.
};

struct Kernels {
    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        Plan plan;
        append(plan, problem.rule,
               {{{slot::input}, problem.input}, {{slot::output}, problem.output}}, device, variant);
        return plan;
    }
};

}  // namespace

Problem::Problem(const Rule& applied, const Tensor& read, const Tensor& written)
    : rule(applied), input(read), output(written) {
    streaming::require_supported(input, "the input");
    streaming::require_alike(output, "the output", input, "the input");
}

void Problem::describe(Key& key) const {
    key.operation("dropout");
    key.field("input", input);
    key.field("output", output);
    key.field("probability_bits", std::bit_cast<std::int32_t>(rule.probability));
    key.field("mask", static_cast<int>(rule.mask));
    key.field("advances", rule.advances ? 1 : 0);
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{{slot::input, "input", input, Access::read},
                              {slot::output, "output", output, Access::write}};
    if (rule.mask != Mask::drawn) {
        list.push_back({slot::mask, "mask", Tensor::packed(miopenInt8, input.lengths),
                        rule.mask == Mask::given ? Access::read : Access::write});
    }
    if (rule.mask != Mask::given && rule.probability > 0) {
        list.push_back({slot::generator, "states",
                        Tensor::packed(miopenInt8, {sizeof(kernel::Generator)}),
                        rule.advances ? Access::read_write : Access::read});
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    return std::make_unique<Problem>(rule, input.resized(lengths), output.resized(lengths));
}

std::string Problem::driver_command() const {
    return DriverCommand("dropout", input.type)
        .add("-d", streaming::with_commas(input.lengths))
        .add_layout_of_list(input)
        .add("-p", fmt::format("{}", rule.probability))
        .add("-e", rule.mask == Mask::given ? 1 : 0)
        .add("-F", 1)
        .text();
}

std::span<const Solver* const> solvers() {
    return streaming::solvers_of<Kernels>({700, "DropoutGeneral"}, {701, "DropoutTuned"});
}

void append(Plan& plan, const Rule& rule, const Places& places, const DeviceFacts& device,
            Variant variant) {
    constexpr int tuned_lanes = 8;
    const int64_t gathered_width = places.source_rows ? places.input.tensor.lengths[1] : 0;
    const Vectors vectors(
        places,
        static_cast<int>(std::gcd(gathered_width, variant == Variant::tuned ? tuned_lanes : 1)));
    const DataType type = places.input.tensor.type;
    const kernel::Dropout job{.vectors = elementwise::make_walk(vectors.axes),
                              .first_draw = places.first_draw,
                              .input_step = vectors.lane_steps[DROPOUT_INPUT],
                              .output_step = vectors.lane_steps[DROPOUT_OUTPUT],
                              .gathered_width = gathered_width,
                              .least_kept = static_cast<unsigned>(std::ldexp(rule.probability, 31)),
                              .scale = rule.probability < 1 ? 1 / (1 - rule.probability) : 0,
                              .type = type,
                              .reads_mask = rule.mask == Mask::given,
                              .writes_mask = rule.mask == Mask::drawn_and_stored};
    const streaming::Program program{
        "kernels_cl/portable/dropout.cl", variant, streaming::independent_threads(device),
        vectors.lanes,
        places.input.needs_wide_index() || places.output.needs_wide_index() ||
            places.input.tensor.element_count() > kernel::max_narrow_index / 2};
    const ProgramSpec spec = program.with({{"TYPE", type},
                                           {"RANK", job.vectors.rank},
                                           {"VECTORISED", vectors.holds_data},
                                           {"GATHERED", gathered_width > 0},
                                           {"READS_MASK", job.reads_mask},
                                           {"WRITES_MASK", job.writes_mask}});
    const BufferArgument generator{places.generator, alignof(kernel::Generator)};
    if (rule.advances && job.least_kept > 0) {
        plan.launches.push_back({spec, "advance_generator", {}, {generator}});
    }
    const int moved = vectors.holds_data ? vectors.lanes : 1;
    plan.launches.push_back(
        {spec,
         "drop_out",
         elementwise::grid_of(program.threads, divide_up(job.vectors.count, program.threads)),
         {constant(job),
          elementwise::vector_buffer(places.input.buffer.slot, type, moved) +
              places.input.buffer.offset,
          elementwise::vector_buffer(places.output.buffer.slot, type, moved) +
              places.output.buffer.offset,
          places.mask.aligned(vectors.lanes), generator,
          BufferArgument{places.source_rows.value_or(empty_slot)}}});
}

}  // namespace tandem::dropout
