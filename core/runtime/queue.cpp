#include "core/runtime/queue.hpp"

#include "core/runtime/program_cache.hpp"

namespace tandem {
namespace {

using backend::check;

backend::Queue* open(DeviceChoice device) {
    backend::Queue* queue = nullptr;
    check(device.backend->require_present().open_device(device.index, queue));
    return queue;
}

backend::Queue* open(const Backend& backend, void* native_queue) {
    backend::Queue* queue = nullptr;
    check(backend.require_present().open_native(native_queue, queue));
    return queue;
}

backend::QueueFacts describe(const backend::Table& table, const backend::Queue& queue) {
    backend::QueueFacts facts;
    check(table.describe(queue, facts));
    return facts;
}

}  // namespace

Queue::Queue(DeviceChoice device) : Queue(*device.backend, open(device)) {}

Queue::Queue(const Backend& backend, void* native_queue)
    : Queue(backend, open(backend, native_queue)) {}

Queue::Queue(const Backend& backend, backend::Queue* opened)
    : backend_(backend),
      table_(*backend.table),
      queue_(opened, table_.destroy_queue),
      facts_(describe(table_, *queue_)),
      record_(backend, facts_.device_index, facts_.device),
      programs_(ProgramCache::of(table_, facts_)) {}

bool Queue::move_to(void* native_queue) {
    bool moved = false;
    check(table_.move_to(*queue_, native_queue, moved));
    if (moved) facts_.native_queue = native_queue;
    return moved;
}

void Queue::mark() {
    check(table_.mark(*queue_));
}

void Queue::await_mark() noexcept {
    table_.await_mark(*queue_);
}

void Queue::finish() {
    check(table_.finish(*queue_));
}

void Queue::start_clock() {
    check(table_.start_clock(*queue_));
}

float Queue::stop_clock() {
    float milliseconds = 0;
    check(table_.stop_clock(*queue_, milliseconds));
    return milliseconds;
}

void* Queue::allocate(std::size_t bytes) {
    void* buffer = nullptr;
    if (bytes > 0) check(table_.allocate(*queue_, bytes, buffer));
    return buffer;
}

void Queue::release(void* buffer) {
    if (buffer != nullptr) check(table_.release(*queue_, buffer));
}

DeviceBuffer Queue::allocate_owned(std::size_t bytes) {
    // A destructor has nobody to report a failure to.
    return {allocate(bytes), [this](void* buffer) {
                if (buffer != nullptr) table_.release(*queue_, buffer);
            }};
}

void Queue::write(void* buffer, std::size_t offset, std::span<const std::byte> source) {
    if (!source.empty()) check(table_.write(*queue_, buffer, offset, source));
}

void Queue::read(const void* buffer, std::size_t offset, std::span<std::byte> destination) {
    if (!destination.empty()) check(table_.read(*queue_, buffer, offset, destination));
}

void Queue::copy(void* destination, const void* source, std::size_t bytes) {
    if (bytes > 0 && destination != source) check(table_.copy(*queue_, destination, source, bytes));
}

void Queue::build(std::span<const ProgramSpec> programs) {
    programs_->build(*queue_, programs);
}

Queue::Kernel Queue::prepare(const Launch& launch) {
    backend::Kernel* kernel = nullptr;
    check(table_.prepare(*queue_, programs_->get(*queue_, launch.program), launch, kernel));
    return {kernel, table_.destroy_kernel};
}

void Queue::launch(backend::Kernel& kernel, const Call& call, float* milliseconds) {
    check(table_.launch(*queue_, kernel, call, milliseconds));
}

}  // namespace tandem
