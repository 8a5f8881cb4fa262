#include "core/ops/convolution/nvidia/hopper/pack_launch.hpp"

#include <utility>

namespace tandem::convolution::hopper {
namespace {

bool has_pairs_of_points(const Packing& packing, DataType type) {
    const View& view = packing.source;
    const PackedAxis& along = packing.axes[width];
    const int64_t all = view.offset | view.outer | view.inner | view.spatial[0] |
                        view.spatial[height] | along.length | along.padding |
                        packing.points.spatial[width].value;
    return is_16_bit(type) && view.spatial[width] == 1 && along.step == 1 &&
           along.fold.value == 1 && all % 2 == 0;
}

/// A launch that packs nothing yet, or the plan's last if that can take a second tensor.
Launch& packing_launch(Plan& plan, ProgramSpec program) {
    if (!plan.launches.empty()) {
        Launch& last = plan.launches.back();
        if (last.program.file == program.file && last.program.definitions == program.definitions &&
            last.kernel == "pack") {
            last.kernel = "pack_two";
            return last;
        }
    }
    plan.launches.push_back({.program = std::move(program),
                             .kernel = "pack",
                             .grid = {PACKING_THREADS, {0, 1, 1}},
                             .arguments = {BufferArgument{temporary_slot, PIECE_BYTES}},
                             .is_dependent_launch = true});
    return plan.launches.back();
}

}  // namespace

int64_t packed_points(const MappedTensor& tensor) {
    return tensor.view.outer / tensor.packing->line.value * tensor.outer_length;
}

int64_t append_pack(Plan& plan, const MappedTensor& tensor) {
    Packing packing = *tensor.packing;
    packing.points.count = static_cast<int>(packed_points(tensor));
    const unsigned line_pieces = packing.line.value / piece_elements(tensor.type);
    const unsigned across = std::min<unsigned>(std::bit_ceil(line_pieces), MAX_PIECES_ACROSS);
    const int64_t tiles_across = divide_up(line_pieces, across);
    const int64_t tiles = tiles_across * divide_up(packing.points.count, TILE_PIECES / across);
    const int64_t offset = plan.reserve(packed_points(tensor) * line_pieces * PIECE_BYTES);
    const int together = has_pairs_of_points(packing, tensor.type) ? 2 : 1;

    Launch& launch = packing_launch(plan, {"kernels_cl/nvidia/hopper/pack.cl",
                                           {{"ELEMENT_BYTES", size_of(tensor.type)},
                                            {"FOLDS", packing.folds},
                                            {"POINTS_TOGETHER", together}}});
    launch.grid.groups[0] += tiles;
    launch.arguments.emplace_back(
        constant(kernel::PackingJob{.first_piece = offset / PIECE_BYTES,
                                    .packing = packing,
                                    .across_bits = std::countr_zero(across),
                                    .tiles_across = kernel::make_divisor(tiles_across),
                                    .tiles = static_cast<int>(tiles)}));
    launch.arguments.emplace_back(BufferArgument{tensor.slot, together * size_of(tensor.type)});
    return offset;
}

}  // namespace tandem::convolution::hopper
