// Asynchronous copies. One into local memory spoils its destination at once, and lands only when a
// thread waits for it.

#include <algorithm>

#include "tests/emulator/hip/allocations.hpp"
#include "tests/emulator/nvidia/ptx/barriers.hpp"
#include "tests/emulator/nvidia/ptx/boxes.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

struct SmallCopies : Backlog {};
struct BulkStores : Backlog {};

template <class Kind>
Backlog& own() {
    return of_group<Kind>(current_thread());
}

std::byte* global_bytes(const Operands& operands, int index, std::size_t bytes,
                        std::size_t alignment) {
    auto* start = operands.get<std::byte*>(index);
    if (!is_on_device(start, bytes)) kernel_fault("a copy is outside every buffer");
    if (operands.get<std::uintptr_t>(index) % alignment != 0) kernel_fault("a copy is misaligned");
    return start;
}

/// The corner's coordinates follow the map.
Box box_of(const Operands& operands, int map_index, std::uint32_t address) {
    Box::Corner corner{};
    for (int axis = 0; axis < TensorMap::rank; ++axis) {
        corner[axis] = operands.get<int>(map_index + 1 + axis);
    }
    return {*operands.get<const TensorMap*>(map_index), corner, address};
}

void load_box(const Operands& operands) {
    const Box box = box_of(operands, 1, operands.get(0));
    Mbarrier& mbarrier = Mbarrier::at(operands.get(2 + TensorMap::rank));
    const int count = box.piece_count();
    for (int piece = 0; piece < count; ++piece) local_piece(box.address_of(piece)).fill(poison);
    mbarrier.copies.start([box, count, &mbarrier] {
        const std::vector<Piece> pieces = box.read();
        for (int piece = 0; piece < count; ++piece)
            local_piece(box.address_of(piece)) = pieces[piece];
        mbarrier.count_bytes(-count * static_cast<int>(piece_bytes));
    });
}

void store_box(const Operands& operands) {
    const Box box = box_of(operands, 0, operands.get(1 + TensorMap::rank));
    SlowRead read;
    for (int piece = 0; piece < box.piece_count(); ++piece) read.add(box.address_of(piece));
    own<BulkStores>().start([box, read = std::move(read)]() mutable { box.write(read.finish()); });
}

void store_bytes(const Operands& operands) {
    const std::uint32_t bytes = operands.get(2);
    if (bytes % piece_bytes != 0) kernel_fault("a bulk copy's size is not a multiple of 16");
    std::byte* destination = global_bytes(operands, 0, bytes, piece_bytes);
    SlowRead read;
    for (unsigned done = 0; done < bytes; done += piece_bytes) read.add(operands.get(1) + done);
    own<BulkStores>().start([destination, read = std::move(read)]() mutable {
        std::ranges::copy(std::as_bytes(read.finish()), destination);
    });
}

void load_bytes(const Operands& operands) {
    const std::uint32_t bytes = operands.get(2);
    const std::span destination(local_bytes(operands.get(0), bytes, bytes), bytes);
    const bool is_absent = operands.get<bool>(3);
    const std::byte* source = is_absent ? nullptr : global_bytes(operands, 1, bytes, bytes);
    std::ranges::fill(destination, poison);
    own<SmallCopies>().start([destination, source] {
        static constexpr Piece zeros{};
        std::copy_n(source != nullptr ? source : zeros.data(), destination.size(),
                    destination.begin());
    });
}

void load_into_registers(const Operands& operands) {
    std::array<std::uint32_t, 4> words{};
    std::memcpy(words.data(), global_bytes(operands, 4, piece_bytes, piece_bytes), piece_bytes);
    for (int index = 0; const std::uint32_t word : words) operands.set(index++, word);
}

void arrive_after_copies(const Operands& operands) {
    Mbarrier& mbarrier = Mbarrier::at(operands.get(0));
    Backlog& copies = own<SmallCopies>();
    mbarrier.copies.start([&mbarrier, &copies, count = copies.started()] {
        copies.complete_first(count);
        mbarrier.arrive();
    });
}

void await_copies(const Operands& /*operands*/) {
    Backlog& copies = own<SmallCopies>();
    copies.complete_first(copies.started());
}

template <class Kind>
void commit(const Operands& /*operands*/) {
    own<Kind>().commit();
}

template <class Kind>
void await_batches(const Operands& operands) {
    own<Kind>().complete_batches_but(operands.get(0));
}

}  // namespace

InstructionSet copy_instructions() {
    return {
        {"cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes", load_box},
        {"cp.async.bulk.tensor.5d.global.shared::cta.bulk_group", store_box},
        {"cp.async.bulk.global.shared::cta.bulk_group", store_bytes},
        {"cp.async.bulk.commit_group", commit<BulkStores>},
        {"cp.async.bulk.wait_group.read", await_batches<BulkStores>},
        {"cp.async.ca.shared.global", load_bytes},
        {"cp.async.cg.shared.global", load_bytes},
        {"cp.async.mbarrier.arrive.noinc.shared::cta.b64", arrive_after_copies},
        {"cp.async.commit_group", commit<SmallCopies>},
        {"cp.async.wait_group", await_batches<SmallCopies>},
        {"cp.async.wait_all", await_copies},
        {"ld.global.v4.u32", load_into_registers},
    };
}

}  // namespace stand_in::ptx
