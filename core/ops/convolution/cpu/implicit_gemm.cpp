// Any convolution on a CPU, as an implicit GEMM (kernels_cl/cpu/convolution/implicit_gemm.cl).
#include <numeric>

#include "core/ops/convolution/cpu/boxes.hpp"
#include "core/ops/convolution/cpu/pointwise.hpp"
#include "core/ops/gemm/cpu.hpp"

namespace tandem::convolution {
namespace {

namespace cpu = gemm::cpu;
using kernel::PatchLayout;

constexpr int line_floats = 16;

/// A patch's axes after the spatial ones.
enum : int { outer_of_m = SPATIAL_AXES, outer_of_k };

/// The filter is K, or M in a weight gradient, whose `stride` is the convolution's dilation. Taps
/// that lie far apart share little of a patch, and would only fill it with what none of them reads.
void separate_distant_taps(IndexSpace& filter, const Correlation& shape, int Axis::* dilation) {
    constexpr std::array<int64_t, SPATIAL_AXES> max_dilations{1, 4, 64};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        if (shape.axes[axis].*dilation > max_dilations[axis]) filter.max_extents[1 + axis] = 1;
    }
}

IndexSpace space_of_k(const Correlation& shape, bool is_wgrad) {
    IndexSpace k(shape.channels, shape, &Axis::taps, k_of(shape).fast_outer.value > 1);
    if (k.outer_is_fast) k.granules[0] = line_floats;
    k.granules[BOX_AXES - 1] = 4;
    if (!is_wgrad) separate_distant_taps(k, shape, &Axis::dilation);
    return k;
}

IndexSpace space_of_m(const Correlation& shape, bool is_wgrad) {
    IndexSpace m(shape.images, shape, &Axis::output, rows_of(shape).fast_outer.value > 1);
    if (m.outer_is_fast) m.granules[0] = line_floats;
    // Whole tiles, and whole quads for a transposed store.
    m.granules[BOX_AXES - 1] = std::lcm(cpu::RegisterTile::rows, 4);
    if (is_wgrad) separate_distant_taps(m, shape, &Axis::stride);
    return m;
}

/// Rows that run along K are read as well where they lie, and so are the short pixels that a weight
/// gradient has along K. Lines that lie further apart need the copy's prefetching and its odd
/// pitch.
bool is_read_in_place(const Correlation& shape, const Boxes& chunks) {
    constexpr int64_t short_pixel = 192;
    const Axis& columns = shape.axes[SPATIAL_AXES - 1];
    const int64_t step = columns.dilation * shape.input.spatial[SPATIAL_AXES - 1];
    const bool runs_along_k =
        chunks.outer_is_fast != 0 ? shape.input.inner == 1 : columns.taps >= 4 && step == 1;
    const bool has_short_pixels = shape.input.outer == 1 && step <= short_pixel;
    return shape.input_type == miopenFloat && (runs_along_k || has_short_pixels) &&
           std::ranges::all_of(shape.axes, stays_inside);
}

/// An odd number of cache lines spreads an axis over all the cache's sets. If the atom steps from
/// line to line along it, those must also be too far apart to look like a stream, for which Zen's
/// prefetcher would fetch all the lines between.
int64_t padded_pitch(int64_t floats, bool is_step_of_k) {
    constexpr int64_t least_lines = 7;
    if (is_step_of_k && floats > line_floats)
        return std::max(divide_up(floats, line_floats) | 1, least_lines) * line_floats;
    return floats % (4 * line_floats) == 0 ? floats + line_floats : floats;
}

/// Nothing, if an item has no room for the patch.
std::optional<PatchLayout> layout_of_copy(const Correlation& shape, const Boxes& blocks,
                                          const Boxes& chunks) {
    const View& view = shape.input;
    PatchLayout layout{};
    std::array<int64_t, PATCH_AXES> extents{0, 0, 0, blocks.extents[0], chunks.extents[0]};
    std::array<int64_t, PATCH_AXES> strides{0, 0, 0, view.outer, view.inner};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        const int64_t rows = blocks.extents[1 + axis] - 1;
        const int64_t taps = chunks.extents[1 + axis] - 1;
        const int stride = rows > 0 ? shape.axes[axis].stride : 0;
        const int dilation = taps > 0 ? shape.axes[axis].dilation : 0;
        const int skip = layout.skips[axis] = std::max(std::gcd(stride, dilation), 1);
        extents[axis] = (rows * stride + taps * dilation) / skip + 1;
        strides[axis] = view.spatial[axis];
    }
    std::iota(std::begin(layout.order), std::end(layout.order), 0);
    std::ranges::sort(layout.order, std::greater{}, [&](int axis) {
        const bool moves = extents[axis] > 1 && strides[axis] != 0;
        return std::pair{moves ? std::abs(strides[axis]) : INT64_MAX, -axis};
    });
    int64_t floats = 1;
    for (int place = PATCH_AXES - 1; place >= 0; --place) {
        const int axis = layout.order[place];
        if (extents[axis] > 1)
            floats = padded_pitch(floats, axis == outer_of_k && chunks.extents[3] == 1);
        layout.pitches[axis] = static_cast<int>(floats);
        floats *= extents[axis];
        if (floats > cpu::ItemRoom::copied_floats) return std::nullopt;
    }
    layout.floats = static_cast<int>(floats);
    return layout;
}

