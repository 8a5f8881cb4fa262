#include "core/ops/attention/tile_layout.hpp"

#include <cmath>

namespace tandem::attention {
namespace {

constexpr int fragment_side = 16;
constexpr int fma_lanes = 64;
constexpr int vector_bytes = 16;

/// What a pass's kernel holds, and how many products of each kind a step has.
struct Needs {
    int resident_tiles;  ///< Each is multiplied into scores.
    int streamed_tiles;
    int sums;
};

Needs needs_of(Pass pass) {
    if (pass == Pass::forward) return {1, 2, 1};
    return pass == Pass::dq ? Needs{2, 2, 1} : Needs{2, 3, 2};
}

/// Each size compiles its own programs, so large heads are padded more coarsely.
int padded_head_size(int64_t size) {
    return static_cast<int>(round_up(size, size <= 128 ? 32 : size <= 256 ? 64 : 128));
}

/// The registers that a thread's tiles may take, beside its addresses and the operands in flight.
/// With more, the vendors' compilers were seen to spill.
int register_budget(const TileWork& work) {
    const DeviceFacts& device = work.device;
    if (!work.atom.is_matrix) return device.has_few_registers ? 36 : 112;
    switch (device.matrix_unit) {
        case MatrixUnit::nvidia_mma: return 192;
        case MatrixUnit::amd_mfma: return work.atom.most_accumulators > 64 ? 136 : 84;
        case MatrixUnit::amd_wmma: return device.matrix_generation > 3 ? 128 : 104;
        // In a wave of 8, the least tile of dk and dv takes this many, and spills some.
        default: return device.wave_width == 8 ? 208 : 144;
    }
}

}  // namespace

TileLayout::TileLayout(const TileShape& of_tile, Pass pass, const TileWork& work)
    : shape_(of_tile),
      pass_(pass),
      work_(work),
      lanes_(work.atom.is_matrix ? work.device.wave_width : fma_lanes),
      element_bytes_(size_of(work.problem.type())),
      head_size_(padded_head_size(work.problem.head_size())) {
    // cp.async is slower into padded rows, so NVIDIA's are swizzled wherever their length allows.
    const bool is_on_nvidia = work.device.matrix_unit == MatrixUnit::nvidia_mma;
    const bool swizzles = work.atom.is_matrix && is_on_nvidia && head_size_ % 64 == 0;
    pitch_ = head_size_ + (swizzles ? 0 : vector_bytes / element_bytes_);
    // The other GPUs have too little local memory to keep the rows there beside a second group.
    holds_rows_ = work.atom.is_matrix && !is_on_nvidia && registers(true) <= register_budget(work);
}

int TileLayout::registers(bool holds_rows) const {
    const Needs needs = needs_of(pass_);
    const Problem& problem = work_.problem;
    const DeviceFacts& device = work_.device;
    const int row_words = head_size_ * element_bytes_ / 4;
    // A bias's loads, and dropout's masks, take about as many registers as further scores would.
    const bool has_extras = problem.has(slot::bias) || problem.has(slot::seed);
    const int accumulators = needs.sums * head_size_ / shape_.slices +
                             (needs.resident_tiles + (has_extras ? 1 : 0)) * shape_.step;
    // On RDNA 3 both halves of a wave hold the whole of an operand.
    const bool doubles =
        device.matrix_unit == MatrixUnit::amd_wmma && device.matrix_generation == 3;
    const int held = holds_rows ? needs.resident_tiles * row_words * (doubles ? 2 : 1) : 0;
    const int waiting = work_.has_vectors && !work_.copies_async()
                            ? std::max(shape_.step, threads() / 8) * row_words / threads()
                            : 0;
    return (accumulators + held) * shape_.wave_rows / lanes_ + waiting;
}

int TileLayout::local_bytes() const {
    const Needs needs = needs_of(pass_);
    const int tile_rows = std::max(
        (holds_rows_ ? 0 : needs.resident_tiles * rows()) + needs.streamed_tiles * shape_.step,
        rows());
    const int exchange_floats = work_.atom.is_matrix ? 0 : shape_.step * (rows() + 4);
    const int mask_bytes = work_.problem.has(slot::seed) ? rows() * shape_.step / 8 : 0;
    // The last term allows for the alignment of each part.
    return tile_rows * pitch_ * element_bytes_ + 4 * (exchange_floats + 2 * shape_.step) +
           mask_bytes + 256;
}

bool TileLayout::fits() const {
    const DeviceFacts& device = work_.device;
    const bool is_deep = work_.atom.is_matrix && device.matrix_unit == MatrixUnit::amd_mfma;
    const int least_step = is_deep ? 64 / element_bytes_ : fragment_side;
    const int least_slice = pitch_ == head_size_ ? 64 : 32;
    return threads() <= std::min(device.max_group_size, 256) && shape_.step >= least_step &&
           (work_.atom.is_matrix || shape_.wave_rows == fragment_side) &&
           (shape_.slices == 1 || head_size_ % (least_slice * shape_.slices) == 0) &&
           (pass_ != Pass::dkv || shape_.step <= threads()) &&
           registers(holds_rows_) <= register_budget(work_) &&
           local_bytes() <= device.large_local_bytes;
}

int64_t TileLayout::tiles() const {
    return divide_up(resident_rows(work_.problem, pass_), rows());
}

int TileLayout::resident_groups() const {
    constexpr int other_registers = 64;
    const int of_unit = lanes_ == 64 && work_.device.wave_width == 64 ? 128 << 10 : 64 << 10;
    const int by_registers = of_unit / threads() / (registers(holds_rows_) + other_registers);
    // CUDA keeps 1 KB for each group.
    const auto by_memory =
        static_cast<int>((work_.device.large_local_bytes + 1024) / (local_bytes() + 1024));
    return std::max(std::min(by_registers, by_memory), 1);
}

int TileLayout::best_splits() const {
    constexpr int least_steps = 4;
    constexpr int most_splits = 64;
    // With so many rounds of groups, a last one that is partly empty costs little.
    constexpr int ample_rounds = 4;
    const Problem& problem = work_.problem;
    const int64_t groups = problem.key_heads_of_batch() * groups_for_each_head();
    const int64_t room = int64_t{work_.device.compute_units} * resident_groups();
    // Many queries have too many partial results to be split for that reason alone.
    const int64_t wanted = (problem.query_rows() <= fragment_side ? ample_rounds : 1) * room;
    const int64_t bytes = problem.key_heads_of_batch() * problem.query_rows() *
                          (problem.value_size() + PARTIAL_STATISTICS) * size_of(miopenFloat);
    if (pass_ != Pass::forward) return 1;
    return static_cast<int>(
        std::clamp<int64_t>(std::min({wanted / groups, problem.keys() / (least_steps * shape_.step),
                                      Plan::max_scratch_bytes / bytes}),
                            1, most_splits));
}

/// In dot products of one compute unit. The terms are estimates, checked only on an H200.
double TileLayout::estimated_time() const {
    const Needs needs = needs_of(pass_);
    const Problem& problem = work_.problem;
    const int splits = best_splits();
    const int64_t streamed = pass_ == Pass::dkv ? problem.queries() : problem.keys();
    // A group's start and end cost as much as so many tokens. Under a causal mask it has half of
    // them, and half a tile more.
    constexpr double overhead = 96;
    auto tokens = static_cast<double>(round_up(divide_up(streamed, splits), shape_.step));
    if (problem.options.causal != tandemCausalNone && problem.queries() >= problem.keys())
        tokens = std::min(tokens, (tokens + rows()) / 2);
    if (pass_ == Pass::dkv) tokens *= static_cast<double>(problem.sharers());

    // Beside each product, a wave reads the streamed tile, the group loads that tile, and each
    // step has its barriers.
    const double products = needs.resident_tiles + static_cast<double>(needs.sums) / shape_.slices;
    const double dilution = 1 + 10.0 / shape_.wave_rows + 16.0 / rows() + 12.0 / shape_.step;
    const int64_t groups_of_unit = divide_up(
        problem.key_heads_of_batch() * groups_for_each_head() * splits, work_.device.compute_units);
    // Fewer waves than this leave a unit idle while they wait. One group alone waits as a whole.
    constexpr double ample_waves = 8;
    const auto together = static_cast<double>(std::min<int64_t>(resident_groups(), groups_of_unit));
    const double idleness = std::pow(std::max(ample_waves / (together * shape_.waves), 1.0), 0.6) *
                            (together > 1 ? 1 : 1.1);
    const double multiplying = static_cast<double>(groups_of_unit) * rows() * (tokens + overhead) *
                               products * dilution * idleness;
    // However little a step multiplies, it waits for two loads in turn, which is 1.1 us on an H200.
    const double step_latency = work_.atom.is_matrix ? 2.5e6 / head_size_ : 0;
    const double rounds = std::ceil(static_cast<double>(groups_of_unit) / together);
    return std::max(multiplying, rounds * tokens / shape_.step * step_latency);
}

std::vector<TileShape> TileLayout::best_shapes(Pass pass, const TileWork& work) {
    std::vector<std::pair<double, TileShape>> estimates;
    for (const int waves : {4, 8, 2, 1}) {
        for (const int wave_rows : {32, 16}) {
            for (const int step : {128, 64, 32, 16}) {
                // Only the fewest slices that fit are worth trying.
                for (const int slices : {1, 2, 3, 4, 6, 8, 12, 16}) {
                    const TileLayout layout({waves, wave_rows, step, slices}, pass, work);
                    if (!layout.fits()) continue;
                    estimates.emplace_back(layout.estimated_time(), layout.shape_);
                    break;
                }
            }
        }
    }
    return gemm::likeliest(std::move(estimates));
}

void TileLayout::define(Launch& launch) const {
    const Problem& problem = work_.problem;
    const auto& bias = problem.tensors[slot::bias];
    if (local_bytes() > work_.device.local_bytes)
        launch.large_local_bytes = static_cast<int>(round_up(local_bytes(), vector_bytes));
    launch.program.define({{"THREADS", threads()},
                           {"ROWS", rows()},
                           {"STEP", shape_.step},
                           {"HEAD_SIZE", head_size_},
                           {"SLICE", head_size_ / shape_.slices},
                           {"PITCH", pitch_},
                           {"HOLDS_ROWS", holds_rows_},
                           {"COPIES_ASYNC", work_.copies_async()},
                           {"ACCESS_WIDTH", work_.has_vectors ? vector_bytes / element_bytes_ : 1},
                           {"HAS_BIAS", bias.has_value()},
                           {"BIAS_TYPE", bias ? bias->type : miopenFloat},
                           {"SCALES_FIRST", bias || !problem.options.has_positive_scale},
                           {"LACKS_FACTORS", !problem.has(slot::factors)},
                           {"DROPS", problem.has(slot::seed)},
                           {"LARGE_LOCAL_BYTES", launch.large_local_bytes}});
}

}  // namespace tandem::attention
