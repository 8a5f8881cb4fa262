// Matmul on any device (kernels_cl/portable/matmul).
#include "core/ops/gemm/tiles.hpp"
#include "core/ops/matmul/lowering.hpp"

namespace tandem::matmul {
namespace {

/// The solver that takes every matmul. The others only have to beat it.
struct General {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({arithmetic_in(problem.a.type, device)});
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        // Past so many groups, threads loop.
        constexpr int64_t max_groups = int64_t{1} << 20;
        const int threads = std::min(device.max_group_size, 64);
        const auto [gemm, matmul, slots] = Lowered(problem, false);
        Launch launch{gemm.program("kernels_cl/portable/matmul/general.cl", {true, 1}),
                      "multiply_general",
                      {threads,
                       {std::min(divide_up(problem.m() * problem.n(), threads), max_groups),
                        std::min<int64_t>(gemm.shape.batch, Grid::max_outer_groups), 1}},
                      {constant(matmul), constant(gemm.shape), BufferArgument{slot::a},
                       BufferArgument{slot::b}}};
        launch.program.define({{"THREADS", threads}});
        gemm::append_epilogue_arguments(launch.arguments, problem.c.type);
        return {.launches = {launch}};
    }
};

template <auto atom_for>
struct Tiles {
    struct Config {
        gemm::TileConfig tile;
        int has_vectors;  ///< Without them, the buffers may have any offset.
    };

    static gemm::TiledGemm tiled(const Problem& problem, const DeviceFacts& device,
                                 bool has_vectors = true) {
        Lowered lowered(problem);
        lowered.gemm.stores_vectors = has_vectors;
        const auto access = [&](auto operand) {
            return gemm::TileLoader::widest(
                atom_for == gemm::Atom::matrix, problem.a.type,
                [&](int vector) { return (lowered.*operand)(has_vectors ? vector : 1); });
        };
        return {atom_for,
                lowered.gemm,
                {"kernels_cl/portable/matmul/tiles.cl",
                 "multiply_tile",
                 {constant(lowered.matmul)},
                 access(&Lowered::a_access),
                 access(&Lowered::b_access),
                 lowered.slots},
                device};
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        // On a CPU the general solver is several times as fast, and is the only other.
        if (!device.is_gpu && !device.emulates_gpu && !widens_to_float(problem.a.type))
            return "a device that is a GPU, for fp64 and int8";
        return tiled(problem, device).refusal();
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        std::vector<Config> list;
        for (const gemm::TileConfig& tile : tiled(problem, device).configs())
            list.push_back({tile, 1});
        const gemm::TileConfig gathering = tiled(problem, device, false).configs().front();
        list.push_back({{gathering.m, gathering.n, 1}, 0});
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Plan plan;
        tiled(problem, device, config.has_vectors != 0).append(plan, config.tile);
        return plan;
    }
};

/// A few columns are a few rows of the transpose.
struct FewRows {
    struct Config {
        int splits;
    };

    static constexpr int most_rows = 8;
    static constexpr int threads = 128;
    static constexpr int loads = 4;

    /// How the threads of a group lie over B.
    struct Layout {
        explicit Layout(const Problem& problem)
            : lowered(problem, problem.n() < problem.m()),
              b(lowered.b_access(
                  std::min(8, gemm::TileLoader::vector_bytes / size_of(problem.a.type)))),
              k_threads(b.along_second ? 32 : 8),
              step(k_threads * (b.along_second ? b.width : loads)),
              tiles(divide_up(lowered.gemm.shape.n,
                              threads / k_threads * (b.along_second ? loads : b.width))) {}

        Lowered lowered;
        gemm::MatrixAccess b;
        int k_threads;
        int step;
        int64_t tiles;
    };

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Layout layout(problem);
        return first_unmet({
            {device.max_group_size >= threads, "a device with groups of 128 threads"},
            arithmetic_in(problem.a.type, device),
            {layout.lowered.gemm.m() <= most_rows, "at most 8 rows or columns"},
            {layout.lowered.gemm.shape.batch <= Grid::max_outer_groups &&
                 layout.tiles * threads <= Grid::max_threads,
             "at most 65535 matrices, of fewer than 2^29 columns"},
        });
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    /// Enough groups to keep the memory busy, while each still has a few steps.
    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        constexpr int least_steps = 4;
        const Layout layout(problem);
        const gemm::Gemm& gemm = layout.lowered.gemm;
        const int most = gemm.accumulates_floats()
                             ? std::clamp(gemm.shape.k / layout.step / least_steps, 1,
                                          gemm::max_splits(gemm.results()))
                             : 1;
        std::vector<Config> list;
        for (const int per_unit : {6, 12, 2}) {
            const auto splits = static_cast<int>(std::clamp<int64_t>(
                per_unit * device.compute_units / (layout.tiles * gemm.shape.batch), 1, most));
            if (std::ranges::count(list, splits, &Config::splits) == 0) list.push_back({splits});
        }
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        auto [lowered, b, k_threads, step, tiles] = Layout(problem);
        gemm::Gemm& gemm = lowered.gemm;
        gemm.split_k(config.splits, step);
        const gemm::MatrixAccess a = lowered.a_access(step / k_threads);
        const int element_bytes = size_of(gemm.type);
        const int a_width =
            a.along_second && a.width * element_bytes <= gemm::TileLoader::vector_bytes ? a.width
                                                                                        : 1;
        constexpr gemm::MatrixAccess output{true, 1};

