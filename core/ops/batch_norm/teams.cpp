// The two solvers that run kernels_cl/portable/batch_norm, in which a group of threads shares a
// block of features. The general one is told types, strides and activation at run time, so that one
// program serves them all. The packed one fixes them, and moves 16 bytes at a time where it can.
#include <numeric>

#include "core/ops/batch_norm/table.hpp"

namespace tandem::batch_norm {
namespace {

struct Team {
    int threads;
    int batch;    ///< Loads that a thread has in flight for each input.
    int columns;  ///< Packs of features in a group: a power of two.
    int parts;

    bool operator==(const Team&) const = default;
};

Sharing sharing_of(const Problem& problem, const Table& table, const Team& team, int lanes,
                   std::vector<ProgramSpec::Definition> definitions) {
    const int slots = table.is_across ? lanes : 1;
    definitions.insert(definitions.end(),
                       {{"THREADS", team.threads},
                        {"BATCH", team.batch},
                        {"LANES", lanes},
                        {"HOLDS_BACK_NEXT", 1},
                        {"SLOTS", slots},
                        {"COMPUTE_IN_DOUBLE", problem.number_type() == miopenDouble},
                        {"WIDE_INDEX", problem.needs_wide_index()}});
    Sharing sharing{.training = {"kernels_cl/portable/batch_norm/training.cl", definitions},
                    .backward = {"kernels_cl/portable/batch_norm/backward.cl", definitions},
                    .number_type = problem.number_type(),
                    .threads = team.threads,
                    .lanes = lanes,
                    .column_bits = std::countr_zero(static_cast<unsigned>(team.columns)),
                    .seats = team.columns * slots,
                    .parts = team.parts};
    sharing.backward.definitions.push_back({"RECOMPUTES", problem.recomputes()});
    return sharing;
}

int power_of_two_up_to(int64_t most, int64_t wanted) {
    return static_cast<int>(std::min(std::bit_floor(static_cast<std::uint64_t>(most)),
                                     std::bit_ceil(static_cast<std::uint64_t>(wanted))));
}

/// As many as let `groups` groups run in all, unless they would be too short to pay for a second
/// launch. A thread counts its samples in a float, so `most_turns` sets a least number.
int parts_for(const Team& team, int64_t blocks, int64_t samples, int64_t groups) {
    constexpr int64_t least_turns = 4;
    constexpr int64_t most_turns = 2048;
    const int64_t turns = divide_up(samples, team.threads / team.columns);
    const int64_t parts =
        std::max(std::min(groups / blocks, turns / least_turns), divide_up(turns, most_turns));
    return static_cast<int>(std::min(parts, Grid::max_outer_groups));
}

struct General {
    using Problem = batch_norm::Problem;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.number_type(), device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        constexpr int columns_across = 32;
        const Table table(problem);
        // In fp64, a group of 256 threads has 20 KB of local memory.
        const bool has_room =
            problem.number_type() != miopenDouble || device.local_bytes >= 32 << 10;
        Team team{.threads = power_of_two_up_to(device.max_group_size,
                                                device.is_gpu && has_room ? 256 : 64),
                  .batch = 1};
        team.columns = power_of_two_up_to(
            std::min(team.threads, table.is_across ? columns_across : 1), table.feature_count());
        team.parts = parts_for(team, divide_up(table.feature_count(), team.columns),
                               table.sample_count(), 4 * device.compute_units);
        return make_plan(
            problem, table,
            sharing_of(problem, table, team, 1, {{"ONLY_CLAMPS", problem.only_clamps()}}));
    }
};

struct Packs {
    Table table;
    int lanes;
};

struct Packed {
    using Problem = batch_norm::Problem;
    using Config = Team;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({
            {device.is_gpu && device.max_group_size >= 256 && device.local_bytes >= 32 << 10,
             "a device that is a GPU, with groups of 256 threads and 32 KB"},
            arithmetic_in(problem.number_type(), device),
            packed_alike(problem),
            elementwise::worth_a_program(problem.x),
            {problem.dy.type == problem.output.type, "dy and dx of one type"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Packs in = in_packs(problem);
        const Table& table = in.table;
        const int64_t packs = table.feature_count() / (table.is_across ? in.lanes : 1);
        const int most_threads =
            device.max_group_size >= 512 && device.local_bytes >= 48 << 10 ? 512 : 256;
        const auto team_of = [&](int threads, int batch, int64_t columns, int threads_a_unit) {
            Team team{threads, batch, table.is_across ? power_of_two_up_to(columns, packs) : 1};
            team.parts = parts_for(team, divide_up(packs, team.columns), table.sample_count(),
                                   device.compute_units * threads_a_unit / threads);
            return team;
        };

        // These guesses come from timing ResNet-50 on an H100. Every group of a second launch
        // merges all the parts of its features, so few parts are best. A large group and wide rows
        // make that slower too, which only long work repays.
        const int64_t work = packs * table.sample_count() /
                             std::max<int64_t>(device.compute_units, table.is_across ? 1 : packs);
        const auto guess = [&](int threads, int64_t columns, bool splits) {
            // NVIDIA's OpenCL compiler needs this many loads in flight where there is one input.
            if (table.is_across && !problem.is_backward)
                return team_of(256, 16, columns, splits ? 256 : 0);
            return team_of(threads, 4, columns, splits ? 512 : 0);
        };
        const bool is_long = work >= 16384;
        const bool is_narrow = !is_long && packs <= 16 && !problem.is_backward;
        const int columns_guess = is_long && packs >= 32 ? 16 : 8;
        std::vector configs{
            guess(work >= 4096 ? most_threads : 256, is_narrow ? 4 : columns_guess, true)};
        // With so few samples, narrow rows cost less than a second launch does on OpenCL.
        const int most_packs = (problem.is_backward ? 1 : 2) * device.compute_units;
        if (configs.front().parts > 1 && table.sample_count() <= 4096 &&
            4 * packs >= device.compute_units && packs <= most_packs) {
            configs.insert(configs.begin(), guess(most_threads, 2, false));
        }

        for (const int threads_a_unit : {512, 1024, 256}) {
            for (const int threads : {most_threads, 256}) {
                for (const int columns : {8, 4, 16}) {
                    for (const int loads : {4, 8}) {
                        const Team team = team_of(threads, loads, columns, threads_a_unit);
                        if (std::ranges::count(configs, team) == 0) configs.push_back(team);
                    }
                }
            }
        }
        return configs;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& /*device*/, const Config& team) {
        const auto [table, lanes] = in_packs(problem);
        return make_plan(problem, table,
                         sharing_of(problem, table, team, lanes,
                                    {{"TYPE", problem.x.type},
                                     {"OUTPUT_TYPE", problem.output.type},
                                     {"ACTIVATION", problem.activation},
                                     {"FEATURE_RANK", std::ssize(table.features)},
                                     {"SAMPLE_RANK", std::ssize(table.samples)}}));
    }

    static Packs in_packs(const Problem& problem) {
        Table table(problem);
        const int widest = 16 / std::max(size_of(problem.x.type), size_of(problem.output.type));
        const int64_t run = table.is_across ? table.feature_count() : table.samples.front().length;
        const int lanes = static_cast<int>(std::gcd(run, widest));
        if (!table.is_across) table.samples.front() = table.samples.front().in_steps_of(lanes);
        return {table, lanes};
    }
};

}  // namespace

extern constexpr Solver general_solver = make_solver<General>({200, "BatchNormGeneral", {}});
extern constexpr Solver packed_solver = make_solver<Packed>({201, "BatchNormPacked", {}});

}  // namespace tandem::batch_norm