struct Blocks {
    Boxes boxes;
    PatchLayout layout;
    int64_t cost;
};

/// Of the boxes of M whose patches fit, those that let the slowest core end first. A single row's
/// patch always fits.
Blocks cut_into_blocks(const Correlation& shape, bool is_wgrad, const Boxes& chunks,
                       const cpu::Sharing& sharing, const DeviceFacts& device) {
    const IndexSpace m = space_of_m(shape, is_wgrad);
    const bool in_place = is_read_in_place(shape, chunks);
    std::vector<Blocks> candidates;
    for (int64_t most = sharing.max_block_rows; most > 0;) {
        const Boxes boxes = cut_into_boxes(m, most);
        const auto layout = in_place ? PatchLayout{} : layout_of_copy(shape, boxes, chunks);
        if (layout) {
            const int64_t cost = sharing.cost_in_rows(count_of(boxes), volume_of(boxes), device);
            candidates.push_back({boxes, *layout, cost});
        }
        most = volume_of(boxes) - 1;
    }
    return std::ranges::min(candidates, {}, &Blocks::cost);
}

/// A configuration, adjusted to what the layer gives each block to do.
cpu::Blocking fitted(cpu::Blocking blocking, const Correlation& shape, bool is_wgrad) {
    constexpr int64_t short_k = 32;
    const int64_t k = shape.channels * tap_count(shape);
    // Boxes fill whole tiles less often than a matmul's blocks do, and so must be larger. Their
    // lists take as long however short K is.
    blocking.rows =
        k <= short_k ? cpu::ItemRoom::rows : std::min(blocking.rows * 9 / 4, cpu::ItemRoom::rows);
    // Where each k has a cache line of A to itself, those lines take room from the panel.
    const bool has_lines_along_m =
        is_wgrad ? shape.input.outer == 1 : shape.input.inner != 1 && tap_count(shape) == 1;
    if (has_lines_along_m && k > 2 * int64_t{blocking.chunk})
        blocking.chunk = blocking.chunk * 2 / 3;
    return blocking;
}

void append_phase(Plan& plan, const Problem& problem, const Correlation& phase,
                  const cpu::Blocking& config, const DeviceFacts& device) {
    const bool is_wgrad = problem.direction == Direction::backward_weights;
    const auto exchanged = is_wgrad ? std::nullopt : with_positions_as_filters(phase, device);
    Correlation shape = exchanged.value_or(phase);
    gemm::Gemm gemm = gemm_of(problem, shape);
    gemm.has_packed_b = gemm.has_packed_b && !exchanged;
    const cpu::Blocking blocking = fitted(config, shape, is_wgrad);
    const Boxes chunks = cut_into_boxes(space_of_k(shape, is_wgrad), blocking.chunk);
    cpu::Sharing sharing =
        cpu::share_out(gemm, blocking, {.count = count_of(chunks), .may_split = is_wgrad}, device);
    const Blocks blocks = cut_into_blocks(shape, is_wgrad, chunks, sharing, device);
    sharing.set_blocks(count_of(blocks.boxes));
    shape.epilogue = cpu::epilogue_of_splits(gemm, sharing.splits);
    cpu::append(plan, gemm,
                {.file = "kernels_cl/cpu/convolution/implicit_gemm.cl",
                 .kernel = "convolve_by_vectors",
                 .arguments = {constant(shape), constant(chunks), constant(blocks.boxes),
                               constant(blocks.layout)},
                 .set_up_arguments = {constant(weights_alone(shape)), constant(chunks)},
                 .b_batch = {shape.groups, 1, 1},
                 .slots = exchanged ? std::array{slot::weights, slot::input}
                                    : std::array{slot::input, slot::weights}},
                sharing, device);
}

struct CpuVector {
    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        const Refusal of_cpu = cpu::refusal(problem.w.type, device);
        return first_unmet(
            {{of_cpu.empty(), of_cpu},
             plain_phases(problem),
             {fits_gemm_indices(problem), "fewer than 2^30 along each of M, N and K"}});
    }

    static std::vector<cpu::Blocking> configs(const Problem& /*problem*/,
                                              const DeviceFacts& device) {
        return cpu::blockings(device);
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device,
                     const cpu::Blocking& config) {
        Plan plan;
        for (const Correlation& phase : lower_to_phases(problem))
            append_phase(plan, problem, phase, config, device);
        return plan;
    }
};

}  // namespace

extern constexpr Solver cpu_vector_solver =
    make_solver<CpuVector>({10, "ConvCpuVector", miopenConvolutionAlgoImplicitGEMM});

}  // namespace tandem::convolution
