#include "tests/tuning/spy.hpp"

#include <deque>

#include <gtest/gtest.h>

#include "core/api/handle.hpp"

namespace tandem::test {

using backend::Outcome;
using backend::Table;

struct SpiedTable {
    static inline Spy* spy = nullptr;
    static inline const Table* real = nullptr;

    template <auto function, Spy::Entry Spy::* counter, class... Parameters>
    static Outcome watched(Parameters... parameters) noexcept {
        Spy::Entry& entry = spy->*counter;
        if (entry.failures_left > 0 && entry.calls_before_failing-- <= 0) {
            --entry.failures_left;
            const bool is_memory = counter == &Spy::allocate;
            return {is_memory ? miopenStatusAllocFailed : miopenStatusUnknownError, "injected"};
        }
        Outcome outcome = (real->*function)(parameters...);
        if (outcome.status == miopenStatusSuccess) ++entry.successes;
        return outcome;
    }

    static Outcome describe(const backend::Queue& queue, backend::QueueFacts& facts) noexcept {
        Outcome outcome = real->describe(queue, facts);
        if (spy->disguise_) spy->disguise_(facts.device);
        return outcome;
    }

    static Outcome open_beside(const backend::Queue& other, backend::Queue*& queue) noexcept {
        Outcome outcome = real->open_beside(other, queue);
        spy->side_queue_ = queue;
        return outcome;
    }

    static Outcome allocate(backend::Queue& queue, std::size_t bytes, void*& buffer) noexcept {
        if (&queue == spy->side_queue_) ++spy->allocations_of_self_checks;
        return watched<&Table::allocate, &Spy::allocate, backend::Queue&, std::size_t, void*&>(
            queue, bytes, buffer);
    }

    static Outcome compile(backend::Queue& queue, const std::string& source,
                           bool uses_warpgroup_unit, backend::Program*& program) noexcept {
        std::string text = source;
        if (spy->miscompile) spy->miscompile(text);
        return watched<&Table::compile, &Spy::compile, backend::Queue&, const std::string&, bool,
                       backend::Program*&>(queue, text, uses_warpgroup_unit, program);
    }

    static Outcome prepare(backend::Queue& queue, const backend::Program& program,
                           const Launch& launch, backend::Kernel*& kernel) noexcept {
        if (launch.kernel == "fill") ++spy->buffers_filled;
        Outcome outcome =
            watched<&Table::prepare, &Spy::prepare, backend::Queue&, const backend::Program&,
                    const Launch&, backend::Kernel*&>(queue, program, launch, kernel);
        if (spy->fault_of) spy->faults_[kernel] = spy->fault_of(launch);
        return outcome;
    }

    static Outcome launch(backend::Queue& queue, backend::Kernel& kernel, const Call& call,
                          float* milliseconds) noexcept {
        const Spy::Fault fault = spy->fault_of ? spy->faults_[&kernel] : Spy::Fault::none;
        if (fault == Spy::Fault::refuses) return {miopenStatusUnsupportedOp, "injected"};
        if (fault == Spy::Fault::skips || spy->drops_launches) return {};
        return watched<&Table::launch, &Spy::launch, backend::Queue&, backend::Kernel&,
                       const Call&>(queue, kernel, call, milliseconds);
    }

    static Outcome start_clock(backend::Queue& queue) noexcept {
        spy->launches_at_start_ = spy->launch.successes;
        return real->start_clock(queue);
    }

    static Outcome stop_clock(backend::Queue& queue, float& milliseconds) noexcept {
        Outcome outcome = watched<&Table::stop_clock, &Spy::stop_clock, backend::Queue&, float&>(
            queue, milliseconds);
        if (spy->clock_counts_launches) {
            milliseconds =
                static_cast<float>(spy->launch.successes - spy->launches_at_start_) / 1000;
        }
        return outcome;
    }

    static Outcome save(backend::Queue& queue, const backend::Program& program,
                        std::string& binary) noexcept {
        Outcome outcome = real->save(queue, program, binary);
        if (!binary.empty()) ++spy->binaries_saved;
        return outcome;
    }

    static void destroy_kernel(backend::Kernel* kernel) noexcept {
        ++spy->kernels_destroyed;
        real->destroy_kernel(kernel);
    }

    /// Programs are cached by their table's address and may outlive a spy, so none is reused.
    static const Backend& copy_of(const Backend& backend) {
        static auto& copies = *new std::deque<std::pair<Backend, Table>>;
        real = backend.table;
        auto& [copy, table] = copies.emplace_back(backend, *real);
        copy.table = &table;
        table.describe = describe;
        table.open_beside = open_beside;
        table.allocate = allocate;
        table.release = watched<&Table::release, &Spy::release>;
        table.compile = compile;
        table.load = watched<&Table::load, &Spy::load>;
        table.prepare = prepare;
        table.launch = launch;
        table.save = save;
        table.start_clock = start_clock;
        table.stop_clock = stop_clock;
        table.destroy_kernel = destroy_kernel;
        return copy;
    }
};

namespace {

/// In place, so that buffers and trials which hold the handle go on working.
void reopen_on(const support::Handle& handle, DeviceChoice device) {
    api::Handle& inner = api::handle_of(handle);
    handle.wait();
    std::destroy_at(&inner);
    std::construct_at(&inner, device);
}

}  // namespace

Spy::Spy(const support::Handle& handle, std::function<void(DeviceFacts&)> disguise)
    : handle_(handle),
      disguise_(std::move(disguise)),
      real_(choose_device(handle.device().name)),
      spied_{&SpiedTable::copy_of(*real_.backend), real_.index} {
    SpiedTable::spy = this;
    reopen();
}

Spy::~Spy() {
    try {
        reopen_on(handle_, real_);
    } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
    }
}

void Spy::reopen() const {
    reopen_on(handle_, spied_);
}

void reopen(const support::Handle& handle) {
    reopen_on(handle, choose_device(handle.device().name));
}

}  // namespace tandem::test
