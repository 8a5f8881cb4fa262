// Convolution as an implicit GEMM on any GPU, in any layout and direction
// (kernels_cl/portable/convolution/implicit_gemm.cl). The two solvers differ only in their atom.
#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/tiles.hpp"

namespace tandem::convolution {
namespace {

template <auto atom_for>
struct ImplicitGemm {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_atom =
            atom_for(problem.w.type, device).refusal(gemm_of(problem, lower(problem)), device);
        return first_unmet({
            {of_atom.empty(), of_atom},
            {widens_to_float(problem.w.type), "fp32, fp16 or bf16 data"},
            plain_phases(problem),
            {fits_gemm_indices(problem), "fewer than 2^30 along each of M, N and K"},
        });
    }

    static bool suits(const Problem& /*problem*/, const DeviceFacts& device) {
        return device.is_gpu;
    }

    static std::vector<gemm::TileConfig> configs(const Problem& problem,
                                                 const DeviceFacts& device) {
        return atom_for(problem.w.type, device)
            .configs(gemm_of(problem, lower_to_phases(problem).front()), device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const gemm::TileConfig& config) {
        const int vector = gemm::TileLoader::vector_bytes / size_of(problem.w.type);
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem)) {
            atom_for(problem.w.type, device)
                .append(plan, gemm_of(problem, phase),
                        {"kernels_cl/portable/convolution/implicit_gemm.cl",
                         "convolve_tile",
                         {constant(phase), constant(k_of(phase))},
                         input_access(phase, vector),
                         weights_access(phase, vector)},
                        config, device);
        }
        return plan;
    }
};

}  // namespace

extern constexpr Solver tiled_solver =
    make_solver<ImplicitGemm<gemm::Atom::fma>>({2, "ConvTiled", miopenConvolutionAlgoImplicitGEMM});
extern constexpr Solver matrix_solver = make_solver<ImplicitGemm<gemm::Atom::matrix>>(
    {3, "ConvMatrixCore", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
