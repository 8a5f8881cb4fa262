#include "core/ops/gemm/gemm.hpp"

#include <cstdlib>
#include <utility>

#include "core/ops/common/variants.hpp"

namespace tandem::gemm {
namespace {

using kernel::fast_divmod;

constexpr int widest_store = 4;

/// Whether `along` falls into aligned vectors, wherever `across` stands.
bool lies_in_vectors(const Modes& along, const Modes& across, int vector) {
    int64_t contiguous = 1;
    auto mode = along.begin();
    for (; mode != along.end() && mode->stride == contiguous && !mode->has_gaps; ++mode)
        contiguous *= mode->length;
    const auto keeps_alignment = [&](const Mode& other) { return other.stride % vector == 0; };
    return contiguous % vector == 0 && std::all_of(mode, along.end(), keeps_alignment) &&
           std::ranges::all_of(across, keeps_alignment);
}

/// A view's modes along the rows, and along the batch.
Modes row_modes(const IndexShape& rows, const View& view) {
    std::array<Mode, SPATIAL_AXES> spatial{};
    int64_t outer = rows.count;
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        spatial[axis] = {rows.spatial[axis].value, view.spatial[axis]};
        outer /= spatial[axis].length;
    }
    return modes_of(rows, {outer, view.outer}, spatial);
}

Modes batch_modes(const kernel::GemmShape& shape, const View& view) {
    const int64_t slow = shape.inner_batch[0].value;
    const int64_t fast = shape.inner_batch[1].value;
    return {
        {fast, view.spatial[1]}, {slow, view.spatial[0]}, {shape.batch / slow / fast, view.group}};
}

MatrixAccess output_access_in(const Gemm& gemm, int vector) {
    const View& view = gemm.epilogue.output;
    int64_t others = view.offset;
    for (const Mode& mode : batch_modes(gemm.shape, view))
        others |= mode.length > 1 ? mode.stride : 0;
    const bool has_vectors = gemm.stores_vectors && widens_to_float(gemm.output_type());
    return access_of(row_modes(gemm.shape.rows, view), {{gemm.shape.n, view.inner}}, others,
                     has_vectors ? vector : 1);
}

/// Whether the output lies just as partial sums would, and needs only scaling.
bool is_dense_copy(const Gemm& gemm, bool along_n) {
    const auto all_modes = [&](const View& view) {
        Modes modes = row_modes(gemm.shape.rows, view);
        std::ranges::copy(batch_modes(gemm.shape, view), std::back_inserter(modes));
        modes.push_back({gemm.shape.n, view.inner});
        return modes;
    };
    const auto agree = [](Mode first, Mode second) {
        return first.length == 1 || first.stride == second.stride;
    };
    return gemm.epilogue.steps == 0 && gemm.epilogue.activation == miopenActivationPASTHRU &&
           gemm.accumulates_floats() &&
           std::ranges::equal(all_modes(gemm.epilogue.output),
                              all_modes(gemm.partials_view(along_n)), agree);
}

/// Whether that would be so if the rows' outer coordinate varied slowest.
bool is_dense_transpose(Gemm gemm, bool along_n) {
    gemm.shape.rows.fast_outer = fast_divmod(1);
    return !along_n && is_dense_copy(gemm, along_n);
}

/// A scattered write costs far more than a scattered read, but each split has its own read. On an
/// H100 the reads were the cheaper with 4 splits, and the writes with 132.
int transposition(int splits) {
    constexpr int reads_worth_a_write = 8;
    return splits < reads_worth_a_write ? TRANSPOSES_READS : TRANSPOSES_WRITES;
}

/// Threads share a vector's splits until there are enough threads to hide the memory's latency.
int sharing_bits(int64_t vectors, int splits, int threads) {
    constexpr int64_t enough_threads = 1 << 17;
    constexpr int most_sharers = 32;
    const int most = std::countr_zero<unsigned>(std::min(threads, most_sharers));
    int bits = 0;
    while (bits < most && (4 << bits) < splits && (vectors << bits) < enough_threads) ++bits;
    return bits;
}

/// A kernel that starts while the reduction still holds some compute units crowds its groups onto
/// the others, and has taken up to twice as long. The next kernel is likely to resemble the one
/// before the reduction, which is safe if it has few groups, or groups that each fill a unit.
bool is_hurt_by_crowding(const Launch& launch, const DeviceFacts& device) {
    const auto [across, down, deep] = launch.grid.groups;
    return device.overlaps_launches && !launch.program.uses_warpgroup_unit &&
           2 * across * down * deep > device.compute_units;
}

}  // namespace

IndexShape index_shape(int64_t outer, const SpatialLengths& spatial, bool outer_is_fast) {
    IndexShape shape{.count = static_cast<int>(outer * spatial[0] * spatial[1] * spatial[2]),
                     .fast_outer = fast_divmod(outer_is_fast ? outer : 1)};
    for (int axis = 0; axis < SPATIAL_AXES; ++axis)
        shape.spatial[axis] = fast_divmod(std::max<int64_t>(spatial[axis], 1));
    return shape;
}

Modes modes_of(const IndexShape& shape, Mode outer, const std::array<Mode, SPATIAL_AXES>& spatial) {
    Modes modes(spatial.rbegin(), spatial.rend());
    modes.insert(shape.fast_outer.value > 1 ? modes.begin() : modes.end(), outer);
    return modes;
}

MatrixAccess access_of(Modes first, Modes second, int64_t others, int vector) {
    const auto first_step = [](Modes& modes) {
        std::erase_if(modes, [](const Mode& mode) { return mode.length <= 1; });
        return modes.empty() ? INT64_MAX : std::abs(modes.front().stride);
    };
    const bool along_second = first_step(second) <= first_step(first);
    if (along_second) std::swap(first, second);
    return {along_second,
            others % vector == 0 && lies_in_vectors(first, second, vector) ? vector : 1};
}

