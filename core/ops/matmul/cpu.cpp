// Matmul on a CPU (kernels_cl/cpu/matmul).
#include "core/ops/gemm/cpu.hpp"

#include "core/ops/matmul/lowering.hpp"

namespace tandem::matmul {
namespace {

namespace cpu = gemm::cpu;

struct CpuVector {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return cpu::refusal(problem.a.type, device);
    }

    static std::vector<cpu::Blocking> configs(const Problem& /*problem*/,
                                              const DeviceFacts& device) {
        return cpu::blockings(device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const cpu::Blocking& config) {
        // Rows that lie a multiple of a page apart would all meet in the same sets of the cache.
        constexpr int page_floats = 1024;
        const auto [gemm, matmul, slots] = Lowered(problem);
        const auto b_length = [&](int axis) { return static_cast<int>(problem.b.lengths[axis]); };
        const int reads_in_place =
            gemm.type == miopenFloat && matmul.a.k == 1 && matmul.a.mn % page_floats != 0;
        // The chunks of K are of equal length, in whole vectors.
        const int k = std::max(gemm.shape.k, 1);
        const auto chunk = static_cast<int>(
            round_up(divide_up(k, divide_up(k, config.chunk)), cpu::RegisterTile(device).width));
        Plan plan;
        cpu::append(plan, gemm,
                    {.file = "kernels_cl/cpu/matmul/blocked.cl",
                     .kernel = "multiply_blocks",
                     .arguments = {constant(matmul), constant(chunk), constant(reads_in_place)},
                     .set_up_arguments = {constant(kernel::Matmul{.b = matmul.b})},
                     .definitions = {{"A_ALONG_M", matmul.a.mn == 1 && matmul.a.k > 1}},
                     .b_batch = {b_length(0), b_length(1), b_length(2)},
                     .slots = slots},
                    cpu::share_out(gemm, config, {divide_up(k, chunk)}, device), device);
        return plan;
    }
};

/// A few columns are a few rows of the transpose.
struct CpuFewRows {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = cpu::refusal(problem.a.type, device);
        return first_unmet({
            {of_cpu.empty(), of_cpu},
            {std::min(problem.m(), problem.n()) <= 16, "at most 16 rows or columns"},
            {problem.a.strides[Problem::column_axis] == 1 &&
                 problem.b.strides[Problem::row_axis] == 1,
             "a and b that both run along K"},
        });
    }

    /// Each result costs a sum across the lanes, and the general epilogue. Packed weights leave the
    /// other solver only the waste of a tile that the rows do not fill.
    static bool suits(const Problem& problem, const DeviceFacts& /*device*/) {
        constexpr int least_k = 256;
        const bool is_packed = problem.has_packed_weights && problem.m() <= problem.n();
        return problem.k() >= least_k && (!is_packed || problem.m() < 4);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device) {
        constexpr int64_t items_per_core = 4;
        const auto [gemm, matmul, slots] = Lowered(problem, problem.n() < problem.m());
        const int columns = cpu::RegisterTile(device).vectors;
        const int64_t shares =
            std::min(divide_up(gemm.shape.n, columns),
                     divide_up(items_per_core * device.compute_units, gemm.shape.batch));
        Launch launch{
            cpu::program("kernels_cl/cpu/matmul/few_rows.cl", gemm.type, gemm.epilogue, device),
            "multiply_few_rows",
            {1, {shares, 1, gemm.shape.batch}},
            {constant(matmul), constant(gemm.shape), BufferArgument{slots[0]},
             BufferArgument{slots[1]}}};
        launch.program.define({{"ROWS", gemm.m() == 1 ? 1 : 4}, {"COLUMNS", columns}});
        cpu::append_epilogue(launch, gemm.epilogue);
        return {.launches = {launch}};
    }
};

}  // namespace

extern constexpr Solver cpu_vector_solver = make_solver<CpuVector>({1105, "MatmulCpuVector"});
extern constexpr Solver cpu_few_rows_solver = make_solver<CpuFewRows>({1106, "MatmulCpuFewRows"});

}  // namespace tandem::matmul
