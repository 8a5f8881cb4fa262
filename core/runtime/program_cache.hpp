// Built programs, shared by all the handles on one context and device.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/runtime/backend.hpp"

namespace tandem {

/// How many programs are built at once.
int64_t compiler_threads();

class ProgramCache {
public:
    /// The cache for a queue's context and device. It lasts while a handle uses it, and the latest
    /// one beyond that, for clients that make a handle for each task.
    static std::shared_ptr<ProgramCache> of(const backend::Table& table,
                                            const backend::QueueFacts& queue);

    ProgramCache(const backend::Table& table, DeviceFacts device);

    /// Builds the program at first use. Threads wait only for a program that they need themselves.
    const backend::Program& get(backend::Queue& queue, const ProgramSpec& spec);

    /// Builds those that are missing side by side. A failure is left for `get` to meet again.
    void build(backend::Queue& queue, std::span<const ProgramSpec> specs);

    /// How many programs have been asked for.
    [[nodiscard]] std::size_t size() const;

private:
    struct Entry {
        std::mutex building;
        std::atomic<bool> is_built = false;
        std::shared_ptr<backend::Program> program;
    };

    Entry& entry_for(const ProgramSpec& spec);
    backend::Program* make(backend::Queue& queue, const ProgramSpec& spec) const;

    const backend::Table& table_;
    DeviceFacts device_;
    mutable std::mutex mutex_;
    std::map<std::string, Entry> entries_;
};

}  // namespace tandem
