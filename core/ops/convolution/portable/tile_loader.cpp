#include "core/ops/convolution/portable/tile_loader.hpp"

#include <cstdlib>
#include <numeric>

namespace tandem::kernel {
#include "kernels_cl/portable/convolution/phases.h"
}

namespace tandem::convolution {
namespace {

using gemm::TileLoader;

/// What a program for one phase assumes, or for several.
struct Loads {
    Loads(const Correlation& phase, bool is_matrix, const DeviceFacts& device) {
        // A phase that meets no tap loads nothing, so it takes the fewest instructions.
        const auto access = [&](const auto& access_for) {
            const auto type = static_cast<DataType>(phase.input_type);
            return TileLoader::widest(is_matrix, type, [&](int vector) {
                return tap_count(phase) > 0 ? access_for(phase, vector)
                                            : MatrixAccess{true, vector};
            });
        };
        input = access(input_access);
        weights = access(weights_access);
        // Only a matrix atom is quick enough to repay a program that checks no axis.
        const auto& [layers, rows, columns] = phase.axes;
        if (device.is_gpu && stays_inside(layers))
            padded_axes = is_matrix && stays_inside(rows) && stays_inside(columns) ? 0 : 2;
    }

    void share_with(const Loads& other) {
        const auto narrow = [](MatrixAccess& own, MatrixAccess others) {
            const bool agree = own.along_second == others.along_second;
            own.width = agree ? std::min(own.width, others.width) : 1;
        };
        narrow(input, other.input);
        narrow(weights, other.weights);
        padded_axes = std::max(padded_axes, other.padded_axes);
    }

    [[nodiscard]] TileLoader loader(const Correlation& shape, const IndexShape& k) const {
        const bool has_channel_vectors =
            input.along_second && k.fast_outer.value % input.width == 0;
        return {.file = "kernels_cl/portable/convolution/implicit_gemm.cl",
                .kernel = "convolve_tile",
                .arguments = {constant(shape), constant(k)},
                .a = input,
                .b = weights,
                .definitions = {{"PADDED_AXES", padded_axes},
                                {"K_GRANULE", has_channel_vectors ? input.width : 1},
                                {"WRAPS_INTEGERS", shape.input_type == miopenInt8}}};
    }

    MatrixAccess input{};
    MatrixAccess weights{};
    int padded_axes = SPATIAL_AXES;
};

/// With one tap, an axis's dilation means nothing.
Correlation lower_for_phases(const Problem& problem) {
    Correlation shape = lower(problem);
    for (Axis& axis : shape.axes) {
        if (axis.taps == 1) axis.dilation = 1;
    }
    return shape;
}

/// The lengths and the output's strides of a phase that is the longest along every axis.
Correlation longest_phase(Correlation shape) {
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        Axis& axis = shape.axes[index];
        axis.taps = static_cast<int>(divide_up(axis.taps, axis.input_dilation));
        axis.output = static_cast<int>(divide_up(axis.output, axis.input_dilation));
        shape.epilogue.output.spatial[index] *= axis.input_dilation;
    }
    return shape;
}

kernel::Phases phases_of(const Correlation& longest) {
    kernel::Phases phases{};
    for (int index = 0; index < SPATIAL_AXES; ++index) {
        const Axis& axis = longest.axes[index];
        phases.axes[index] = {kernel::fast_divmod(axis.input_dilation),
                              kernel::fast_divmod(std::max(axis.taps - 1, 1)),
                              kernel::fast_divmod(std::max(axis.output - 1, 1))};
    }
    return phases;
}

/// Whether a phase's results can leave in the vectors that suit the longest one.
bool stores_alike(const gemm::Gemm& phase, const gemm::Gemm& longest) {
    const MatrixAccess access = longest.folded_output_access();
    return access.along_second && phase.folded_output_access().along_second &&
           phase.folded_output_access().width >= access.width;
}

}  // namespace

TileLoader loader_of(const Correlation& phase, AtomFor atom_for, const DeviceFacts& device) {
    return Loads(phase, atom_for == gemm::Atom::matrix, device).loader(phase, k_of(phase));
}

bool gathers(const Problem& problem, const DeviceFacts& device) {
    return std::ranges::any_of(lower_to_phases(problem), [&](const Correlation& phase) {
        const Loads loads(phase, /*is_matrix=*/true, device);
        return loads.input.width == 1 || loads.weights.width == 1;
    });
}

bool has_joint_phases(const Problem& problem, const DeviceFacts& device) {
    constexpr double most_phases = 4096;
    const double phases = phase_count(problem);
    // The kernel multiplies the dilation by each tap below the stride, even if the filter lacks it.
    const auto can_join = [](const Axis& axis) {
        const int64_t reach = int64_t{axis.dilation} * axis.input_dilation + std::abs(axis.padding);
        return std::gcd(axis.dilation, axis.input_dilation) == 1 &&
               reach <= kernel::max_narrow_index / 2;
    };
    return device.is_gpu && phases > 1 && phases <= most_phases &&
           !has_vectorised_tensor(problem) &&
           std::ranges::all_of(lower_for_phases(problem).axes, can_join);
}

gemm::TiledGemm joint_phases(const Problem& problem, AtomFor atom_for, const DeviceFacts& device) {
    const Correlation whole = lower_for_phases(problem);
    const Correlation longest = longest_phase(whole);
    gemm::Gemm gemm = gemm_of(problem, longest);

    const bool is_matrix = atom_for == gemm::Atom::matrix;
    const std::vector<Correlation> phases = lower_to_phases(problem);
    Loads loads(*std::ranges::max_element(phases, {}, tap_count), is_matrix, device);
    for (const Correlation& phase : phases) {
        if (tap_count(phase) > 0) loads.share_with({phase, is_matrix, device});
        gemm.stores_vectors = gemm.stores_vectors && stores_alike(gemm_of(problem, phase), gemm);
    }
    TileLoader loader = loads.loader(whole, k_of(longest));
    loader.arguments.emplace_back(constant(phases_of(longest)));
    loader.phases = static_cast<int>(phase_count(problem));
    loader.mean_share_of_k = static_cast<double>(tap_count(whole)) / loader.phases /
                             static_cast<double>(tap_count(longest));
    return {atom_for, gemm, std::move(loader), device};
}

}  // namespace tandem::convolution
