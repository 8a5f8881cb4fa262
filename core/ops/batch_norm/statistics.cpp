#include "core/ops/batch_norm/statistics.hpp"

#include <bit>

#include "core/ops/batch_norm/problem.hpp"

namespace tandem::batch_norm {
namespace {

DataType statistics_type(DataType data) {
    return data == miopenDouble ? miopenDouble : miopenFloat;
}

}  // namespace

Tensor statistics_of(const Tensor& x) {
    Extents lengths = parameter_lengths(miopenBNSpatial, x);
    lengths[0] = 2;
    return Tensor::packed(statistics_type(x.type), lengths);
}

void require_statistics_of(const Tensor& x, const Tensor& given) {
    require(is_real(x.type), "{} data has no statistics", name_of(x.type));
    const Tensor wanted = statistics_of(x);
    require(given == wanted, "the statistics must be packed {} with the lengths {}",
            name_of(wanted.type), wanted.lengths);
}

int64_t StoredParts::bytes() const {
    return count * features * PARTIAL_NUMBERS * size_of(number_type);
}

Launch merge_of(const StoredParts& parts, DataType data, BufferArgument statistics,
                const DeviceFacts& device) {
    constexpr int64_t parts_a_thread = 4;
    constexpr int64_t most_columns = 32;
    const bool has_room = device.is_gpu && device.local_bytes >= 32 << 10;
    const auto threads = static_cast<int>(
        std::bit_floor<unsigned>(std::min(device.max_group_size, has_room ? 256 : 64)));
    const auto columns = std::bit_floor<std::uint64_t>(std::clamp<int64_t>(
        threads * parts_a_thread / parts.count, 1, std::min<int64_t>(threads, most_columns)));
    kernel::BatchNorm shape{};
    shape.features.count = parts.features;
    shape.parts = static_cast<int>(parts.count);
    shape.column_bits = std::countr_zero(columns);
    return {.program = {"kernels_cl/portable/batch_norm/merge.cl",
                        {{"THREADS", threads},
                         {"STATISTICS_TYPE", statistics_type(data)},
                         {"COMPUTE_IN_DOUBLE", parts.number_type == miopenDouble}}},
            .kernel = "merge_moments",
            .grid = elementwise::grid_of(threads,
                                         divide_up(parts.features, static_cast<int64_t>(columns))),
            .arguments = {constant(shape),
                          BufferArgument{temporary_slot, elementwise::widest_access, parts.offset},
                          statistics},
            .is_dependent_launch = true};
}

void append_statistics(Plan& plan, const Tensor& x, BufferArgument data, BufferArgument statistics,
                       const DeviceFacts& device, bool is_general) {
    const Problem problem = Problem::measuring(x);
    const Solver& solver = **std::ranges::find_if(solvers(), [&](const Solver* each) {
        return each == solvers().back() || (!is_general && each->refusal(problem, device).empty());
    });
    Plan::Bindings bindings(slot::count, {empty_slot});
    bindings[slot::x] = data;
    bindings[slot::statistics] = statistics;
    const Call zeros;
    plan.reserved_bytes = 0;
    plan.append(solver.plan(problem, device, solver.configs(problem, device).front()), bindings,
                &zeros);
}

}  // namespace tandem::batch_norm
