// Built programs, shared by all the handles on one context and device.
//
// A program takes over 1 MiB on PoCL, so only the latest of those that no kernel uses are kept.
// Where a captured graph may use one, all are kept: those are code objects of some tens of KiB.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include "core/runtime/backend.hpp"

namespace tandem {

/// What the self-check (core/solver/self_check.hpp) has found of a device's kernels in this
/// process.
class Verdicts {
public:
    /// Whether the kernels are to be used, if this process has decided.
    [[nodiscard]] std::optional<bool> recall(std::uint64_t key) const;

    /// Says whether that is news. A rejection is final.
    bool remember(std::uint64_t key, bool passes);

private:
    mutable std::mutex mutex_;
    std::map<std::uint64_t, bool> passes_;
};

class ProgramCache {
public:
    /// The cache for a queue's context and device. It lasts while a handle uses it, and the latest
    /// one beyond that, for clients that make a handle for each task.
    static std::shared_ptr<ProgramCache> of(const backend::Table& table,
                                            const backend::QueueFacts& queue);

    ProgramCache(const backend::Table& table, const backend::QueueFacts& queue);

    /// Builds the program at first use. Threads wait only for a program that they need themselves.
    std::shared_ptr<const backend::Program> get(backend::Queue& queue, const ProgramSpec& spec);

    /// Builds those that are missing side by side. A failure is left for `get` to meet again.
    void build(backend::Queue& queue, std::span<const ProgramSpec> specs);

    /// Covers all that can change the program's binary. Nothing is built.
    [[nodiscard]] std::uint64_t key_of(const ProgramSpec& spec);

    [[nodiscard]] Verdicts& verdicts() { return verdicts_; }

    /// How many programs are built at once.
    [[nodiscard]] int64_t compiler_threads() const;

    /// How many programs it holds.
    [[nodiscard]] std::size_t size() const;

private:
    struct Entry {
        std::mutex building;
        std::atomic<bool> is_built = false;
        std::shared_ptr<backend::Program> program;
        std::atomic<std::uint64_t> key = 0;  ///< 0 until it is first needed.
        std::uint64_t last_use = 0;
    };

    std::shared_ptr<Entry> entry_for(const ProgramSpec& spec);
    void forget_idle_programs();
    backend::Program* make(backend::Queue& queue, const ProgramSpec& spec);

    const backend::Table& table_;
    DeviceFacts device_;
    bool keeps_all_;
    int most_builds_at_once_;
    mutable std::mutex mutex_;
    /// An entry is idle while this is its only owner.
    std::map<std::string, std::shared_ptr<Entry>> entries_;
    std::uint64_t uses_ = 0;
    Verdicts verdicts_;
};

}  // namespace tandem
