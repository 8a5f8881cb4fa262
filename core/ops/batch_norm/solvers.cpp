// Batch norm's solvers. Two run kernels_cl/portable/batch_norm, in which a group of threads shares
// a block of features. The general one is told types, strides and activation at run time, so that
// one program serves them all. The packed one fixes them, and moves 16 bytes at a time where it
// can. In the solver for CPUs, each core streams through whole rows with its widest vectors.
#include <bit>
#include <climits>
#include <numeric>

#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/batch_norm/statistics.hpp"

namespace tandem::batch_norm {
namespace {

/// The axes of a problem, sorted into those that tell features apart and those that a mean is over.
struct Table {
    explicit Table(const Problem& problem) {
        const elementwise::Axes axes = elementwise::merged_axes(problem.tensors());
        for (const elementwise::Axis& axis : axes)
            (axis.strides[NORM_SCALE] != 0 ? features : samples).push_back(axis);
        if (features.empty()) features.emplace_back();
        is_across = axes.front().strides[NORM_SCALE] != 0;
    }

    [[nodiscard]] int64_t feature_count() const { return count_of(features); }
    [[nodiscard]] int64_t sample_count() const { return count_of(samples); }

    elementwise::Axes features;
    elementwise::Axes samples;
    bool is_across;  ///< Whether neighbours in x belong to different features.
};

/// How a solver shares the table among groups, and what they run.
struct Partition {
    ProgramSpec training;
    ProgramSpec backward;
    DataType number_type;  ///< The programs' `real`.
    int threads = 1;
    int lanes = 1;  ///< Elements in each aligned access to the data.
    int column_bits = 0;
    int64_t features = 1;  ///< Features in a group.
    int64_t parts = 1;     ///< The most groups that share the samples of a feature.
};

kernel::BatchNorm shape_of(const Problem& problem, const Table& table, const Partition& partition) {
    // Parts then start on a cache line, if their feature does.
    constexpr int64_t granule = 16;
    kernel::BatchNorm shape{};
    shape.walk = elementwise::make_split_walk(table.features, table.samples);
    shape.features = elementwise::walk_size_of(table.features);
    shape.samples = elementwise::walk_size_of(table.samples);
    shape.values = problem.x.element_count() / table.feature_count();
    shape.part_length = round_up(divide_up(table.sample_count(), partition.parts), granule);
    shape.parts = static_cast<int>(divide_up(table.sample_count(), shape.part_length));
    shape.column_bits = partition.column_bits;
    std::ranges::transform(problem.tensors(), shape.types, &Tensor::type);
    shape.activation = problem.activation;
    shape.statistics =
        (problem.has_saved ? HAS_SAVED : 0) | (problem.has_running ? HAS_RUNNING : 0);
    return shape;
}

/// The tensor of a buffer that has an element for each of x's, or null.
const Tensor* data_in(const Problem& problem, Slot place) {
    if (place == slot::x || place == slot::residual) return &problem.x;
    if (place == slot::dy || place == slot::residual_gradient) return &problem.dy;
    return place == slot::output ? &problem.output : nullptr;
}

bool is_used_to_reduce(Slot place, bool is_backward) {
    if (!is_backward) return place == slot::x;
    return place != slot::output && place != slot::scale_gradient && place != slot::bias_gradient;
}

/// Whether the training kernel does, which needs a byte of the mask for each vector.
bool writes_mask(const Problem& problem, int lanes) {
    return problem.has_mask && !problem.is_backward && lanes == CHAR_BIT;
}

Launch mask_launch(const Tensor& y, int threads) {
    const int64_t elements = y.element_count();
    return {
        .program = {"kernels_cl/portable/batch_norm/mask.cl",
                    {{"THREADS", threads},
                     {"TYPE", y.type},
                     {"COMPUTE_IN_DOUBLE", y.type == miopenDouble},
                     {"WIDE_INDEX", 1}}},
        .kernel = "make_mask",
        .grid = elementwise::grid_of(threads, divide_up(elements, CHAR_BIT * threads)),
        .arguments = {constant(elements), BufferArgument{slot::output}, BufferArgument{slot::mask}},
        .is_dependent_launch = true};
}

Launch launch_of(const Problem& problem, const Partition& partition, const kernel::BatchNorm& shape,
                 bool is_backward) {
    Launch launch{
        .program = is_backward ? partition.backward : partition.training,
        .kernel = is_backward ? "differentiate" : "train",
        .grid = elementwise::grid_of(partition.threads,
                                     divide_up(shape.features.count, partition.features)),
        .arguments = {constant(shape), scalars_as<kernel::BatchNormScalars>(partition.number_type)},
        .is_dependent_launch = true,
    };
    launch.grid.groups[2] = shape.parts;
    const auto add = [&](std::initializer_list<Slot> slots) {
        for (const Slot each : slots) {
            const Tensor* data = data_in(problem, each);
            BufferArgument buffer =
                data != nullptr ? elementwise::vector_buffer(each, data->type, partition.lanes)
                                : BufferArgument{each};
            // Each buffer adds 0.3 microseconds to a launch on NVIDIA's OpenCL driver.
            if (shape.stage == STAGE_REDUCE && !is_used_to_reduce(each, is_backward))
                buffer = {slot::none};
            launch.arguments.emplace_back(buffer);
        }
    };
    // In the order of the kernels' parameters.
    const Slot summand = is_backward && problem.has_mask ? slot::mask : slot::residual;
    add({slot::x, slot::output, summand, slot::scale, slot::bias, slot::saved_mean,
         slot::saved_inverse});
    launch.arguments.emplace_back(problem.has_given
                                      ? BufferArgument{slot::statistics}
                                      : BufferArgument{temporary_slot, elementwise::widest_access});
    if (is_backward) {
        add({slot::dy, slot::residual_gradient, slot::scale_gradient, slot::bias_gradient});
    } else {
        add({slot::old_mean, slot::old_variance, slot::new_mean, slot::new_variance});
        if (writes_mask(problem, partition.lanes)) add({slot::mask});
    }
    return launch;
}

/// What the fast solvers need of the tensors.
Requirement packed_alike(const Problem& problem) {
    const Tensor& x = problem.x;
    const auto lies_as_x = [&](const Tensor& tensor) {
        return tensor.strides == x.strides && tensor.vector_length == x.vector_length;
    };
    return {(x.is_packed_channels_first() || x.is_packed_channels_last()) &&
                lies_as_x(problem.output) && lies_as_x(problem.dy),
            "data that is all packed with channels first, or all with channels last"};
}

/// Where vectors lie along the samples, the samples of `table` count whole vectors.
Plan make_plan(const Problem& problem, const Table& table, const Partition& partition,
               const DeviceFacts& device) {
    kernel::BatchNorm shape = shape_of(problem, table, partition);
    Plan plan;
    const auto add = [&](int stage, bool is_backward) {
        shape.stage = stage;
        plan.launches.push_back(launch_of(problem, partition, shape, is_backward));
    };
    const StoredParts parts{shape.parts, table.feature_count(), partition.number_type};
    if (problem.only_measures) {
        plan.reserve(parts.bytes());
        add(STAGE_REDUCE, false);
        plan.launches.push_back(merge_of(parts, problem.x.type, {slot::statistics}, device));
        return plan;
    }
    if (shape.parts == 1 || problem.has_given) {
        add(problem.has_given ? STAGE_APPLY : STAGE_WHOLE, problem.is_backward);
    } else {
        // The parts' moments come first, and then backward's sums.
        plan.reserve(2 * parts.bytes());
        if (problem.recomputes()) add(STAGE_REDUCE, false);
        add(STAGE_REDUCE, problem.is_backward);
        add(STAGE_APPLY, problem.is_backward);
    }
    if (problem.has_mask && !problem.is_backward && !writes_mask(problem, partition.lanes))
        plan.launches.push_back(mask_launch(problem.output, partition.threads));
    return plan;
}

struct Team {
    int threads;
    int batch;    ///< Loads that a thread has in flight for each input.
    int columns;  ///< Vectors of features in a group: a power of two.
    int parts;

