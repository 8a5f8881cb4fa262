// The matrix instructions of one wave: `mma`, and the moves between its registers and local memory.

#include <numeric>

#include "tests/emulator/nvidia/ptx/local_memory.hpp"
#include "tests/emulator/nvidia/ptx/products.hpp"

namespace stand_in::ptx {
namespace {

constexpr int matrices = 4;
constexpr int side = 8;

/// Calls `move` on each 16-bit element in a lane's registers and its place in local memory. Lanes
/// 8m to 8m + 7 give the addresses of matrix m's lines.
void pair_elements(const Lanes& lanes, int address_index, int first_register, bool transposes,
                   void (*move)(std::byte* in_register, std::byte* in_memory)) {
    std::array<std::byte*, wave_width> lines{};
    for (int lane = 0; lane < wave_width; ++lane) {
        lines[lane] = local_piece(lanes[lane]->get(address_index)).data();
    }
    for (int lane = 0; lane < wave_width; ++lane) {
        for (int matrix = 0; matrix < matrices; ++matrix) {
            auto* word = static_cast<std::byte*>(lanes[lane]->at(first_register + matrix).address);
            for (int half = 0; half < 2; ++half) {
                int line = lane / 4;
                int place = lane % 4 * 2 + half;
                if (transposes) std::swap(line, place);
                move(word + 2 * half, lines[matrix * side + line] + 2 * place);
            }
        }
    }
}

Operation load_matrices(bool transposes) {
    return by_whole_wave([transposes](const Lanes& lanes) {
        pair_elements(lanes, matrices, 0, transposes,
                      [](std::byte* held, std::byte* local) { std::memcpy(held, local, 2); });
    });
}

Operation store_matrices(bool transposes) {
    return by_whole_wave([transposes](const Lanes& lanes) {
        pair_elements(lanes, 0, 1, transposes,
                      [](std::byte* held, std::byte* local) { std::memcpy(local, held, 2); });
    });
}

enum { first_row_register = 4, first_column_register = 8, first_addend = 10 };

Operation multiply(Format format) {
    return by_whole_wave([format](const Lanes& lanes) {
        for (const Operands* lane : lanes) {
            for (int sum = 0; sum < 4; ++sum) lane->set(sum, lane->get(first_addend + sum));
        }
        add_product(sums_of(lanes, side), format,
                    strands_in_registers(lanes, first_row_register, wave_rows),
                    strands_in_registers(lanes, first_column_register, side));
    });
}

void multiply_bytes(const Lanes& lanes) {
    using Bytes = std::array<std::int8_t, sizeof(Strand)>;
    const auto rows = strands_in_registers(lanes, first_row_register, wave_rows);
    const auto columns = strands_in_registers(lanes, first_column_register, side);
    for (int lane = 0; lane < wave_width; ++lane) {
        for (int sum = 0; sum < 4; ++sum) {
            const auto row = std::bit_cast<Bytes>(rows[lane / 4 + sum / 2 * side]);
            const auto column = std::bit_cast<Bytes>(columns[lane % 4 * 2 + sum % 2]);
            lanes[lane]->set(sum, std::inner_product(row.begin(), row.end(), column.begin(),
                                                     lanes[lane]->get(first_addend + sum)));
        }
    }
}

}  // namespace

InstructionSet wave_matrix_instructions() {
    return {
        {"ldmatrix.sync.aligned.m8n8.x4.shared.b16", load_matrices(false)},
        {"ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16", load_matrices(true)},
        {"stmatrix.sync.aligned.m8n8.x4.shared.b16", store_matrices(false)},
        {"stmatrix.sync.aligned.m8n8.x4.trans.shared.b16", store_matrices(true)},
        {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", multiply(Format::f16)},
        {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", multiply(Format::bf16)},
        {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", multiply(Format::tf32)},
        {"mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32", by_whole_wave(multiply_bytes)},
    };
}

}  // namespace stand_in::ptx