int max_splits(int64_t results) {
    const int64_t fitting = Plan::max_scratch_bytes / size_of(miopenFloat) / results;
    return static_cast<int>(std::clamp<int64_t>(fitting, 1, Grid::max_outer_groups));
}

BufferArgument reserve_packed(Plan& plan, int64_t bytes, bool is_set_up) {
    constexpr int alignment = 16;
    if (!is_set_up) return {temporary_slot, alignment, plan.reserve(bytes)};
    return {packed_slot, 1,
            std::exchange(plan.packed_bytes, plan.packed_bytes + round_up(bytes, 256))};
}

Gemm::Gemm(int batch, const IndexShape& rows, int n, int k, DataType of_operands,
           const EpilogueLayout& layout)
    : shape{rows, n, k, batch, {fast_divmod(1), fast_divmod(1)}, 1, k},
      type(of_operands),
      epilogue(layout) {}

void Gemm::split_k(int splits, int step) {
    if (shape.k == 0) return;
    shape.k_per_split = static_cast<int>(round_up(divide_up(shape.k, splits), step));
    shape.splits = static_cast<int>(divide_up(shape.k, shape.k_per_split));
}

MatrixAccess Gemm::output_access() const {
    MatrixAccess access = output_access_in(*this, widest_store);
    // The epilogue steps through a vector along one axis, so a vector must not cross that axis's
    // end.
    const Mode fastest = row_modes(shape.rows, epilogue.output).front();
    if (!access.along_second && fastest.length % widest_store != 0) access.width = 1;
    return access;
}

MatrixAccess Gemm::folded_output_access() const {
    const MatrixAccess whole = output_access_in(*this, 16 / size_of(output_type()));
    return whole.width > 1 ? whole : output_access_in(*this, widest_store);
}

View Gemm::partials_view(bool along_n) const {
    const IndexShape& rows = shape.rows;
    View view{.group = int64_t{m()} * shape.n, .inner = along_n ? 1 : m()};
    const int64_t row_stride = along_n ? shape.n : 1;
    int64_t stride = row_stride * rows.fast_outer.value;
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis)
        view.spatial[axis] = std::exchange(stride, stride * rows.spatial[axis].value);
    view.outer = rows.fast_outer.value > 1 ? row_stride : stride;
    for (const int axis : {1, 0}) {
        const int64_t length = shape.inner_batch[axis].value;
        if (length > 1) view.spatial[axis] = std::exchange(view.group, view.group * length);
    }
    return view;
}

ProgramSpec Gemm::program(std::string_view file, MatrixAccess output) const {
    return {file,
            {{"ELEMENT_TYPE", type},
             {"OUTPUT_TYPE", output_type()},
             {"COMPUTE_IN_DOUBLE", type == miopenDouble},
             {"WIDE_INDEX", has_wide_index},
             {"EPILOGUE_IN_INTEGERS", has_integer_epilogue},
             {"EPILOGUE_ACTIVATION", epilogue.activation},
             {"OUTPUT_ALONG_N", output.along_second},
             {"OUTPUT_WIDTH", output.width}}};
}

Launch& Gemm::append_reduction(Plan& plan, MatrixAccess output, const DeviceFacts& device) const {
    // Several GEMMs of a plan run one after another, so they share the room.
    plan.temporary_bytes =
        std::max(plan.temporary_bytes, results() * shape.splits * size_of(miopenFloat));

    const bool copies = is_dense_copy(*this, output.along_second);
    const bool transposes = !copies && is_dense_transpose(*this, output.along_second);
    const bool is_dense = copies || transposes;
    if (is_dense)
        output = {false,
                  (results() | epilogue.output.offset) % widest_store == 0 ? widest_store : 1};
    const int64_t vectors = results() / output.width;
    const int threads = streaming::independent_threads(device);
    const int64_t fast_length = transposes ? shape.rows.fast_outer.value : 1;
    const kernel::PartialSums partials{
        .splits = shape.splits,
        .per_split = static_cast<int>(results()),
        .sharing_bits = sharing_bits(vectors, shape.splits, threads),
        .fast_length = fast_divmod(fast_length),
        .slow_length = fast_divmod(transposes ? m() / fast_length : 1)};

    Launch launch{
        .program = program("kernels_cl/portable/gemm/split_k.cl", output),
        .kernel = "reduce_split_k",
        .grid = {threads, {divide_up(vectors, threads >> partials.sharing_bits), 1, 1}},
        .arguments = {constant(partials),
                      BufferArgument{temporary_slot, output.width * size_of(miopenFloat)}},
        .is_dependent_launch = true};
    launch.program.define(
        {{"THREADS", threads},
         {"IS_DENSE", is_dense},
         {"TRANSPOSES", transposes ? transposition(shape.splits) : TRANSPOSES_NOTHING}});
    if (!plan.launches.empty() && is_hurt_by_crowding(plan.launches.back(), device))
        launch.program.define({{"HOLDS_BACK_NEXT", 1}});
    const int element_bytes = size_of(output_type());
    if (is_dense) {
        launch.arguments.insert(launch.arguments.end(),
                                {BufferArgument{slot::c, output.width * element_bytes,
                                                epilogue.output.offset * element_bytes},
                                 ScalarsArgument{miopenFloat}});
    } else {
        launch.arguments.insert(launch.arguments.end(), {constant(shape), constant(epilogue)});
        append_epilogue_arguments(launch.arguments, output_type(), output.width * element_bytes);
    }
    return plan.launches.emplace_back(std::move(launch));
}

}  // namespace tandem::gemm
