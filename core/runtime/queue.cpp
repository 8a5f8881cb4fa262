#include "core/runtime/queue.hpp"

#include "core/runtime/program_cache.hpp"
#include "core/runtime/stack.hpp"

namespace tandem {
namespace {

using backend::check;

/// What an entry of the table writes through its last parameter.
template <class Answer>
Answer ask(auto entry, auto&&... arguments) {
    Answer answer{};
    check(entry(arguments..., answer));
    return answer;
}

void check_launch(const backend::Outcome& outcome, int group_size) {
    if (outcome.status == miopenStatusUnsupportedOp) throw RefusedLaunch(outcome.cause, group_size);
    check(outcome);
}

}  // namespace

Queue::Queue(DeviceChoice device)
    : Queue(*device.backend, ask<backend::Queue*>(device.backend->require_present().open_device,
                                                  device.index, device.wants_default_queue)) {}

Queue::Queue(const Backend& backend, void* native_queue)
    : Queue(backend, ask<backend::Queue*>(backend.require_present().open_native, native_queue)) {}

Queue::Queue(Beside beside)
    : Queue(beside.other.backend_,
            ask<backend::Queue*>(beside.other.table_.open_beside, *beside.other.queue_)) {}

Queue::Queue(const Backend& backend, backend::Queue* opened)
    : backend_(backend),
      table_(*backend.table),
      queue_(opened, table_.destroy_queue),
      // Describing a device may build a program.
      facts_(on_ample_stack([&] { return ask<backend::QueueFacts>(table_.describe, *queue_); })),
      record_(backend, facts_.device_index, facts_.device),
      programs_(ProgramCache::of(table_, facts_)) {}

bool Queue::move_to(void* native_queue) {
    const bool moved = ask<bool>(table_.move_to, *queue_, native_queue);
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
    return ask<float>(table_.stop_clock, *queue_);
}

void* Queue::allocate(std::size_t bytes) {
    return bytes > 0 ? ask<void*>(table_.allocate, *queue_, bytes) : nullptr;
}

void Queue::release(void* buffer) {
    if (buffer == nullptr) return;
    const auto known = RegisteredBuffer::of(buffer);
    if (!known) return check(table_.release(*queue_, buffer));
    require(!known->is_packed(), "buffer is packed weights, which tandemFreePackedWeights frees");
    require(known->backend == backend_.name, "buffer belongs to the {} backend", known->backend);
    return_host_memory();
    known->remove();
    check(table_.unwrap(*queue_, buffer, known->pinned));
}

void* Queue::wrap(std::span<std::byte> host) {
    if (host.empty()) return nullptr;
    RegisteredBuffer entry{
        .backend = backend_.name, .start = host.data(), .reach = host.size(), .host = host};
    require(!entry.overlaps_another(),
            "the memory overlaps that of a buffer which is still wrapped");
    check(table_.wrap(*queue_, host, entry.buffer, entry.pinned));
    entry.add();
    return entry.buffer;
}

void Queue::borrow(const backend::Region& region) {
    const auto known = RegisteredBuffer::at(region);
    if (!known || known->is_packed() || known->backend != backend_.name) return;
    if (std::ranges::count(borrowed_, known->serial, &RegisteredBuffer::serial) > 0) return;
    check(table_.upload(*queue_, known->buffer, known->host));
    borrowed_.push_back(*known);
    mark();
}

void Queue::return_host_memory() {
    for (; !borrowed_.empty(); borrowed_.pop_back()) {
        const RegisteredBuffer& entry = borrowed_.back();
        if (entry.is_live()) check(table_.read(*queue_, entry.buffer, 0, entry.host));
    }
}

const void* Queue::pack(Buffer weights, std::size_t bytes) {
    const std::size_t end = weights.offset + bytes;
    const std::size_t room = locate(weights.memory, "w", end).bytes;
    require(room >= end, "w needs {} bytes, but its buffer has {}", end, room);
    void* packed = allocate(bytes);
    try {
        check(table_.copy(*queue_, packed, weights, bytes));
        // From here on any queue may read the copy.
        finish();
        RegisteredBuffer{backend_.name, packed, packed, device().buffers_are_addresses ? bytes : 1}
            .add();
    } catch (...) {
        table_.release(*queue_, packed);
        throw;
    }
    return packed;
}

void Queue::release_packed(const void* packed) {
    const auto known = RegisteredBuffer::of(packed);
    require(known && known->is_packed() && known->backend == backend_.name,
            "packed is not from tandemPackWeights on this backend, or has been freed");
    known->remove();
    check(table_.release(*queue_, known->buffer));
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
    if (table_.upload != nullptr && region.base == nullptr) borrow(region);
    return region;
}

void Queue::write(void* buffer, std::size_t offset, std::span<const std::byte> source) {
    if (source.empty()) return;
    require(!is_packed(locate(buffer, "buffer")), "buffer is packed weights, which are read-only");
    check(table_.write(*queue_, buffer, offset, source));
}

void Queue::read(const void* buffer, std::size_t offset, std::span<std::byte> destination) {
    if (destination.empty()) return;
    static_cast<void>(locate(buffer, "buffer"));
    check(table_.read(*queue_, buffer, offset, destination));
}

void Queue::copy(void* destination, Buffer source, std::size_t bytes) {
    if (bytes == 0) return;
    const backend::Region to = locate(destination, "destination");
    require(!is_packed(to), "destination is packed weights, which are read-only");
    backend::Region from = locate(source.memory, "source");
    from.start += source.offset;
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
