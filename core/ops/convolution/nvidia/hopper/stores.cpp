#include "core/ops/convolution/nvidia/hopper/stores.hpp"

namespace tandem::convolution::hopper {
namespace {

/// TMA stores whole vectors of 16 bytes.
constexpr int halves_in_vector = 8;

int run_of(const Box& box) {
    return box.extents[height] * box.extents[width];
}

/// Then the runs of neighbouring filters follow on from each other, and need not each be aligned.
bool spans_planes(const Correlation& shape, const Box& box) {
    const int64_t plane = position_count(shape);
    return run_of(box) == plane && shape.epilogue.output.inner == plane &&
           shape.filters * plane % halves_in_vector == 0;
}

kernel::Runs runs_of(const Correlation& shape, const Box& box) {
    if (spans_planes(shape, box)) return {2 * run_of(box), BLOCK_FILTERS};
    // An odd number of vectors spreads a wave's eight filters over all the banks.
    return {2 * (run_of(box) | halves_in_vector), 1};
}

}  // namespace

std::string_view file_of(Store store) {
    constexpr std::array files{"kernels_cl/nvidia/hopper/convolution/nhwc/store_tma.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_nchw.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_scattered.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_direct.cl"};
    return files[static_cast<int>(store)];
}

Store usual_store(const Operands& operands) {
    const MappedTensor output = operands.output(slot::output);
    if (!is_16_bit(output.type)) return Store::direct;
    return output.is_mappable() && output.inner_length % halves_in_vector == 0 ? Store::tma
                                                                               : Store::scattered;
}

bool has_addend(const Correlation& shape) {
    return (shape.epilogue.steps & (STEP_BLEND | STEP_RESIDUAL)) != 0;
}

bool could_store_runs(const Operands& operands) {
    const Correlation& shape = operands.shape;
    const View& view = shape.epilogue.output;
    return usual_store(operands) == Store::scattered && !has_addend(shape) &&
           std::ranges::all_of(shape.axes,
                               [](const Axis& axis) { return axis.input_dilation == 1; }) &&
           view.spatial[width] == 1 &&
           (shape.axes[height].output == 1 || view.spatial[height] == shape.axes[width].output) &&
           (view.offset | view.outer) % halves_in_vector == 0;
}

bool lies_in_runs(const Correlation& shape, const Box& box) {
    const View& view = shape.epilogue.output;
    const int row = shape.axes[width].output;
    const bool spans_rows = box.extents[width] == row;
    if (box.extents[0] > 1 || (!spans_rows && box.extents[height] > 1)) return false;
    // What a box that overhangs is cut down to must be whole vectors too.
    const int64_t whole = spans_rows ? int64_t{row} * shape.axes[height].output : row;
    const int64_t between_depths = shape.axes[0].output > 1 ? view.spatial[0] : 0;
    return spans_planes(shape, box) ||
           (run_of(box) | whole | view.inner | between_depths) % halves_in_vector == 0;
}

bool stores_pairs(Store store, const Correlation& shape, const Box& box) {
    if (store == Store::nchw) return box.extents[width] % 2 == 0;
    const View& view = shape.epilogue.output;
    const Axis& along = shape.axes[width];
    const int64_t all = view.offset | view.outer | view.inner | view.spatial[0] |
                        view.spatial[height] | along.output | box.extents[width];
    return store == Store::direct && view.spatial[width] == 1 && along.input_dilation == 1 &&
           all % 2 == 0;
}

int staging_bytes(Store store, const Correlation& shape, const Box& box, int columns) {
    if (store == Store::direct) return 0;
    return CONSUMERS * (store == Store::nchw
                            ? box.images * BLOCK_FILTERS * runs_of(shape, box).pitch_bytes
                            : columns * LINE_BYTES);
}

void append_store_arguments(Launch& launch, Plan& plan, Store store, const Operands& operands,
                            const Box& box) {
    const Correlation& shape = operands.shape;
    if (store == Store::nchw) launch.arguments.emplace_back(constant(runs_of(shape, box)));
    if (store != Store::tma) return;
    const auto append_map = [&](Slot slot) {
        launch.arguments.emplace_back(
            operands.output(slot).map(plan, box, spatial_of(shape, &Axis::input_dilation)));
    };
    launch.arguments.emplace_back(constant(int{operands.output(slot::output).outgrows_cache()}));
    append_map(slot::output);
    if (has_addend(shape))
        append_map((shape.epilogue.steps & STEP_RESIDUAL) != 0 ? slot::residual : slot::output);
}

}  // namespace tandem::convolution::hopper
