#include "core/solver/buffer_rules.hpp"
#include <utility>
#include "core/runtime/scratch.hpp"

namespace tandem {
namespace {

bool are_alike(const Tensor& first, const Tensor& second) {
    return first.lengths == second.lengths && first.strides == second.strides &&
           first.vector_length == second.vector_length &&
           size_of(first.type) == size_of(second.type);
}

}  // namespace

Alignments Alignments::of(const Plan& plan) {
    Alignments needed;
    const auto raise = [&](Slot slot, int bytes) {
        needed.bytes[slot] = std::max(needed.bytes[slot], bytes);
    };
    for (const Launch& launch : plan.launches) {
        for_each_buffer(launch, [&](const auto& buffer) { raise(buffer.slot, buffer.alignment); });
    }
    raise(temporary_slot, temporary_alignment);
    if (plan.workspace_bytes() == 0) needed.bytes[temporary_slot] = 0;
    return needed;
}

const backend::Region& LocatedCall::locate(Slot slot, std::string_view name,
                                           std::size_t needed_bytes) {
    regions_[slot] = queue_.locate(buffer(slot).memory, name, needed_bytes);
    regions_[slot].start += buffer(slot).offset;
    is_located_[slot] = true;
    return regions_[slot];
}

bool LocatedCall::is_aligned(const Alignments& alignments) {
    for (Slot slot = 0; slot < slot_count; ++slot) {
        const auto alignment = static_cast<unsigned>(alignments.bytes[slot]);
        if (alignment <= 1 || buffer(slot) == nullptr) continue;
        if (!is_located_[slot]) locate(slot, slot == temporary_slot ? "workspace" : "a buffer", 0);
        if ((regions_[slot].start & (alignment - 1)) != 0) return false;
    }
    return true;
}

BufferRules::Span::Span(const Operand& operand)
    : Operand(operand), bytes(tensor.bytes()), element_bytes(size_of(tensor.type)) {}

BufferRules::BufferRules(const Problem& problem) {
    const std::vector<Operand> operands = problem.operands();
    spans_.reserve(operands.size());
    for (const Operand& operand : operands) {
        if (operand.tensor.element_count() == 0) continue;
        Span& span = spans_.emplace_back(operand);
        span.may_be_overwritten = !is_written(operand) && problem.may_overwrite(operand.slot);
        // With no input, every element gets the same value.
        span.collides =
            is_written(operand) && operands.size() > 1 && overlaps_itself(operand.tensor);
    }
}

void BufferRules::check(const Problem& problem, LocatedCall& call) {
    if (violation(call).empty()) return;
    // Problems with one key may differ in their operands' names, and in sizes that no plan needs.
    *this = BufferRules(problem);
    const std::string message = violation(call);
    require(message.empty(), "{}", message);
}

void BufferRules::check_workspace(LocatedCall& call, std::size_t bytes) const {
    if (bytes == 0) return;
    const Span workspace({temporary_slot, "the workspace",
                          Tensor::packed(miopenInt8, {static_cast<int64_t>(bytes)}),
                          Access::read_write});
    std::string message = misfit(workspace, call);
    for (const Span& other : spans_) {
        if (message.empty() && are_near(workspace, other, call)) {
            message = collision(workspace, other, call);
        }
    }
    require(message.empty(), "{}", message);
}

std::string BufferRules::violation(LocatedCall& call) const {
    for (const Span& span : spans_) {
        if (call.buffer(span.slot) == nullptr) continue;
        if (std::string message = misfit(span, call); !message.empty()) return message;
    }
    for (const Span& written : spans_) {
        if (!is_written(written) || call.buffer(written.slot) == nullptr) continue;
        for (const Span& other : spans_) {
            if (&other == &written || !are_near(written, other, call)) continue;
            if (std::string message = collision(written, other, call); !message.empty()) {
                return message;
            }
        }
    }
    return {};
}

std::string BufferRules::misfit(const Span& span, LocatedCall& call) {
    const int64_t end = call.buffer(span.slot).offset + span.bytes;
    const backend::Region& region = call.locate(span.slot, span.name, end);
    if (is_written(span) && is_packed(region))
        return fmt::format("{} is packed weights, which are read-only", span.name);
    if (std::cmp_less(region.bytes, end)) {
        return fmt::format("{} needs {} bytes, but its buffer has {}", span.name, end,
                           region.bytes);
    }
    if ((region.start & (span.element_bytes - 1)) != 0) {
        return fmt::format("{} is not aligned to the size of its elements", span.name);
    }
    if (span.collides) {
        return fmt::format("the elements of {} overlap each other: it is {} with strides {}",
                           span.name, span.tensor.lengths, span.tensor.strides);
    }
    return {};
}

bool BufferRules::are_near(const Span& first, const Span& second, const LocatedCall& call) {
    if (call.buffer(second.slot) == nullptr) return false;
    const backend::Region& one = call.region(first.slot);
    const backend::Region& other = call.region(second.slot);
    return one.base == other.base && one.start < other.start + second.bytes &&
           other.start < one.start + first.bytes;
}

std::string BufferRules::collision(const Span& written, const Span& other,
                                   const LocatedCall& call) {
    const auto distance =
        static_cast<int64_t>(call.region(other.slot).start - call.region(written.slot).start);
    const bool may_overwrite =
        other.may_be_overwritten && written.only_input.value_or(other.slot) == other.slot;
    if (distance == 0 && may_overwrite) {
        if (are_alike(written.tensor, other.tensor)) return {};
        return fmt::format("{} has the buffer of {}, but not its lengths, strides and element size",
                           written.name, other.name);
    }
    if (!overlap(written.tensor, other.tensor, distance)) return {};
    return fmt::format("{} overlaps {}{}", written.name, other.name,
                       may_overwrite       ? " in part"
                       : is_written(other) ? ", which is written too"
                                           : ", and this call cannot work in place");
}

}  // namespace tandem
