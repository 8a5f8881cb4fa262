#include "core/ops/common/rows.hpp"

#include <numeric>

namespace tandem::streaming {
namespace {

using elementwise::Axes;
using elementwise::Axis;

/// Walks of fewer axes are padded, so that most shapes share a tuned program.
constexpr std::size_t least_tuned_row_rank = 2;

/// The least power of two that reaches `count`, but no more than `most`.
int covering(int64_t count, int most) {
    return static_cast<int>(std::bit_ceil<std::uint64_t>(std::min<int64_t>(count, most)));
}

bool runs_across(const Rows& rows) {
    const Axis& across = rows.rows.front();
    const Axis& along = rows.elements.front();
    return along.length == 1 || (across.length > 1 && across.strides[0] < along.strides[0]);
}

int lanes_of(const Rows& rows, const Axis& along_lanes, const Needs& needs, int most) {
    Axes axes = rows.rows;
    axes.insert(axes.end(), rows.elements.begin(), rows.elements.end());
    int lanes = static_cast<int>(std::gcd(along_lanes.length, most));
    for (int tensor = 0; tensor < needs.vector_tensors; ++tensor) {
        const int64_t step = along_lanes.strides[tensor];
        if (step == 0 && tensor > 0) continue;
        lanes = step == 1 ? elementwise::widest_vector(axes, tensor, lanes) : 1;
    }
    return lanes;
}

}  // namespace

Rows Rows::of(std::span<const Tensor> tensors, int per_row) {
    Rows split{.type = tensors.front().type};
    for (const Axis& axis : elementwise::merged_axes(tensors)) {
        (axis.strides[per_row] == 0 ? split.elements : split.rows).push_back(axis);
    }
    if (split.rows.empty()) split.rows.emplace_back();
    if (split.elements.empty()) split.elements.emplace_back();
    return split;
}

Teams::Teams(const Rows& rows, const Needs& needs, const DeviceFacts& device, Variant variant)
    : variant_(variant), runs_across_(runs_across(rows)) {
    Rows in_vectors = rows;
    Axis& along_lanes = (runs_across_ ? in_vectors.rows : in_vectors.elements).front();
    std::ranges::copy(along_lanes.strides, shape.lane_steps);
    if (variant == Variant::tuned) {
        // A lane of another row needs a partial result of its own, which costs registers and
        // merges.
        const int most_across = needs.vectors_across ? 4 : 1;
        const int widest = elementwise::widest_access / size_of(rows.type);
        constexpr int most_vectors = 8;
        lanes = lanes_of(rows, along_lanes, needs,
                         runs_across_ ? std::min(widest, most_across) : widest);
        chunk_vectors_ = std::min(needs.chunk_bytes / (lanes * size_of(rows.type)), most_vectors);
        along_lanes = along_lanes.in_steps_of(lanes);
        in_vectors.rows.resize(std::max(in_vectors.rows.size(), least_tuned_row_rank));
    }
    shape.walk = elementwise::make_split_walk(in_vectors.rows, in_vectors.elements);
    shape.rows = elementwise::walk_size_of(in_vectors.rows);
    shape.elements = elementwise::walk_size_of(in_vectors.elements);
    shape.type = rows.type;
    shape.team_size = 1;
    shape.member_step = 1;
    // A CPU's threads would take turns, so there one thread has a row to itself.
    if (device.is_gpu) form_teams(needs, device);
}

void Teams::form_teams(const Needs& needs, const DeviceFacts& device) {
    constexpr int sector_bytes = 32;
    constexpr int line_bytes = 128;
    const int vector_bytes = lanes * size_of(static_cast<DataType>(shape.type));
    const int64_t vectors = shape.elements.count;
    const int64_t wanted = divide_up(vectors, chunk_vectors_ * needs.chunks);

    threads = independent_threads(device);
    if (variant_ == Variant::tuned && !runs_across_) {
        const auto allowed = std::bit_floor<unsigned>(device.max_group_size);
        int most = std::min<int>(needs.most_threads, allowed);
        // A row that is read twice anyway leaves room for a second group, which loads meanwhile.
        constexpr int half_of_a_unit = 512;
        if (wanted > most) most = std::min(most, half_of_a_unit);
        threads = std::max(threads, covering(wanted, most));
    }
    const int neighbours =
        runs_across_ ? covering(shape.rows.count, std::min(line_bytes / vector_bytes, threads)) : 1;
    const int largest = covering(vectors, threads / neighbours);
    const int64_t coalescing = runs_across_ ? 1 : sector_bytes / vector_bytes;
    const int64_t filling = threads_to_fill(device) / shape.rows.count;
    shape.team_size = covering(std::max({wanted, coalescing, filling}), largest);
    shape.member_step = runs_across_ ? threads / shape.team_size : 1;
}

int64_t Teams::parts(const Needs& needs, const DeviceFacts& device) const {
    constexpr int64_t least_worth_a_launch = 256;
    const int64_t vectors = shape.elements.count;
    if (vectors < least_worth_a_launch) return 1;
    const int64_t spare = 2 * threads_to_fill(device) / (shape.rows.count * shape.team_size);
    const int64_t least_part = needs.chunks * vectors_of_chunks();
    return std::clamp<int64_t>(vectors / least_part, 1, std::max(spare, 1L));
}

ProgramSpec Teams::program(std::string_view file, bool wide_index,
                           std::vector<ProgramSpec::Definition> fixed) const {
    fixed.insert(fixed.end(), {{"TYPE", shape.type},
                               {"ROW_RANK", shape.rows.rank},
                               {"ONE_CHUNK", shape.elements.count <= vectors_of_chunks()},
                               {"ELEMENT_RANK", shape.elements.rank}});
    ProgramSpec spec = Program{file, variant_, threads, lanes, wide_index}.with(fixed);
    spec.definitions.push_back({"CHUNK_VECTORS", chunk_vectors_});
    spec.definitions.push_back({"VECTORS_ACROSS", runs_across_ && lanes > 1});
    return spec;
}

int64_t threads_to_fill(const DeviceFacts& device) {
    constexpr int64_t threads_of_a_gpu_unit = 512;
    constexpr int64_t tasks_of_a_core = 4;
    return device.compute_units * (device.is_gpu ? threads_of_a_gpu_unit : tasks_of_a_core);
}

}  // namespace tandem::streaming
