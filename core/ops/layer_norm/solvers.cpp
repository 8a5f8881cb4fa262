// The layer norms' solvers (kernels_cl/portable/layer_norm.cl).
#include "core/ops/common/rows.hpp"
#include "core/ops/layer_norm/problem.hpp"
#include "core/ops/reduction/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/layer_norm.h"
}  // namespace tandem::kernel

namespace tandem::layer_norm {
namespace {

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
    streaming::Needs needs{.packed_tensors = LAYER_STATISTICS, .packs_across = false};
    if (given.second) {
        // Two tensors are held, and backward also two sums for each of their elements.
        constexpr int held_elements = 16;
        needs.chunk_bytes = held_elements * size_of(given.x.type);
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

/// Few enough that the teams' sums are small beside the data, and fit the handle's scratch.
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

class Planner {
public:
    Planner(const Problem& problem, const DeviceFacts& device, Variant variant)
        : problem_(problem),
          device_(device),
          variant_(variant),
          teams_(teams_of(problem, device, variant)),
          job_(job_of(problem, teams_)) {}

    Plan forward() {
        return {.launches = {{program(),
                              "normalize_rows",
                              elementwise::grid_of(teams_.threads, teams_.groups()),
                              {constant(job_), ScalarsArgument{miopenFloat}, teams_.packed(slot::x),
                               teams_.packed(slot::output), teams_.packed(slot::second),
                               parameter(slot::weight), parameter(slot::bias),
                               statistic(slot::mean), statistic(slot::rstd)}}}};
    }

    Plan backward() {
        constexpr int64_t most_groups = int64_t{1} << 20;
        const int64_t groups = job_.sums_gradients ? summing_groups(teams_, job_, device_)
                                                   : std::min(teams_.groups(), most_groups);
        const int64_t teams = std::min(groups * teams_.per_group(), job_.shape.rows.count);
        const Tensor sums = Tensor::packed(miopenFloat, {teams, job_.row_length});
        Plan plan;
        if (job_.sums_gradients) {
            plan.reserve(sums.bytes());
            if (job_.centres) job_.bias_sums = plan.reserve(sums.bytes()) / size_of(miopenFloat);
            if (carries_sums(teams_, groups)) {
                const int64_t bytes = job_.bias_sums * size_of(miopenFloat) + sums.bytes();
                job_.carried_sums = plan.reserve(bytes) / size_of(miopenFloat);
            }
        }
        plan.launches.push_back(
            {program(),
             "differentiate_rows",
             {teams_.threads, {groups, 1, 1}},
             {constant(job_), teams_.packed(slot::x), teams_.packed(slot::output),
              teams_.packed(slot::second), parameter(slot::weight), statistic(slot::mean),
              statistic(slot::rstd), BufferArgument{temporary_slot, elementwise::widest_access}}});

        const auto finish = [&](const Tensors::Optional& gradient, Slot slot, int64_t first) {
            if (!gradient) return;
            reduction::append_sum(
                plan, {BufferArgument{temporary_slot} + first * size_of(miopenFloat), sums},
                {{slot}, Tensor::packed(gradient->type, {1, job_.row_length})}, device_, variant_);
        };
        finish(problem_.tensors.weight_gradient, slot::weight_gradient, 0);
        finish(problem_.tensors.bias_gradient, slot::bias_gradient, job_.bias_sums);
        return plan;
    }

private:
    [[nodiscard]] ProgramSpec program() const {
        return teams_.program("kernels_cl/portable/layer_norm.cl", problem_.needs_wide_index(),
                              {{"PARAMETER_TYPE", job_.parameter_type},
                               {"STATISTIC_TYPE", job_.statistic_type},
                               {"PARAMETER_STEP", job_.shape.lane_steps[LAYER_PARAMETERS] == 1},
                               {"CENTRES", job_.centres},
                               {"IS_AFFINE", job_.is_affine},
                               {"HAS_ADDEND", job_.has_addend},
                               {"SUMS_GRADIENTS", job_.sums_gradients},
                               {"CARRIES_SUMS", job_.carried_sums > 0}});
    }

    [[nodiscard]] BufferArgument parameter(Slot slot) const {
        return elementwise::packed_buffer(slot, static_cast<DataType>(job_.parameter_type),
                                          teams_.lanes);
    }

    [[nodiscard]] BufferArgument statistic(Slot slot) const {
        return {slot, size_of(static_cast<DataType>(job_.statistic_type))};
    }

    const Problem& problem_;
    const DeviceFacts& device_;
    Variant variant_;
    Teams teams_;
    kernel::LayerNorm job_;
};

struct Kernels {
    using Problem = layer_norm::Problem;

    static Plan plan(const Problem& problem, const DeviceFacts& device, Variant variant) {
        Planner planner(problem, device, variant);
        return problem.is_backward ? planner.backward() : planner.forward();
    }
};

}  // namespace

std::span<const Solver* const> solvers() {
    return streaming::solvers_of<Kernels>({800, "LayerNormGeneral"}, {801, "LayerNormTuned"});
}

}  // namespace tandem::layer_norm
