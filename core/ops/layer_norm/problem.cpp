// The layer norms' problem, and their solvers (kernels_cl/portable/layer_norm.cl).
#include "core/ops/layer_norm/problem.hpp"
#include "core/ops/common/rows.hpp"
#include "core/ops/reduction/problem.hpp"
#include "core/solver/driver_command.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/layer_norm.h"
}  // namespace tandem::kernel

namespace tandem::layer_norm {
namespace {

struct Role {
    Slot slot;
    std::string_view name;
    Tensors::Optional Tensors::* tensor;
    bool is_statistic = false;
};

constexpr std::array<Role, 6> small_tensors{
    {{slot::weight, "weight", &Tensors::weight},
     {slot::bias, "bias", &Tensors::bias},
     {slot::mean, "mean", &Tensors::mean, true},
     {slot::rstd, "rstd", &Tensors::rstd, true},
     {slot::weight_gradient, "dw", &Tensors::weight_gradient},
     {slot::bias_gradient, "db", &Tensors::bias_gradient}}};

void require_valid_split(const Problem& problem) {
    const Tensor& x = problem.tensors.x;
    if (problem.kind == Kind::group) {
        require(x.rank() >= 2, "x has one axis, and so no channels");
        // The groups take an axis of their own.
        require(x.rank() < Extents::capacity, "x has {} axes, but a group norm takes at most {}",
                x.rank(), Extents::capacity - 1);
        require(problem.split > 0 && x.lengths[1] % problem.split == 0,
                "{} channels do not make {} equal groups", x.lengths[1], problem.split);
    } else {
        require(problem.split >= 0 && problem.split < x.rank(),
                "normalized_dim is {}, but x has rank {}", problem.split, x.rank());
    }
}

void require_same_type(const Tensors::Optional& first, const Tensors::Optional& second,
                       std::string_view names) {
    require(!first || !second || first->type == second->type, "{} differ in type", names);
}

using streaming::Teams;
using streaming::Variant;

bool sums_gradients(const Tensors& tensors) {
    return tensors.weight_gradient || tensors.bias_gradient;
}

Teams teams_of(const Problem& problem, const DeviceFacts& device, Variant variant) {
    const Tensors& given = problem.tensors;
    const Extents statistics = problem.statistic_lengths();
    const Extents parameters = given.weight || sums_gradients(given)
                                   ? problem.parameter_lengths()
                                   : Extents::filled(statistics.size(), 1);
    const std::array tensors{problem.grouped(given.x), problem.grouped(given.output),
                             problem.grouped(given.second.value_or(given.x)),
                             Tensor::packed(miopenFloat, parameters),
                             Tensor::packed(miopenFloat, statistics)};
    streaming::Needs needs{.vector_tensors = LAYER_STATISTICS, .vectors_across = false};
    if (given.second) {
        // Registers hold two tensors, and backward also two accumulators for each of their
        // elements.
        constexpr int chunk_elements = 16;
        needs.chunk_bytes = chunk_elements * size_of(given.x.type);
        needs.most_threads = 512;
    }
    return {streaming::Rows::of(tensors, LAYER_STATISTICS), needs, device, variant};
}

kernel::LayerNorm job_of(const Problem& problem, const Teams& teams) {
    const Tensors& given = problem.tensors;
    return {.shape = teams.shape,
            .row_length = given.x.element_count() / problem.statistic_lengths().product(),
            .parameter_type = given.weight.value_or(given.x).type,
            .statistic_type = given.mean.value_or(given.rstd.value_or(given.x)).type,
            .centres = problem.kind != Kind::t5,
            .is_affine = given.weight.has_value(),
            .has_addend = given.second && !problem.is_backward,
            .keeps_mean = given.mean.has_value(),
            .keeps_rstd = given.rstd.has_value(),
            .sums_gradients = sums_gradients(given)};
}

bool carries_sums(const Teams& teams, int64_t groups) {
    return divide_up(teams.groups(), groups) > LAYER_BLOCK_ROWS;
}

/// Few enough groups that the teams' sums are small beside the data, and fit the handle's scratch.
int64_t summing_groups(const Teams& teams, const kernel::LayerNorm& job,
                       const DeviceFacts& device) {
    constexpr int64_t least_rows_of_a_team = 4;
    const int64_t group_bytes = 2 * sizeof(float) * teams.per_group() * job.row_length;
    const int64_t wanted = std::min(divide_up(teams.groups(), least_rows_of_a_team),
                                    streaming::threads_to_fill(device) / teams.threads);
    const auto fitting = [&](int64_t bytes) {
        return std::max<int64_t>(std::min(wanted, bytes / group_bytes), 1);
    };
    const int64_t groups = fitting(Plan::max_scratch_bytes / 2);
    // Carried sums take as much room again, and the reduction that follows needs some too.
    return carries_sums(teams, groups) ? fitting(Plan::max_scratch_bytes * 7 / 16) : groups;
}

/// Reserves each team's sums of the parameters' gradients, which a reduction then adds up.
void reserve_sums(Plan& plan, kernel::LayerNorm& job, const Tensor& sums, bool carries) {
    plan.reserve(sums.bytes());
    if (job.centres) job.bias_sums = plan.reserve(sums.bytes()) / size_of(miopenFloat);
    if (!carries) return;
    const int64_t bytes = job.bias_sums * size_of(miopenFloat) + sums.bytes();
    job.carried_sums = plan.reserve(bytes) / size_of(miopenFloat);
}

ProgramSpec program_of(const Problem& problem, const Teams& teams, const kernel::LayerNorm& job) {
    return teams.program("kernels_cl/portable/layer_norm.cl", problem.needs_wide_index(),
                         {{"PARAMETER_TYPE", job.parameter_type},
                          {"STATISTIC_TYPE", job.statistic_type},
                          {"PARAMETER_STEP", job.shape.lane_steps[LAYER_PARAMETERS] == 1},
                          {"CENTRES", job.centres},
                          {"IS_AFFINE", job.is_affine},
                          {"HAS_ADDEND", job.has_addend},
                          {"SUMS_GRADIENTS", job.sums_gradients},
                          {"CARRIES_SUMS", job.carried_sums > 0}});
}

struct Kernels {
    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        const Teams teams = teams_of(problem, device, variant);
        kernel::LayerNorm job = job_of(problem, teams);
        const auto parameter = [&](Slot slot) {
            return elementwise::vector_buffer(slot, static_cast<DataType>(job.parameter_type),
                                              teams.lanes);
        };
        const int statistic_bytes = size_of(static_cast<DataType>(job.statistic_type));
        const BufferArgument mean{slot::mean, statistic_bytes};
        const BufferArgument rstd{slot::rstd, statistic_bytes};
        if (!problem.is_backward) {
            return {
                .launches = {{program_of(problem, teams, job),
                              "normalize_rows",
                              elementwise::grid_of(teams.threads, teams.groups()),
                              {constant(job), ScalarsArgument{miopenFloat}, teams.buffer(slot::x),
                               teams.buffer(slot::output), teams.buffer(slot::second),
                               parameter(slot::weight), parameter(slot::bias), mean, rstd}}}};
        }

