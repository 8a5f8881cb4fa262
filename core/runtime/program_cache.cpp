#include "core/runtime/program_cache.hpp"
#include <chrono>
#include <set>
#include <thread>
#include <tuple>
#include <utility>
#include "core/runtime/environment.hpp"
#include "core/runtime/kernel_source.hpp"
#include "core/runtime/log.hpp"
#include "core/runtime/stack.hpp"
#include "core/runtime/store.hpp"

namespace tandem {
namespace {

/// The calling thread is one of them, and the only one if the system grants no other.
void run_on_threads(int64_t count, const std::function<void()>& work) {
    std::vector<std::jthread> helpers;
    try {
        while (std::ssize(helpers) + 1 < count) helpers.emplace_back(work);
    } catch (const std::system_error& error) {
        log(LogLevel::info, "building on fewer threads: {}", error.what());
    }
    work();
}

}  // namespace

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

/// A compiler takes some hundred megabytes, and a large host is shared by one process for each GPU.
int64_t ProgramCache::compiler_threads() const {
    const int64_t usual = std::min(std::thread::hardware_concurrency(), 16U);
    const int64_t wanted = environment::integer("MIOPEN_COMPILE_PARALLEL_LEVEL").value_or(usual);
    return std::clamp<int64_t>(wanted, 1, most_builds_at_once_);
}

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
    if (!cache) cache = std::make_shared<ProgramCache>(table, queue);
    known = cache;
    registry.latest = cache;
    return cache;
}

ProgramCache::ProgramCache(const backend::Table& table, const backend::QueueFacts& queue)
    : table_(table),
      device_(queue.device),
      keeps_all_(queue.can_be_captured),
      most_builds_at_once_(queue.most_builds_at_once) {}

std::shared_ptr<const backend::Program> ProgramCache::get(backend::Queue& queue,
                                                          const ProgramSpec& spec) {
    const std::shared_ptr<Entry> entry = entry_for(spec);
    const std::scoped_lock lock(entry->building);
    if (!entry->program) {
        entry->program.reset(on_ample_stack([&] { return make(queue, spec); }),
                             table_.destroy_program);
        entry->is_built = true;
    }
    return {entry, entry->program.get()};
}

void ProgramCache::build(backend::Queue& queue, std::span<const ProgramSpec> specs) {
    std::set<std::shared_ptr<Entry>> seen;
    std::vector<const ProgramSpec*> missing;
    for (const ProgramSpec& spec : specs) {
        const std::shared_ptr<Entry> entry = entry_for(spec);
        if (!entry->is_built && seen.insert(entry).second) missing.push_back(&spec);
    }
    if (missing.size() < 2) return;

    std::atomic<std::size_t> next = 0;
    run_on_threads(std::min(std::ssize(missing), compiler_threads()), [&] {
        for (std::size_t index = next++; index < missing.size(); index = next++) {
            try {
                get(queue, *missing[index]);
            } catch (const std::exception& error) {
                log(LogLevel::detail, "a program did not build: {}", error.what());
            }
        }
    });
}

// The source holds the backend's prelude, and the compiler's options follow from the rest. With the
// format in the key, versions that share a folder never overwrite each other's files.
std::uint64_t ProgramCache::key_of(const ProgramSpec& spec) {
    const std::shared_ptr<Entry> entry = entry_for(spec);
    if (entry->key == 0) {
        entry->key =
            digest(fmt::format("{}\n{}\n{}\n{}\n{}\n{}", SealedEntry::kernel_format, device_.model,
                               device_.architecture, device_.driver, spec.uses_warpgroup_unit,
                               assemble_source(spec, device_, table_.prelude)));
    }
    return entry->key;
}

std::size_t ProgramCache::size() const {
    const std::scoped_lock lock(mutex_);
    return entries_.size();
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::entry_for(const ProgramSpec& spec) {
    const std::string key = spec.text();
    const std::scoped_lock lock(mutex_);
    auto found = entries_.find(key);
    if (found == entries_.end()) {
        if (!keeps_all_) forget_idle_programs();
        found = entries_.emplace(key, std::make_shared<Entry>()).first;
    }
    found->second->last_use = ++uses_;
    return found->second;
}

void ProgramCache::forget_idle_programs() {
    // More than a network uses, for clients that make a handle for each task.
    constexpr std::size_t most_idle = 64;
    std::vector<decltype(entries_)::iterator> idle;
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
        if (entry->second.use_count() == 1) idle.push_back(entry);
    }
    std::ranges::sort(idle, std::greater{}, [](auto entry) { return entry->second->last_use; });
    for (std::size_t index = most_idle; index < idle.size(); ++index) entries_.erase(idle[index]);
}

backend::Program* ProgramCache::make(backend::Queue& queue, const ProgramSpec& spec) {
    const SealedEntry stored{SealedEntry::kernel_format, key_of(spec)};
    backend::Program* program = nullptr;
    if (const std::optional<std::string> binary = stored.read(Store::kernels())) {
        log(LogLevel::detail, "loading {}", spec.text());
        if (table_.load(queue, *binary, program).status == miopenStatusSuccess) return program;
    }
    log(LogLevel::detail, "compiling {}", spec.text());
    const std::string source = assemble_source(spec, device_, table_.prelude);
    const auto start = std::chrono::steady_clock::now();
    backend::check(table_.compile(queue, source, spec.uses_warpgroup_unit, program));
    std::unique_ptr<backend::Program, decltype(table_.destroy_program)> owned(
        program, table_.destroy_program);
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    log(LogLevel::info, "compiled in {:.2f} s: {}", spent.count(), spec.text());

    std::string binary;
    if (table_.save(queue, *program, binary).status == miopenStatusSuccess && !binary.empty()) {
        stored.write(Store::kernels(), binary);
    }
    return owned.release();
}

}  // namespace tandem
