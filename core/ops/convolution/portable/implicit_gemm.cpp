// Convolution as an implicit GEMM on any GPU, in any layout and direction
// (kernels_cl/portable/convolution/implicit_gemm.cl). The first two solvers differ only in their
// atom.
#include "core/ops/convolution/portable/tile_loader.hpp"
#include "core/ops/convolution/portable/transposed.hpp"
#include "core/ops/elementwise/problem.hpp"

namespace tandem::convolution {
namespace {

using gemm::TileConfig;

/// With one tap and no epilogue, all phases but one are zeros. Unless they would be stored in
/// vectors of channels, clearing the whole output is quicker.
bool clears_empty_phases(const Problem& problem) {
    const Correlation shape = lower(problem);
    return problem.epilogue.steps() == 0 &&
           problem.epilogue.activation == miopenActivationPASTHRU && phase_count(problem) > 1 &&
           tap_count(shape) == 1 && shape.epilogue.output.inner != 1 && plain_phases(problem).met;
}

/// The phases that are computed, where each has a launch of its own.
std::vector<Correlation> launched_phases(const Problem& problem) {
    std::vector<Correlation> phases = lower_to_phases(problem);
    const auto with_taps = std::ranges::max_element(phases, {}, tap_count);
    return clears_empty_phases(problem) ? std::vector{*with_taps} : phases;
}

bool joins_phases(const Problem& problem, const DeviceFacts& device) {
    return has_joint_phases(problem, device) && !clears_empty_phases(problem);
}

template <auto atom_for>
struct ImplicitGemm {
    static gemm::TiledGemm tiled(const Problem& problem, const Correlation& phase,
                                 const DeviceFacts& device) {
        return {atom_for, gemm_of(problem, phase), loader_of(phase, atom_for, device), device};
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const gemm::Atom atom = atom_for(gemm_of(problem, lower(problem)), device);
        const Refusal reason = first_unmet({
            {atom.needs.empty(), atom.needs},
            {atom.is_matrix || widens_to_float(problem.w.type), "fp32, fp16 or bf16 data"},
            {joins_phases(problem, device) || plain_phases(problem).met,
             "unvectorised tensors, and a data gradient's strides to multiply to at most 256, or "
             "on a GPU 4096 if they share no factor with the dilations"},
            {fits_gemm_indices(problem), "fewer than 2^30 along each of M, N and K"},
        });
        if (!reason.empty()) return reason;
        if (joins_phases(problem, device)) {
            const Refusal own = joint_phases(problem, atom_for, device).refusal();
            if (!own.empty() || !plain_phases(problem).met) return own;
        }
        for (const Correlation& phase : launched_phases(problem)) {
            if (const Refusal own = tiled(problem, phase, device).refusal(); !own.empty())
                return own;
        }
        return {};
    }

    /// Matrix instructions for exact fp32 are too little faster than FMA to leave most of a tile
    /// empty.
    static bool suits(const Problem& problem, const DeviceFacts& device) {
        const Correlation shape = lower(problem);
        const gemm::Atom atom = atom_for(gemm_of(problem, shape), device);
        const bool is_slow_matrix = atom.is_matrix && atom.terms_at_once == 1;
        return device.is_gpu && (!is_slow_matrix || (shape.channels >= 8 && shape.filters >= 16));
    }

    static std::vector<TileConfig> configs(const Problem& problem, const DeviceFacts& device) {
        if (!joins_phases(problem, device))
            return tiled(problem, launched_phases(problem).front(), device).configs();
        std::vector<TileConfig> list = joint_phases(problem, atom_for, device).configs();
        if (!plain_phases(problem).met)
            std::erase_if(list, [](const TileConfig& config) { return config.splits > 1; });
        return list;
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const TileConfig& config) {
        Plan plan;
        if (config.splits == 1 && joins_phases(problem, device)) {
            joint_phases(problem, atom_for, device).append(plan, config);
            return plan;
        }
        if (clears_empty_phases(problem))
            elementwise::append_clear(plan, {slot::output}, problem.output(), device);
        for (const Correlation& phase : launched_phases(problem))
            tiled(problem, phase, device).append(plan, config);
        return plan;
    }
};

using MatrixCore = ImplicitGemm<gemm::Atom::matrix>;

/// In NCHW a filter's taps, a stride or an odd plane make the loader gather single elements, again
/// for every tap and every column of tiles. Copying both operands to channels-last first costs one
/// pass over them, and then all loads are whole vectors.
struct Transposed {
    /// The problem that is left after the copies.
    static Problem copied(Problem problem) {
        const Tensor* output = &problem.output();
        for (Tensor* tensor : {&problem.x, &problem.w, &problem.y}) {
            if (tensor != output) *tensor = channels_last(*tensor);
        }
        return problem;
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        if (const Refusal reason = MatrixCore::refusal(problem, device); !reason.empty())
            return reason;
        // Loads of single floats keep up with the exact fp32 instructions.
        if (problem.w.type == miopenFloat && !problem.allows_tf32)
            return "16-bit, int8 or TF32 data";
        if (!gathers(problem, device)) return "operands that do not lie in vectors already";
        if (gathers(copied(problem), device)) return "channels and filters that fill vectors";
        return MatrixCore::refusal(copied(problem), device);
    }

    /// With few rows, the weights are read only once or twice, so a copy in every call cannot pay.
    static bool suits(const Problem& problem, const DeviceFacts& /*device*/) {
        return !is_launch_bound(problem) &&
               (problem.direction == Direction::backward_weights || problem.has_packed_weights ||
                rows_of(lower(problem)).count > 256);
    }

    static std::vector<TileConfig> configs(const Problem& problem, const DeviceFacts& device) {
        return MatrixCore::configs(copied(problem), device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const TileConfig& config) {
        const Problem rest = copied(problem);
        return with_copies(MatrixCore::plan(rest, device, config), problem, rest, device);
    }
};

constexpr auto algorithm = miopenConvolutionAlgoImplicitGEMM;

}  // namespace

extern constexpr Solver tiled_solver =
    make_solver<ImplicitGemm<gemm::Atom::fma>>({2, "ConvTiled", algorithm});
extern constexpr Solver matrix_solver = make_solver<MatrixCore>({3, "ConvMatrixCore", algorithm});
extern constexpr Solver transposed_matrix_solver =
    make_solver<Transposed>({9, "ConvMatrixCoreTransposed", algorithm});

}  // namespace tandem::convolution