        Launch launch{gemm.program("kernels_cl/portable/matmul/few_rows.cl", output),
                      "multiply_few_rows",
                      {threads, {tiles, gemm.shape.batch, gemm.shape.splits}},
                      {constant(lowered.matmul), constant(gemm.shape),
                       BufferArgument{lowered.slots[0], a_width * element_bytes},
                       BufferArgument{lowered.slots[1], b.width * element_bytes},
                       BufferArgument{temporary_slot}}};
        launch.program.define(
            {{"THREADS", threads},
             {"K_THREADS", k_threads},
             {"ROWS", std::bit_ceil<unsigned>(gemm.m())},
             {"A_WIDTH", a_width},
             {"B_ALONG_K", b.along_second},
             {"B_WIDTH", b.width},
             gemm::promotion_for(gemm.type == miopenInt8 ? 0
                                                         : gemm.shape.k_per_split / k_threads)});
        gemm::append_epilogue_arguments(launch.arguments, gemm.output_type());
        Plan plan{.launches = {launch}};
        if (gemm.shape.splits > 1) gemm.append_reduction(plan, output, device);
        return plan;
    }
};

/// The library sums its whole K in one chain, whose error grows with its length. So it is given K
/// in slices, whose sums it adds up in temporary memory, and a last launch applies the epilogue.
struct Clblast {
    static constexpr int64_t slice = MAX_CHAIN / 2;

    /// Nothing, unless one of the matrix's two strides is 1 and the other spans that axis.
    static std::optional<LibraryGemm::Matrix> matrix_of(const Problem& problem, Slot place) {
        const Extents& strides = (place == slot::a ? problem.a : problem.b).strides;
        gemm::Mode outer{place == slot::a ? problem.m() : problem.k(), strides[Problem::row_axis]};
        gemm::Mode inner{place == slot::a ? problem.k() : problem.n(),
                         strides[Problem::column_axis]};
        for (const bool is_transposed : {false, true}) {
            const int64_t leading = outer.length > 1 ? outer.stride : inner.length;
            if ((inner.stride == 1 || inner.length == 1) && leading >= inner.length)
                return LibraryGemm::Matrix{
                    {place, size_of(miopenFloat)}, leading, strides[2], is_transposed};
            std::swap(outer, inner);
        }
        return std::nullopt;
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return first_unmet({
            {device.has_gemm_library, "a device on OpenCL, and CLBlast installed"},
            {problem.a.type == miopenFloat, "fp32 data"},
            {matrix_of(problem, slot::a) && matrix_of(problem, slot::b) &&
                 problem.c.lengths[1] == 1,
             "a stride of 1 in a and in b, and one axis of batch"},
            {problem.k() <= slice * slice && !problem.needs_wide_index() &&
                 problem.c.element_count() * size_of(miopenFloat) <= Plan::max_scratch_bytes,
             "a K of at most 82944, and at most 2^24 results"},
        });
    }

    /// The library builds and allocates by itself, so only a measurement may choose it.
    static bool suits(const Problem& /*problem*/, const DeviceFacts& /*device*/) { return false; }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        const auto [gemm, matmul, slots] = Lowered(problem, false);
        const int bytes = size_of(miopenFloat);
        Plan plan;
        Launch& launch = gemm.append_reduction(plan, {true, 1}, device);
        for (int64_t done = 0; done < problem.k(); done += slice) {
            LibraryGemm part{miopenFloat,
                             gemm.shape.batch,
                             problem.m(),
                             problem.n(),
                             std::min(slice, problem.k() - done),
                             *matrix_of(problem, slot::a),
                             *matrix_of(problem, slot::b),
                             {{temporary_slot, bytes}, problem.n(), problem.m() * problem.n()},
                             done > 0 ? 1.0 : 0.0};
            part.a.buffer.offset = done * matmul.a.k * bytes;
            part.b.buffer.offset = done * matmul.b.k * bytes;
            launch.library_gemms.push_back(part);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver general_solver = make_solver<General>({1100, "MatmulGeneral"});
extern constexpr Solver tiled_solver = make_solver<Tiles<gemm::Atom::fma>>({1101, "MatmulTiled"});
extern constexpr Solver matrix_solver =
    make_solver<Tiles<gemm::Atom::matrix>>({1102, "MatmulMatrixCore"});
extern constexpr Solver few_rows_solver = make_solver<FewRows>({1104, "MatmulFewRows"});
extern constexpr Solver clblast_solver = make_solver<Clblast>({1107, "MatmulClblast"});

std::span<const Solver* const> solvers() {
    static constexpr std::array in_order_of_preference{
        TANDEM_SOLVER(cpu_few_rows_solver),
        TANDEM_SOLVER(cpu_vector_solver),
        TANDEM_SOLVER(hopper_solver),
        &few_rows_solver,
        &matrix_solver,
        &tiled_solver,
        &clblast_solver,
        &general_solver,
    };
    return in_order_of_preference;
}

}  // namespace tandem::matmul
