// Attention on a CPU (kernels_cl/cpu/attention).
#include "core/ops/gemm/cpu.hpp"

#include "core/ops/attention/launch.hpp"

namespace tandem::attention {
namespace {

namespace cpu = gemm::cpu;

ProgramSpec program_of(std::string_view file, const Problem& problem, const DeviceFacts& device) {
    return cpu::program(file, problem.type(), {.output_type = problem.type()}, device);
}

struct CpuVector {
    /// A block of scores then takes half of a first-level cache.
    static constexpr int chunk = 96;
    /// An item's two to four arrays of panels fit a second-level cache of 1 MB beside its chunks.
    static constexpr int panel_floats = 32 * 1024;
    static constexpr int most_rows = 512;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = cpu::refusal(problem.type(), device);
        const int64_t tiles = divide_up(std::max(problem.query_rows(), problem.keys()), 4);
        return first_unmet({
            {of_cpu.empty(), of_cpu},
            {problem.key_heads_of_batch() * tiles <= kernel::max_narrow_index,
             "fewer than 2^33 tokens"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        if (!problem.is_backward())
            return {{launch_of(Pass::forward, "attend_panels", problem, device)}};
        return {{launch_of(Pass::dq, "dq_panels", problem, device),
                 launch_of(Pass::dkv, "dkv_panels", problem, device)}};
    }

private:
    /// Large tiles share the copying of each chunk, but every core needs some.
    static int64_t tiles_of(Pass pass, const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t items_per_core = 4;
        const cpu::RegisterTile tile(device);
        const int64_t panel_size = round_up(problem.head_size(), tile.width) * tile.columns();
        const int64_t most_panels =
            std::min<int64_t>(panel_floats / panel_size, most_rows / tile.columns());
        const int64_t panels = divide_up(resident_rows(problem, pass), tile.columns());
        const int64_t wanted =
            divide_up(items_per_core * device.compute_units, problem.key_heads_of_batch());
        return std::clamp(wanted, divide_up(panels, most_panels), panels);
    }

    static Launch launch_of(Pass pass, std::string_view kernel, const Problem& problem,
                            const DeviceFacts& device) {
        const int64_t tiles = tiles_of(pass, problem, device);
        const int panel = cpu::RegisterTile(device).columns();
        Launch launch{program_of(pass == Pass::forward ? "kernels_cl/cpu/attention/forward.cl"
                                                       : "kernels_cl/cpu/attention/backward.cl",
                                 problem, device),
                      kernel,
                      {1, {problem.key_heads_of_batch() * tiles, 1, 1}},
                      arguments_of(problem)};
        launch.program.define({{"CHUNK", chunk},
                               {"PANEL_LINES", panel_floats / panel},
                               {"MAX_PANELS", most_rows / panel}});
        launch.arguments.emplace_back(constant(kernel::AttentionGrid{
            kernel::fast_divmod(1), kernel::fast_divmod(tiles), kernel::fast_divmod(1)}));
        return launch;
    }
};

/// Decoding: a few queries against a cache.
struct CpuFewQueries {
    static constexpr int most_queries = 4;

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = cpu::refusal(problem.type(), device);
        const auto has_whole_vectors = [&](Slot place) {
            const Tensor& tensor = *problem.tensors[place];
            return tensor.strides[3] == 1 &&
                   tensor.lengths[3] % cpu::RegisterTile(device).width == 0;
        };
        return first_unmet({
            {of_cpu.empty(), of_cpu},
            {!problem.is_backward() && !problem.has(slot::seed), "a forward pass without dropout"},
            {problem.query_rows() <= most_queries, "at most 4 queries for each key head"},
            {std::ranges::all_of(std::array{slot::q, slot::k, slot::v, slot::o}, has_whole_vectors),
             "contiguous rows of whole vectors"},
        });
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        Launch launch{program_of("kernels_cl/cpu/attention/few_queries.cl", problem, device),
                      "attend_few_queries",
                      {1, {problem.key_heads_of_batch(), 1, 1}},
                      arguments_of(problem)};
        launch.program.define({{"MAX_QUERIES", most_queries}});
        return {{launch}};
    }
};

}  // namespace

extern constexpr Solver cpu_few_queries_solver =
    make_solver<CpuFewQueries>({1904, "AttentionCpuFewQueries"});
extern constexpr Solver cpu_vector_solver = make_solver<CpuVector>({1903, "AttentionCpuVector"});

}  // namespace tandem::attention
