// Hopper's asynchronous products. Each wave of a warpgroup does its own 16 rows, and its sums
// change only when it waits for them.

#include <fmt/core.h>

#include "tests/emulator/nvidia/ptx/backlog.hpp"
#include "tests/emulator/nvidia/ptx/local_memory.hpp"
#include "tests/emulator/nvidia/ptx/products.hpp"

namespace stand_in::ptx {
namespace {

constexpr int warpgroup_waves = 4;
constexpr int held_registers = 4;

struct Products : Backlog {};

Backlog& own_products() {
    return of_group<Products>(current_thread() / wave_width);
}

/// Where an operand lies in local memory: in swizzled lines, which come in eights.
struct Descriptor {
    explicit Descriptor(std::uint64_t bits)
        : start(field(bits, 0)),
          between_chunks(field(bits, 16)),
          between_eights(field(bits, 32)),
          line_bytes(256 >> (bits >> 62U)) {
        if (bits >> 62U == 0 || (bits >> 46U & 0xffffU) != 0) {
            kernel_fault("only swizzled matrices without a base offset are emulated");
        }
    }

    /// Of a byte in a line. A line that is too long goes on in the next chunk.
    [[nodiscard]] std::uint32_t address_of(unsigned line, unsigned byte) const {
        return swizzled(start + line / 8 * between_eights + line % 8 * line_bytes +
                            byte / line_bytes * between_chunks + byte % line_bytes,
                        line_bytes);
    }

    static std::uint32_t field(std::uint64_t bits, unsigned first) {
        return (bits >> first & 0x3fffU) * piece_bytes;
    }

    std::uint32_t start;
    std::uint32_t between_chunks;
    std::uint32_t between_eights;
    unsigned line_bytes;
};

/// Strands on their way from local memory. A line is a strand, or, if they are transposed, one
/// 16-bit element of each.
class LocalStrands {
public:
    LocalStrands(const Descriptor& matrix, int first, int count, bool is_transposed)
        : count_(count), is_transposed_(is_transposed) {
        const int first_line = is_transposed ? 0 : first;
        const int first_byte = is_transposed ? 2 * first : 0;
        const int lines = is_transposed ? depth : count;
        const int bytes = 2 * (is_transposed ? count : depth);
        for (int line = 0; line < lines; ++line) {
            for (int byte = 0; byte < bytes; byte += piece_bytes) {
                read_.add(matrix.address_of(first_line + line, first_byte + byte));
            }
        }
    }

    std::vector<Strand> operator()() {
        std::vector<Strand> strands(count_);
        const auto source = std::as_bytes(read_.finish());
        const auto destination = std::as_writable_bytes(std::span(strands));
        for (int strand = 0; strand < count_; ++strand) {
            for (int place = 0; place < depth; ++place) {
                const int index = strand * depth + place;
                std::memcpy(&destination[2 * index],
                            &source[2 * (is_transposed_ ? place * count_ + strand : index)], 2);
            }
        }
        return strands;
    }

private:
    static constexpr int depth = sizeof(Strand) / 2;

    SlowRead read_;
    int count_;
    bool is_transposed_;
};

Descriptor descriptor_of(const Lanes& lanes, int index) {
    const auto bits = lanes.front()->get<std::uint64_t>(index);
    for (const Operands* lane : lanes) {
        if (lane->get<std::uint64_t>(index) != bits) kernel_fault("a wave's descriptors differ");
    }
    return Descriptor(bits);
}

// After the sums come the rows, the columns and three scales. Then 16-bit formats say of each
// operand in local memory whether it is transposed.
void start_product(const Lanes& lanes, Format format, int columns) {
    constexpr int scales = 3;
    const Operands& operands = *lanes.front();
    const int rows_index = columns / 2;
    const bool holds_rows = operands.at(rows_index).bytes == sizeof(std::uint32_t);
    const int columns_index = rows_index + (holds_rows ? held_registers : 1);
    for (int scale = 1; scale <= scales; ++scale) {
        if (operands.get(columns_index + scale) != 1) kernel_fault("only scales of 1 are emulated");
    }
    const auto is_transposed = [&](int from_end) {
        return format != Format::tf32 && operands.get<bool>(operands.count() - from_end);
    };

    std::function<std::vector<Strand>()> rows;
    if (holds_rows) {
        rows = [held = strands_in_registers(lanes, rows_index, wave_rows)] { return held; };
    } else {
        const int first_row = current_thread() / wave_width % warpgroup_waves * wave_rows;
        rows =
            LocalStrands(descriptor_of(lanes, rows_index), first_row, wave_rows, is_transposed(2));
    }
    LocalStrands others(descriptor_of(lanes, columns_index), 0, columns, is_transposed(1));
    own_products().start(
        [sums = sums_of(lanes, columns), format, rows = std::move(rows),
         others = std::move(others)]() mutable { add_product(sums, format, rows(), others()); });
}

void commit(const Lanes& /*lanes*/) {
    own_products().commit();
}

void await_products(const Lanes& lanes) {
    own_products().complete_batches_but(lanes.front()->get(0));
}

}  // namespace

InstructionSet warpgroup_matrix_instructions() {
    InstructionSet instructions{
        {"wgmma.fence.sync.aligned", by_whole_wave([](const Lanes& /*lanes*/) {})},
        {"wgmma.commit_group.sync.aligned", by_whole_wave(commit)},
        {"wgmma.wait_group.sync.aligned", by_whole_wave(await_products)},
    };
    const auto add_widths = [&](Format format, const char* depth_and_types) {
        for (int columns = 8; columns <= most_columns; columns += 8) {
            instructions.emplace(
                fmt::format("wgmma.mma_async.sync.aligned.m64n{}{}", columns, depth_and_types),
                by_whole_wave([=](const Lanes& lanes) { start_product(lanes, format, columns); }));
        }
    };
    add_widths(Format::f16, "k16.f32.f16.f16");
    add_widths(Format::bf16, "k16.f32.bf16.bf16");
    add_widths(Format::tf32, "k8.f32.tf32.tf32");
    return instructions;
}

}  // namespace stand_in::ptx
