// What the self-check (core/solver/self_check.hpp) has found of a device's kernels: in this
// process, and in the cache on disk. docs/tuning.md gives the format.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace tandem {

class Verdicts {
public:
    /// Whether the kernels are to be used, if this process has decided.
    [[nodiscard]] std::optional<bool> recall(std::uint64_t key) const;

    /// Says whether that is news. A rejection is final.
    bool remember(std::uint64_t key, bool passes);

    /// A stored verdict is the fault that was found, which is empty for kernels that are right.
    [[nodiscard]] static std::optional<std::string> load(std::uint64_t key);
    static void save(std::uint64_t key, std::string_view fault);

private:
    mutable std::mutex mutex_;
    std::map<std::uint64_t, bool> passes_;
};

}  // namespace tandem