    bool operator==(const Team&) const = default;
};

Partition partition_of(const Problem& problem, const Table& table, const Team& team, int lanes,
                       std::vector<ProgramSpec::Definition> definitions) {
    const int slots = table.is_across ? lanes : 1;
    definitions.insert(definitions.end(),
                       {{"THREADS", team.threads},
                        {"BATCH", team.batch},
                        {"LANES", lanes},
                        {"HOLDS_BACK_NEXT", 1},
                        {"SLOTS", slots},
                        {"RESIDUAL", problem.has_residual},
                        {"COMPUTE_IN_DOUBLE", problem.number_type() == miopenDouble},
                        {"WIDE_INDEX", problem.needs_wide_index()}});
    Partition partition{.training = {"kernels_cl/portable/batch_norm/training.cl", definitions},
                        .backward = {"kernels_cl/portable/batch_norm/backward.cl", definitions},
                        .number_type = problem.number_type(),
                        .threads = team.threads,
                        .lanes = lanes,
                        .column_bits = std::countr_zero(static_cast<unsigned>(team.columns)),
                        .features = team.columns * slots,
                        .parts = team.parts};
    partition.training.define(
        {{"HAS_GIVEN", problem.has_given}, {"WRITES_MASK", writes_mask(problem, lanes)}});
    partition.backward.define(
        {{"RECOMPUTES", problem.recomputes()}, {"READS_MASK", problem.has_mask}});
    return partition;
}

int power_of_two_up_to(int64_t most, int64_t wanted) {
    return static_cast<int>(std::min(std::bit_floor(static_cast<std::uint64_t>(most)),
                                     std::bit_ceil(static_cast<std::uint64_t>(wanted))));
}

/// As many parts as let `groups` groups run in all, unless they would be too short to pay for a
/// second launch. A thread counts its samples in a float, so `most_turns` sets a least number.
int parts_for(const Team& team, int64_t blocks, int64_t samples, int64_t groups) {
    constexpr int64_t least_turns = 4;
    constexpr int64_t most_turns = 2048;
    const int64_t turns = divide_up(samples, team.threads / team.columns);
    const int64_t parts =
        std::max(std::min(groups / blocks, turns / least_turns), divide_up(turns, most_turns));
    return static_cast<int>(std::min(parts, Grid::max_outer_groups));
}

struct General {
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
            partition_of(problem, table, team, 1, {{"ONLY_CLAMPS", problem.only_clamps()}}),
            device);
    }
};

