// Attention on any GPU, on its matrix instructions or on plain multiply-adds
// (kernels_cl/portable/attention/tiles.cl).
#include "core/ops/attention/tile_layout.hpp"

namespace tandem::attention {
namespace {

constexpr int vector_bytes = 16;

bool has_whole_vectors(const Problem& problem) {
    const int vector = vector_bytes / size_of(problem.type());
    return std::ranges::all_of(data_slots, [&](Slot place) {
        if (!problem.has(place)) return true;
        const auto& [type, lengths, strides, block] = *problem.tensors[place];
        return strides[3] == 1 && (strides[0] | strides[1] | strides[2] | lengths[3]) % vector == 0;
    });
}

/// The scores' product, for the GEMM layer's choice of an atom and its definitions.
gemm::Gemm gemm_of(const Problem& problem) {
    gemm::Gemm gemm(1, gemm::index_shape(1, {1, 1, problem.query_rows()}),
                    static_cast<int>(problem.keys()), static_cast<int>(problem.key_size()),
                    problem.type(), {.output_type = problem.type()});
    gemm.has_wide_index = problem.needs_wide_index();
    return gemm;
}

std::vector<std::string_view> products_on(const gemm::Atom& atom, const DeviceFacts& device) {
    if (!atom.is_matrix) return {"kernels_cl/portable/attention/fma_products.cl"};
    std::string_view chain = "kernels_cl/amd/chain.cl";
    if (device.matrix_unit == MatrixUnit::nvidia_mma) chain = "kernels_cl/nvidia/mma_chain.cl";
    if (device.matrix_unit == MatrixUnit::intel_dpas) chain = "kernels_cl/intel/dpas_chain.cl";
    return {"kernels_cl/portable/attention/gemm_tile.cl", atom.file, chain,
            "kernels_cl/portable/attention/matrix_products.cl"};
}

/// The key heads that one launch takes, counted through the whole batch.
struct HeadRange {
    int64_t first;
    int64_t count;
};

Launch launch_of(Pass pass, const TileShape& shape, int splits, HeadRange heads,
                 const TileWork& work) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kernels{{
        {"kernels_cl/portable/attention/forward.cl", "attend_tiles"},
        {"kernels_cl/portable/attention/dq.cl", "dq_tiles"},
        {"kernels_cl/portable/attention/dkv.cl", "dkv_tiles"},
    }};
    const auto& [file, kernel] = kernels[static_cast<int>(pass)];
    const Problem& problem = work.problem;
    const TileLayout layout(shape, pass, work);
    Launch launch{gemm_of(problem).program(file, {true, 1}),
                  kernel,
                  {layout.threads(), {heads.count * layout.groups_for_each_head() * splits, 1, 1}},
                  arguments_of(problem, work.has_vectors ? vector_bytes : 1)};
    launch.arguments.emplace_back(constant(kernel::AttentionGrid{
        kernel::fast_divmod(shape.slices), kernel::fast_divmod(layout.tiles()),
        kernel::fast_divmod(splits), static_cast<int>(heads.first)}));
    launch.arguments.emplace_back(
        BufferArgument{pass == Pass::forward && splits == 1 ? empty_slot : temporary_slot});
    launch.program.parts = products_on(work.atom, work.device);
    std::ranges::copy(work.atom.definitions, std::back_inserter(launch.program.definitions));
    layout.define(launch);
    if (pass == Pass::forward) launch.program.define({{"STORES_PARTIALS", splits > 1}});
    if (pass == Pass::dq) launch.program.define({{"SAVES_PEAKS", problem.has(slot::peaks)}});
    return launch;
}

Plan forward_plan(const TileShape& shape, int splits, const TileWork& work) {
    const Problem& problem = work.problem;
    const int64_t heads = problem.key_heads_of_batch();
    Plan plan{{launch_of(Pass::forward, shape, splits, {0, heads}, work)}};
    if (splits == 1) return plan;

    const int64_t rows = heads * problem.query_rows();
    const int threads = std::min(work.device.max_group_size, 128);
    plan.temporary_bytes =
        rows * splits * (problem.value_size() + PARTIAL_STATISTICS) * size_of(miopenFloat);
    plan.launches.push_back(
        {{"kernels_cl/portable/attention/merge.cl", {{"THREADS", threads}, {"WIDE_INDEX", 1}}},
         "merge_splits",
         {threads, {rows, 1, 1}},
         plan.launches.front().arguments});
    return plan;
}

/// The heads take turns if their deltas would not all fit the handle's scratch.
Plan backward_plan(const TileShape& of_queries, const TileShape& of_keys, const TileWork& work) {
    const int64_t heads = work.problem.key_heads_of_batch();
    const int64_t bytes_of_head = work.problem.query_rows() * size_of(miopenFloat);
    const int64_t at_once = std::min(heads, Plan::max_scratch_bytes / bytes_of_head);
    Plan plan{.temporary_bytes = at_once * bytes_of_head};
    for (int64_t first = 0; first < heads; first += at_once) {
        const HeadRange range{first, std::min(at_once, heads - first)};
        plan.launches.push_back(launch_of(Pass::dq, of_queries, 1, range, work));
        plan.launches.push_back(launch_of(Pass::dkv, of_keys, 1, range, work));
    }
    return plan;
}

template <auto atom_for>
struct Tiles {
    struct Config {
        TileShape of_queries;
        TileShape of_keys;  ///< Of the backward pass's second kernel.
        int splits;
        int has_vectors;  ///< Without them, the buffers may have any offset.
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const gemm::Atom atom = atom_for(gemm_of(problem), device);
        if (!atom.needs.empty()) return atom.needs;
        // A grid has at most 4 threads for each row of a tile, in each slice of 32 columns or more.
        const int64_t tokens = problem.key_heads_of_batch() *
                               round_up(std::max(problem.query_rows(), problem.keys()), 256);
        return first_unmet({
            {atom.is_matrix || device.max_group_size >= 64, "a device with groups of 64 threads"},
            {tokens <= Grid::max_threads / 4 / divide_up(problem.head_size(), 32) &&
                 problem.query_rows() * size_of(miopenFloat) <= Plan::max_scratch_bytes,
             "at most 2^24 queries for each key head, and a grid of fewer than 2^32 threads"},
            {!configs_of({problem, atom, device, has_whole_vectors(problem)}).empty(),
             "a head whose tiles fit the local memory"},
        });
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        const gemm::Atom atom = atom_for(gemm_of(problem), device);
        std::vector<Config> list = configs_of({problem, atom, device, has_whole_vectors(problem)});
        if (list.front().has_vectors == 0) return list;
        list.push_back(configs_of({problem, atom, device, false}).front());
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        const gemm::Atom atom = atom_for(gemm_of(problem), device);
        const TileWork work{problem, atom, device, config.has_vectors != 0};
        return problem.is_backward() ? backward_plan(config.of_queries, config.of_keys, work)
                                     : forward_plan(config.of_queries, config.splits, work);
    }

private:
    /// The backward pass's kernels do not affect each other, so each varies beside the other's
    /// best.
    static std::vector<Config> configs_of(const TileWork& work) {
        constexpr int most_shapes = 5;
        const auto shapes_of = [&](Pass pass) {
            std::vector<TileShape> shapes = TileLayout::best_shapes(pass, work);
            if (shapes.size() > most_shapes) shapes.resize(most_shapes);
            return shapes;
        };
        std::vector<Config> list;
        if (!work.problem.is_backward()) {
            for (const TileShape& shape : shapes_of(Pass::forward)) {
                const int splits = TileLayout(shape, Pass::forward, work).best_splits();
                list.push_back({shape, {}, splits, work.has_vectors});
                if (splits > 1 && list.size() == 1)
                    list.push_back({shape, {}, splits / 2, work.has_vectors});
            }
            return list;
        }
        const std::vector<TileShape> of_queries = shapes_of(Pass::dq);
        const std::vector<TileShape> of_keys = shapes_of(Pass::dkv);
        if (of_queries.empty() || of_keys.empty()) return list;
        for (const TileShape& shape : of_queries)
            list.push_back({shape, of_keys.front(), 1, work.has_vectors});
        for (const TileShape& shape : std::span(of_keys).subspan(1))
            list.push_back({of_queries.front(), shape, 1, work.has_vectors});
        return list;
    }
};

}  // namespace

extern constexpr Solver tiled_solver =
    make_solver<Tiles<gemm::Atom::fma>>({1901, "AttentionTiled"});
extern constexpr Solver matrix_solver =
    make_solver<Tiles<gemm::Atom::matrix>>({1902, "AttentionMatrixCore"});

}  // namespace tandem::attention
