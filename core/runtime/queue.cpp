#include "core/runtime/queue.hpp"

#include "core/runtime/program_cache.hpp"
#include "core/runtime/stack.hpp"

namespace tandem {
namespace {

using backend::check;

backend::Queue* open(DeviceChoice device) {
    backend::Queue* queue = nullptr;
    check(device.backend->require_present().open_device(device.index, device.wants_default_queue,
                                                        queue));
    return queue;
}

backend::Queue* open(const Backend& backend, void* native_queue) {
    backend::Queue* queue = nullptr;
    check(backend.require_present().open_native(native_queue, queue));
    return queue;
}

backend::Queue* open(const backend::Table& table, const backend::Queue& other) {
    backend::Queue* queue = nullptr;
    check(table.open_beside(other, queue));
    return queue;
}

void check_launch(const backend::Outcome& outcome, int group_size) {
    if (outcome.status == miopenStatusUnsupportedOp) throw RefusedLaunch(outcome.cause, group_size);
    check(outcome);
}

backend::QueueFacts describe(const backend::Table& table, const backend::Queue& queue) {
    backend::QueueFacts facts;
    // Describing a device may build a program.
    on_ample_stack([&] { check(table.describe(queue, facts)); });
    return facts;
}

}  // namespace

Queue::Queue(DeviceChoice device) : Queue(*device.backend, open(device)) {}

Queue::Queue(const Backend& backend, void* native_queue)
    : Queue(backend, open(backend, native_queue)) {}

Queue::Queue(Beside beside)
    : Queue(beside.other.backend_, open(beside.other.table_, *beside.other.queue_)) {}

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

backend::Region Queue::locate(const void* buffer, std::string_view name, std::size_t needed_bytes) {
    backend::Region region{};
    const backend::Outcome outcome = table_.locate(*queue_, buffer, needed_bytes, region);
    if (outcome.status != miopenStatusSuccess) fail(outcome.status, "{}: {}", name, outcome.cause);
    return region;
}

void Queue::write(void* buffer, std::size_t offset, std::span<const std::byte> source) {
    if (!source.empty()) check(table_.write(*queue_, buffer, offset, source));
}

void Queue::read(const void* buffer, std::size_t offset, std::span<std::byte> destination) {
    if (!destination.empty()) check(table_.read(*queue_, buffer, offset, destination));
}

void Queue::copy(void* destination, const void* source, std::size_t bytes) {
    if (bytes == 0) return;
    const backend::Region to = locate(destination, "destination");
    const backend::Region from = locate(source, "source");
    if (to.base == from.base) {
        const std::uintptr_t distance =
            std::max(to.start, from.start) - std::min(to.start, from.start);
        if (distance == 0) return;
        require(distance >= bytes, "the {} bytes to copy overlap their destination", bytes);
    }
    check(table_.copy(*queue_, destination, source, bytes));
}

void Queue::build(std::span<const ProgramSpec> programs) {
    programs_->build(*queue_, programs);
}

Queue::Kernel Queue::prepare(const Launch& launch) {
    backend::Kernel* kernel = nullptr;
    std::shared_ptr<const backend::Program> program = programs_->get(*queue_, launch.program);
    check_launch(table_.prepare(*queue_, *program, launch, kernel), launch.grid.group_size);
    return {std::move(program), {kernel, table_.destroy_kernel}, launch.grid.group_size};
}

void Queue::launch(const Kernel& kernel, const Call& call, float* milliseconds) {
    check_launch(table_.launch(*queue_, *kernel.object, call, milliseconds), kernel.group_size);
}

}  // namespace tandem