struct Packed {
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

    static std::vector<Team> configs(const Problem& problem, const DeviceFacts& device) {
        Table table(problem);
        const int lanes = vectorise(problem, table);
        const int64_t vectors = table.feature_count() / (table.is_across ? lanes : 1);
        const int most_threads =
            device.max_group_size >= 512 && device.local_bytes >= 48 << 10 ? 512 : 256;
        const auto team_of = [&](int threads, int batch, int64_t columns, int threads_a_unit) {
            Team team{threads, batch, table.is_across ? power_of_two_up_to(columns, vectors) : 1};
            team.parts = parts_for(team, divide_up(vectors, team.columns), table.sample_count(),
                                   device.compute_units * threads_a_unit / threads);
            return team;
        };

        // The guesses come from timing ResNet-50 on an H100. Every group of a second launch
        // merges all the parts of its features, so few parts are best. A large group and wide rows
        // make that slower too, which only long work repays.
        const int64_t work = vectors * table.sample_count() /
                             std::max<int64_t>(device.compute_units, table.is_across ? 1 : vectors);
        const auto guess = [&](int threads, int64_t columns, bool splits) {
            // NVIDIA's OpenCL compiler needs this many loads in flight where there is one input.
            if (table.is_across && !problem.is_backward)
                return team_of(256, problem.has_residual ? 8 : 16, columns, splits ? 256 : 0);
            return team_of(threads, 4, columns, splits ? 512 : 0);
        };
        const bool is_long = work >= 16384;
        const bool is_narrow = !is_long && vectors <= 16 && !problem.is_backward;
        const int columns_guess = is_long && vectors >= 32 ? 16 : 8;
        std::vector configs{
            guess(work >= 4096 ? most_threads : 256, is_narrow ? 4 : columns_guess, true)};
        // With nothing to merge, many short parts can follow each other through the tensor.
        if (problem.has_given) configs.front() = team_of(256, 4, 32, 8192);
        // With so few samples, narrow rows cost less than a second launch does on OpenCL.
        const int most_vectors = (problem.is_backward ? 1 : 2) * device.compute_units;
        if (configs.front().parts > 1 && !problem.has_given && table.sample_count() <= 4096 &&
            4 * vectors >= device.compute_units && vectors <= most_vectors) {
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
        if (device.has_few_registers)
            std::ranges::stable_partition(configs,
                                          [](const Team& team) { return team.batch <= 4; });
        return configs;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Team& team) {
        Table table(problem);
        const int lanes = vectorise(problem, table);
        return make_plan(problem, table,
                         partition_of(problem, table, team, lanes,
                                      {{"TYPE", problem.x.type},
                                       {"OUTPUT_TYPE", problem.output.type},
                                       {"ACTIVATION", problem.activation},
                                       {"FEATURE_RANK", std::ssize(table.features)},
                                       {"SAMPLE_RANK", std::ssize(table.samples)}}),
                         device);
    }

    /// Returns the vectors' width, and makes samples that lie along them count whole vectors.
    static int vectorise(const Problem& problem, Table& table) {
        const int widest = 16 / std::max(size_of(problem.x.type), size_of(problem.output.type));
        const int64_t contiguous =
            table.is_across ? table.feature_count() : table.samples.front().length;
        const int lanes = static_cast<int>(std::gcd(contiguous, widest));
        if (!table.is_across) table.samples.front() = table.samples.front().in_steps_of(lanes);
        return lanes;
    }
};

struct Cpu {
    struct Config {
        int features;  ///< Features in a group: a power of two.
        int parts;
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const DataType type = problem.x.type;
        return first_unmet({
            {!device.is_gpu && !device.emulates_gpu, "a device that is a CPU, and emulates no GPU"},
            arithmetic_in(miopenDouble, device),
            packed_alike(problem),
            elementwise::worth_a_program(problem.x),
            {problem.number_type() == miopenFloat, "no fp64 tensor"},
            {problem.dy.type == type && problem.output.type == type, "data of one type"},
            {!(problem.has_mask && problem.is_backward), "no mask to read"},
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Table table(problem);
        if (!table.is_across) return {{1, parts_for(table, 1, device)}};
        const int guess = features_for(table, device);
        std::vector<Config> configs{{guess, parts_for(table, guess, device)}};
        for (const int features : {MAX_CPU_FEATURES, 256, 64}) {
            if (features != guess)
                configs.push_back({features, parts_for(table, features, device)});
        }
        return configs;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Table table(problem);
        if (!table.is_across && table.samples.size() == 1) table.samples.emplace_back();
        const ProgramSpec program{"kernels_cl/cpu/batch_norm/kernels.cl",
                                  {{"TYPE", problem.x.type},
                                   {"OUTPUT_TYPE", problem.x.type},
                                   {"WIDTH", std::clamp(device.vector_width, 4, 16)},
                                   {"WIDE_INDEX", 1},
                                   {"COMPUTE_IN_DOUBLE", 1},
                                   {"ACTIVATION", problem.activation},
                                   {"RESIDUAL", problem.has_residual},
                                   {"HAS_GIVEN", problem.has_given},
                                   {"ACROSS", table.is_across}}};
        return make_plan(problem, table,
                         {.training = program,
                          .backward = program,
                          .number_type = miopenDouble,
                          .column_bits = std::countr_zero(static_cast<unsigned>(config.features)),
                          .features = config.features,
                          .parts = config.parts},
                         device);
    }

    /// Whole rows stream best. But if each core has features of its own, one launch does it all,
    /// which counts for more while the tensor is small.
    static int features_for(const Table& table, const DeviceFacts& device) {
        constexpr int64_t small_elements = 1 << 21;
        constexpr int64_t least_features = 32;
        const int64_t per_core = table.feature_count() / device.compute_units;
        if (per_core < least_features ||
            table.feature_count() * table.sample_count() >= small_elements) {
            return MAX_CPU_FEATURES;
        }
        return static_cast<int>(
            std::bit_floor(std::min<std::uint64_t>(per_core, MAX_CPU_FEATURES)));
    }

    /// A group that has all the samples of its features may find them in its cache the second
    /// time, so they are cut into parts only to give every core an equal share.
    static int parts_for(const Table& table, int64_t features, const DeviceFacts& device) {
        constexpr int64_t least_elements = 1 << 14;
        constexpr int64_t blocks_that_even_out = 8;
        const int64_t cores = device.compute_units;
        const int64_t blocks = divide_up(table.feature_count(), features);
        if (blocks >= blocks_that_even_out * cores) return 1;
        const int64_t elements = table.sample_count() * std::min(features, table.feature_count());
        return static_cast<int>(
            std::min(cores / std::gcd(blocks, cores), divide_up(elements, least_elements)));
    }
};

constexpr Solver general_solver = make_solver<General>({200, "BatchNormGeneral"});
constexpr Solver packed_solver = make_solver<Packed>({201, "BatchNormPacked"});
constexpr Solver cpu_solver = make_solver<Cpu>({202, "BatchNormCpu"});

}  // namespace

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{&cpu_solver, &packed_solver,
                                                       &general_solver};
    return in_order_of_preference;
}

}  // namespace tandem::batch_norm
