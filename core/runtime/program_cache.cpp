#include "core/runtime/program_cache.hpp"

#include <tuple>

#include "core/runtime/kernel_source.hpp"

namespace tandem {

std::shared_ptr<ProgramCache> ProgramCache::of(const backend::Table& table,
                                               const backend::QueueFacts& queue) {
    struct Registry {
        std::mutex mutex;
        using Owner = std::tuple<const backend::Table*, void*, void*, int>;
        std::map<Owner, std::weak_ptr<ProgramCache>> caches;
        std::shared_ptr<ProgramCache> latest;
    };
    // Never destroyed: at exit the driver may be gone before this library's statics are.
    static Registry& registry = *new Registry;

    const std::scoped_lock lock(registry.mutex);
    std::erase_if(registry.caches, [](const auto& entry) { return entry.second.expired(); });
    auto& known =
        registry.caches[{&table, queue.native_context, queue.native_device, queue.device_index}];
    std::shared_ptr<ProgramCache> cache = known.lock();
    if (!cache) cache = std::make_shared<ProgramCache>(table, queue.device);
    known = cache;
    registry.latest = cache;
    return cache;
}

ProgramCache::ProgramCache(const backend::Table& table, DeviceFacts device)
    : table_(table), device_(std::move(device)) {}

const backend::Program& ProgramCache::get(backend::Queue& queue, const ProgramSpec& spec) {
    Entry& entry = entry_for(spec);
    const std::scoped_lock lock(entry.building);
    if (!entry.program) {
        const std::string source = assemble_source(spec, device_, table_.prelude);
        backend::Program* program = nullptr;
        backend::check(table_.compile(queue, source, spec.uses_warpgroup_unit, program));
        entry.program.reset(program, table_.destroy_program);
    }
    return *entry.program;
}

std::size_t ProgramCache::size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
}

ProgramCache::Entry& ProgramCache::entry_for(const ProgramSpec& spec) {
    std::string key(spec.file);
    for (const auto& [name, value] : spec.definitions) key += fmt::format(" {}={}", name, value);
    const std::scoped_lock lock(mutex_);
    return entries_[key];
}

}  // namespace tandem