        constexpr int64_t most_groups = int64_t{1} << 20;
        const int64_t groups = job.sums_gradients ? summing_groups(teams, job, device)
                                                  : std::min(teams.groups(), most_groups);
        const int64_t team_count = std::min(groups * teams.per_group(), job.shape.rows.count);
        const Tensor sums = Tensor::packed(miopenFloat, {team_count, job.row_length});
        Plan plan;
        if (job.sums_gradients) reserve_sums(plan, job, sums, carries_sums(teams, groups));
        plan.launches.push_back({program_of(problem, teams, job),
                                 "differentiate_rows",
                                 {teams.threads, {groups, 1, 1}},
                                 {constant(job), teams.buffer(slot::x), teams.buffer(slot::output),
                                  teams.buffer(slot::second), parameter(slot::weight), mean, rstd,
                                  BufferArgument{temporary_slot, elementwise::widest_access}}});

        const auto reduce = [&](const Tensors::Optional& gradient, Slot slot, int64_t first) {
            if (!gradient) return;
            reduction::append_sum(
                plan, {BufferArgument{temporary_slot} + first * size_of(miopenFloat), sums},
                {{slot}, Tensor::packed(gradient->type, {1, job.row_length})}, device, variant);
        };
        reduce(problem.tensors.weight_gradient, slot::weight_gradient, 0);
        reduce(problem.tensors.bias_gradient, slot::bias_gradient, job.bias_sums);
        return plan;
    }
};

}  // namespace

Problem::Problem(Kind of_kind, bool backward, int64_t split_at, const Tensors& given)
    : kind(of_kind), is_backward(backward), split(split_at), tensors(given) {
    require_valid_split(*this);
    streaming::require_supported(tensors.x, "x");
    streaming::require_alike(tensors.output, is_backward ? "dx" : "y", tensors.x, "x");
    if (tensors.second) {
        streaming::require_alike(*tensors.second, is_backward ? "dy" : "x2", tensors.x, "x");
    }
    for (const Role& role : small_tensors) {
        const Tensors::Optional& tensor = tensors.*role.tensor;
        if (!tensor) continue;
        const int64_t count =
            (role.is_statistic ? statistic_lengths() : parameter_lengths()).product();
        streaming::require_supported(*tensor, role.name);
        require(tensor->element_count() == count, "{} has {} elements, but x ({}) needs {}",
                role.name, tensor->element_count(), tensors.x.lengths, count);
        require(tensor->is_packed_channels_first(), "{} is not packed in row-major order",
                role.name);
    }
    require_same_type(tensors.weight, tensors.bias, "weight and bias");
    require_same_type(tensors.mean, tensors.rstd, "mean and rstd");
}

