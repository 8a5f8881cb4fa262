#include "core/runtime/verdicts.hpp"

#include <utility>

#include "core/runtime/sealed_entry.hpp"

namespace tandem {

std::optional<bool> Verdicts::recall(std::uint64_t key) const {
    const std::scoped_lock lock(mutex_);
    const auto found = passes_.find(key);
    return found != passes_.end() ? std::optional(found->second) : std::nullopt;
}

bool Verdicts::remember(std::uint64_t key, bool passes) {
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = passes_.try_emplace(key, passes);
    return is_new || (!passes && std::exchange(place->second, false));
}

std::optional<std::string> Verdicts::load(std::uint64_t key) {
    return SealedEntry{SealedEntry::verdict_format, key}.read(Store::kernels().verdicts());
}

void Verdicts::save(std::uint64_t key, std::string_view fault) {
    SealedEntry{SealedEntry::verdict_format, key}.write(Store::kernels().verdicts(), fault);
}

}  // namespace tandem
