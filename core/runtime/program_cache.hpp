// Built programs, shared by all the handles on one context and device.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/runtime/backend.hpp"

namespace tandem {

class ProgramCache {
public:
    /// The cache for a queue's context and device. It lasts while a handle uses it, and the latest
    /// one beyond that, for clients that make a handle for each task.
    static std::shared_ptr<ProgramCache> of(const backend::Table& table,
                                            const backend::QueueFacts& queue);

    ProgramCache(const backend::Table& table, DeviceFacts device);

    /// Builds the program at first use. Threads wait only for a program that they need themselves.
    const backend::Program& get(backend::Queue& queue, const ProgramSpec& spec);

    /// How many programs have been asked for.
    [[nodiscard]] std::size_t size() const;

private:
    struct Entry {
        std::mutex building;
        std::shared_ptr<backend::Program> program;
    };

    Entry& entry_for(const ProgramSpec& spec);

    const backend::Table& table_;
    DeviceFacts device_;
    mutable std::mutex mutex_;
    std::map<std::string, Entry> entries_;
};

}  // namespace tandem