Tensor Problem::grouped(const Tensor& data) const {
    if (kind != Kind::group) return data;
    const int64_t members = data.lengths[1] / split;
    Tensor cut{data.type,
               {data.lengths[0], split, members},
               {data.strides[0], split > 1 ? members * data.strides[1] : 0,
                members > 1 ? data.strides[1] : 0}};
    for (int axis = 2; axis < data.rank(); ++axis) {
        cut.lengths.push_back(data.lengths[axis]);
        cut.strides.push_back(data.strides[axis]);
    }
    return cut;
}

Extents Problem::statistic_lengths() const {
    Extents lengths = grouped(tensors.x).lengths;
    std::fill(lengths.begin() + (kind == Kind::group ? 2 : split), lengths.end(), 1);
    return lengths;
}

Extents Problem::parameter_lengths() const {
    Extents lengths = grouped(tensors.x).lengths;
    std::fill_n(lengths.begin(), kind == Kind::group ? 1 : split, 1);
    if (kind == Kind::group) std::fill(lengths.begin() + 3, lengths.end(), 1);
    return lengths;
}

void Problem::describe(Key& key) const {
    key.operation(is_backward ? "layer norm backward" : "layer norm");
    key.field("kind", static_cast<int>(kind));
    key.field("split", split);
    key.field("x", tensors.x);
    key.field("output", tensors.output);
    key.field("has_second", tensors.second ? 1 : 0);
    if (tensors.second) key.field("second", *tensors.second);
    for (const Role& role : small_tensors) {
        const Tensors::Optional& tensor = tensors.*role.tensor;
        key.field(role.name, tensor ? tensor->type : -1);
    }
}

std::vector<Operand> Problem::operands() const {
    std::vector<Operand> list{
        {slot::x, "x", tensors.x, Access::read},
        {slot::output, is_backward ? "dx" : "y", tensors.output, Access::write}};
    if (tensors.second) {
        list.push_back({slot::second, is_backward ? "dy" : "x2", *tensors.second, Access::read});
    }
    for (const Role& role : small_tensors) {
        const bool is_written =
            role.is_statistic ? !is_backward : role.slot >= slot::weight_gradient;
        if (const Tensors::Optional& tensor = tensors.*role.tensor) {
            list.push_back(
                {role.slot, role.name, *tensor, is_written ? Access::write : Access::read});
        }
    }
    return list;
}

std::unique_ptr<tandem::Problem> Problem::resized(const Extents& lengths) const {
    if (kind == Kind::group && lengths[1] % split != 0) return nullptr;
    auto other = std::make_unique<Problem>(*this);
    Tensors& others = other->tensors;
    others.x = tensors.x.resized(lengths);
    others.output = tensors.output.resized(lengths);
    if (tensors.second) others.second = tensors.second->resized(lengths);
    for (const Role& role : small_tensors) {
        if (Tensors::Optional& tensor = others.*role.tensor) {
            tensor = Tensor::packed(tensor->type, role.is_statistic ? other->statistic_lengths()
                                                                    : other->parameter_lengths());
        }
    }
    return other;
}

std::string Problem::driver_command() const {
    constexpr std::array<std::string_view, 3> names{"layernorm", "groupnorm", "t5layernorm"};
    const bool adds = tensors.second && !is_backward;
    DriverCommand command(adds ? "addlayernorm" : names[static_cast<int>(kind)], tensors.x.type);
    command.add("-X", to_string(tensors.x.lengths)).add_layout_of_list(tensors.x);
    command.add("-m", tensors.weight ? 1 : 0);
    if (kind != Kind::t5) command.add(kind == Kind::group ? "-g" : "-o", split);
    return command.add("-F", is_backward ? 2 : 1).text();
}

std::span<const Solver* const> solvers() {
    static const auto portable =
        streaming::solvers_of<Kernels>({800, "LayerNormGeneral"}, {801, "LayerNormTuned"});
    static const std::array list{TANDEM_SOLVER(cpu_solver), portable.front(), portable.back()};
    return list;
}

}  // namespace tandem::layer_norm
