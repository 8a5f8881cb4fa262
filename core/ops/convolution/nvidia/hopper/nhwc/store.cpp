#include "core/ops/convolution/nvidia/hopper/nhwc/store.hpp"

namespace tandem::convolution::hopper {
namespace {

/// TMA stores whole vectors of 16 bytes.
constexpr int halves_in_vector = 8;

int segment_of(const Box& box) {
    return box.extents[height] * box.extents[width];
}

/// Whether a box is whole planes, whose segments for neighbouring filters join into one.
bool spans_planes(const Correlation& shape, const Box& box) {
    const int64_t plane = position_count(shape);
    return segment_of(box) == plane && shape.epilogue.output.inner == plane &&
           shape.filters * plane % halves_in_vector == 0;
}

kernel::Segments segments_of(const Correlation& shape, const Box& box) {
    if (spans_planes(shape, box)) return {2 * segment_of(box), BLOCK_FILTERS};
    // An odd number of vectors spreads a wave's eight filters over all the banks.
    return {2 * (segment_of(box) | halves_in_vector), 1};
}

/// Whether the output suits Store::nchw, given a box that has_aligned_segments.
bool could_store_nchw(const Operands& operands) {
    const Correlation& shape = operands.shape;
    const View& view = shape.epilogue.output;
    return usual_store(operands) == Store::scattered && !has_addend(shape.epilogue) &&
           std::ranges::all_of(shape.axes,
                               [](const Axis& axis) { return axis.input_dilation == 1; }) &&
           view.spatial[width] == 1 &&
           (shape.axes[height].output == 1 || view.spatial[height] == shape.axes[width].output) &&
           (view.offset | view.outer) % halves_in_vector == 0;
}

/// The output as Store::tma_nchw maps it.
MappedTensor along_width(MappedTensor output) {
    output.major_axis = MajorAxis::w;
    return output;
}

/// Whether the output suits Store::tma_nchw, given a box that has_whole_lines.
bool could_store_nchw_by_tma(const Operands& operands) {
    const MappedTensor output = along_width(operands.output(slot::output));
    return usual_store(operands) == Store::scattered && phase_count(operands.shape) == 1 &&
           output.is_mappable() && output.lengths[width] % halves_in_vector == 0;
}

/// Whether a box's outputs for each image and filter are one aligned, contiguous segment.
bool has_aligned_segments(const Correlation& shape, const Box& box) {
    const View& view = shape.epilogue.output;
    const int row = shape.axes[width].output;
    const bool spans_rows = box.extents[width] == row;
    if (box.extents[0] > 1 || (!spans_rows && box.extents[height] > 1)) return false;
    // The last box, which the edge of the image cuts short, must be whole vectors too.
    const int64_t whole = spans_rows ? int64_t{row} * shape.axes[height].output : row;
    const int64_t between_depths = shape.axes[0].output > 1 ? view.spatial[0] : 0;
    return spans_planes(shape, box) ||
           (segment_of(box) | whole | view.inner | between_depths) % halves_in_vector == 0;
}

}  // namespace

std::string_view file_of(Store store) {
    constexpr std::array files{"kernels_cl/nvidia/hopper/convolution/nhwc/store_tma.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_nchw.cl",
                               "kernels_cl/nvidia/hopper/convolution/nhwc/store_tma.cl",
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

std::vector<Store> nchw_stores(const Operands& operands) {
    std::vector<Store> stores;
    if (could_store_nchw(operands)) stores.push_back(Store::nchw);
    if (could_store_nchw_by_tma(operands)) stores.push_back(Store::tma_nchw);
    return stores;
}

bool takes(Store store, const Correlation& shape, const Box& box) {
    if (store == Store::nchw) return has_aligned_segments(shape, box);
    return store != Store::tma_nchw || has_whole_lines(box);
}

bool has_whole_lines(const Box& box) {
    const int row = box.extents[width];
    return row == CHUNK_COLUMNS || (row % CHUNK_COLUMNS == 0 && box.lines() == row);
}

Box first_lines(Box box) {
    box.extents[width] = CHUNK_COLUMNS;
    return box;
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

int staging_bytes(Store store, const Correlation& shape, const Box& box, int tile_n) {
    if (store == Store::direct) return 0;
    return CONSUMERS * (store == Store::nchw
                            ? box.images * BLOCK_FILTERS * segments_of(shape, box).pitch_bytes
                            : tile_n * LINE_BYTES);
}

double storing_cycles(Store store, const Correlation& shape, const Box& box, int tile_n) {
    constexpr double between_tiles = 500;
    constexpr std::array for_each_column{6.0, 10.0, 6.0, 20.0, 20.0};
    double cycles = for_each_column[static_cast<int>(store)] * tile_n;
    if (store == Store::nchw && !spans_planes(shape, box)) {
        constexpr double for_each_segment = 12;
        cycles = 1.4 * cycles + for_each_segment * BLOCK_FILTERS * box.images;
    }
    // Short rows and a dgrad's phases, written an element at a time, are mostly parts of sectors.
    constexpr double long_row = 17;
    if (store == Store::scattered && shape.epilogue.output.spatial[width] == 1)
        cycles *= std::max<double>(shape.axes[width].input_dilation, long_row / box.extents[width]);
    return between_tiles + cycles;
}

void append_store_arguments(Launch& launch, Plan& plan, Store store, const Operands& operands,
                            const Box& box) {
    const Correlation& shape = operands.shape;
    if (store == Store::nchw) launch.arguments.emplace_back(constant(segments_of(shape, box)));
    if (store == Store::scattered) {
        // With few filters, most lanes would be idle, and whole lines are nearly neighbours.
        const bool along_filters = shape.epilogue.output.inner == 1 && shape.filters > 8;
        launch.program.define({{"SCATTERS_ALONG_FILTERS", along_filters}});
    }
    if (store == Store::tma_nchw) launch.program.define({{"STAGES_ROWS", 1}});
    if (store != Store::tma && store != Store::tma_nchw) return;
    const auto map_of = [&](Slot place) {
        const MappedTensor output = operands.output(place);
        if (store == Store::tma_nchw) return along_width(output).map(plan, first_lines(box));
        return output.map(plan, box, lengths_of<int>(shape, &Axis::input_dilation));
    };
    append_tma_store(launch, shape.epilogue, operands.output(slot::output).outgrows_cache(),
                     map_of);
}

}  // namespace tandem::convolution::hopper
