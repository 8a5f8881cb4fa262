#include "core/runtime/located_call.hpp"

namespace tandem {

Alignments Alignments::of(const Plan& plan) {
    Alignments needed;
    const auto raise = [&](Slot slot, int bytes) {
        needed.bytes[slot] = std::max(needed.bytes[slot], bytes);
    };
    for (const Launch& launch : plan.launches) {
        for_each_buffer(launch, [&](const auto& buffer) { raise(buffer.slot, buffer.alignment); });
    }
    raise(temporary_slot, of_temporary_memory);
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

}  // namespace tandem
