#include "core/solver/tuning/trial_buffers.hpp"

#include "core/runtime/log.hpp"
#include "core/solver/buffer_rules.hpp"

namespace tandem {
namespace {

/// An output starts as NaN, which gives away any element that a kernel skips.
Inspector::Range range_for(const Operand& operand) {
    constexpr float nan = std::numeric_limits<float>::quiet_NaN();
    if (!is_real(operand.tensor.type)) return {-3, 3};
    if (operand.access == Access::write) return {nan, nan};
    const float bound = std::min(operand.magnitude, 1.0F);
    return {operand.is_positive ? bound / 2 : -bound, bound};
}

/// How far two right results may differ, as the root mean square of the error over that of the
/// values. It is wide enough for bf16 or TF32 and a Winograd transform, and a wrong edge exceeds
/// it.
double tolerance(DataType output, bool has_16_bit_data) {
    if (!is_real(output)) return 0;
    return has_16_bit_data ? 1.0 / 64 : 1.0 / 256;
}

}  // namespace

TrialBuffers::TrialBuffers(Executor& executor, const Problem& problem, const Call& callers)
    : executor_(executor), inspector_(executor), call_(callers) {
    LocatedCall located(executor.queue(), callers);
    for (const Operand& operand : problem.operands()) {
        Buffer& buffer = buffers_.emplace_back(operand);
        if (located.buffer(operand.slot) == nullptr) continue;
        const backend::Region& region = located.locate(operand.slot, operand.name, 0);
        buffer.place = {region.base, region.start};
    }
}

// Memory from the caller's allocator must be idle when it is given back, even after a failure.
TrialBuffers::~TrialBuffers() {
    try {
        executor_.queue().finish();
    } catch (const std::exception& error) {
        log(LogLevel::detail, "a trial did not finish: {}", error.what());
    }
}

bool TrialBuffers::can_repeat() const {
    return std::ranges::all_of(buffers_, [&](const Buffer& buffer) {
        const auto overwrites_it = [&](const Buffer& other) {
            return is_written(other.operand) && is_same_memory(buffer, other);
        };
        const bool is_read = buffer.operand.access != Access::write;
        return call_.buffers[buffer.operand.slot] != nullptr &&
               !(is_read && std::ranges::any_of(buffers_, overwrites_it));
    });
}

void TrialBuffers::use_own_buffers() {
    for (Buffer& buffer : buffers_) {
        const Operand& operand = buffer.operand;
        // Integers may be indices, which random values would send out of bounds.
        const bool may_be_indices = !is_written(operand) && !is_real(operand.tensor.type);
        if (may_be_indices && buffer.place) continue;
        buffer.own = memory_for(buffer);
        call_.buffers[operand.slot] = buffer.own.get();
        fill(buffer);
    }
}

void TrialBuffers::use_own_workspace(std::size_t bytes) {
    workspace_ = executor_.allocate(bytes);
    call_.workspace = workspace_.get();
    call_.workspace_bytes = bytes;
}

void TrialBuffers::take_as_reference(const Executable& executable) {
    run_afresh(executable);
    for (Buffer& buffer : buffers_) {
        if (!is_written(buffer.operand) || buffer.operand.is_opaque) continue;
        const int64_t bytes = buffer.operand.tensor.bytes();
        if (!buffer.reference) buffer.reference = executor_.allocate(bytes);
        executor_.queue().copy(buffer.reference.get(), buffer.own.get(), bytes);
    }
}

bool TrialBuffers::agrees_with_reference(const Executable& executable) {
    run_afresh(executable);
    const bool has_16_bit_data = std::ranges::any_of(
        buffers_, [](const Buffer& buffer) { return is_16_bit(buffer.operand.tensor.type); });
    return std::ranges::all_of(buffers_, [&](const Buffer& buffer) {
        if (!buffer.reference) return true;
        const Tensor& tensor = buffer.operand.tensor;
        const Summary found =
            inspector_.summarise(tensor, buffer.reference.get(), buffer.own.get());
        const double allowed = tolerance(tensor.type, has_16_bit_data);
        return found.squared_error <= allowed * allowed * found.squares;
    });
}

bool TrialBuffers::is_same_memory(const Buffer& first, const Buffer& second) {
    return &first == &second || (first.place && first.place == second.place);
}

/// Where the caller works in place, so do the trials.
DeviceBuffer TrialBuffers::memory_for(const Buffer& buffer) {
    int64_t bytes = 0;
    for (const Buffer& other : buffers_) {
        if (!is_same_memory(buffer, other)) continue;
        if (other.own) return other.own;
        bytes = std::max(bytes, other.operand.tensor.bytes());
    }
    return executor_.allocate(bytes);
}

void TrialBuffers::fill(const Buffer& buffer) {
    const auto is_input_there = [&](const Buffer& other) {
        return other.operand.access != Access::write && is_same_memory(buffer, other);
    };
    const auto input = std::ranges::find_if(buffers_, is_input_there);
    const Operand& operand = input != buffers_.end() ? input->operand : buffer.operand;
    inspector_.fill(operand.tensor, buffer.own.get(), range_for(operand), operand.slot);
}

void TrialBuffers::run_afresh(const Executable& executable) {
    for (const Buffer& buffer : buffers_) {
        if (is_written(buffer.operand)) fill(buffer);
    }
    executor_.run_unprofiled(executable, call_);
}

}  // namespace tandem
