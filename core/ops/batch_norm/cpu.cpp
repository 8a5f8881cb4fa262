// The solver for CPUs, in which each core streams through whole lines with its widest vectors.
#include <bit>
#include <numeric>

#include "core/ops/batch_norm/table.hpp"

namespace tandem::batch_norm {
namespace {

struct Cpu {
    using Problem = batch_norm::Problem;

    struct Config {
        int seats;  ///< Features in a group: a power of two.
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
        });
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const Table table(problem);
        if (!table.is_across) return {{1, parts_for(table, 1, device)}};
        const int guess = seats_for(table, device);
        std::vector<Config> configs{{guess, parts_for(table, guess, device)}};
        for (const int seats : {MAX_CPU_SEATS, 256, 64}) {
            if (seats != guess) configs.push_back({seats, parts_for(table, seats, device)});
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
                                   {"ACROSS", table.is_across}}};
        return make_plan(problem, table,
                         {.training = program,
                          .backward = program,
                          .number_type = miopenDouble,
                          .column_bits = std::countr_zero(static_cast<unsigned>(config.seats)),
                          .seats = config.seats,
                          .parts = config.parts});
    }

    /// Whole lines stream best. But if each core has features of its own, one launch does it all,
    /// which counts for more while the tensor is small.
    static int seats_for(const Table& table, const DeviceFacts& device) {
        constexpr int64_t small_elements = 1 << 21;
        constexpr int64_t least_seats = 32;
        const int64_t share = table.feature_count() / device.compute_units;
        if (share < least_seats || table.feature_count() * table.sample_count() >= small_elements) {
            return MAX_CPU_SEATS;
        }
        return static_cast<int>(std::bit_floor(std::min<std::uint64_t>(share, MAX_CPU_SEATS)));
    }

    /// A group that has all the samples of its features may find them in its cache the second
    /// time, so they are cut into parts only to give every core an equal share.
    static int parts_for(const Table& table, int64_t seats, const DeviceFacts& device) {
        constexpr int64_t least_elements = 1 << 14;
        constexpr int64_t blocks_that_even_out = 8;
        const int64_t cores = device.compute_units;
        const int64_t blocks = divide_up(table.feature_count(), seats);
        if (blocks >= blocks_that_even_out * cores) return 1;
        const int64_t elements = table.sample_count() * std::min(seats, table.feature_count());
        return static_cast<int>(
            std::min(cores / std::gcd(blocks, cores), divide_up(elements, least_elements)));
    }
};

}  // namespace

extern constexpr Solver cpu_solver = make_solver<Cpu>({202, "BatchNormCpu", {}});

}  // namespace tandem::batch_norm
