#include "tests/emulator/hip/wave_operations.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/hip/matrix_layouts.hpp"
#include "tests/emulator/hip/numbers.hpp"

namespace stand_in {
namespace {

struct Shuffle {
    unsigned long given;
    unsigned source_lane;
    unsigned long received;
};

void exchange(std::span<void* const> requests) {
    for (void* request : requests) {
        if (request == nullptr) continue;
        Shuffle& lane = *static_cast<Shuffle*>(request);
        const auto* source = static_cast<Shuffle*>(requests[lane.source_lane % requests.size()]);
        if (source == nullptr) kernel_fault("a shuffle reads a lane that takes no part in it");
        lane.received = source->given;
    }
}

constexpr int side = 16;
using Matrix = std::array<std::array<float, side>, side>;

float element_of(const MatrixOperands& lane, const void* operands, int index) {
    if (lane.instruction == Instruction::mfma_depth_4) return *static_cast<const float*>(operands);
    std::uint16_t bits = 0;
    std::memcpy(&bits, static_cast<const std::byte*>(operands) + index * sizeof(bits),
                sizeof(bits));
    const unsigned exponent = bits & (lane.is_bfloat ? 0x7f80U : 0x7c00U);
    if (lane.flushes_subnormals && exponent == 0) return 0;
    return widen(lane.is_bfloat ? Format::bf16 : Format::f16, bits);
}

const MatrixOperands& operands_of(void* request) {
    if (request == nullptr) kernel_fault("a lane is missing from a matrix instruction");
    return *static_cast<const MatrixOperands*>(request);
}

void require_equal_halves(std::span<void* const> requests) {
    constexpr std::size_t bytes = side * sizeof(std::uint16_t);
    for (int lane = 0; lane < side; ++lane) {
        const MatrixOperands& lower = operands_of(requests[lane]);
        const MatrixOperands& upper = operands_of(requests[lane + side]);
        if (std::memcmp(lower.a, upper.a, bytes) != 0 ||
            std::memcmp(lower.b, upper.b, bytes) != 0) {
            kernel_fault("the halves of a wave give RDNA 3's WMMA different operands");
        }
    }
}

template <Instruction instruction>
void multiply_wave(std::span<void* const> requests) {
    constexpr MatrixLayout layout = layout_of(instruction);
    if (std::ssize(requests) != layout.lanes) kernel_fault("the wave has the wrong width");
    if (instruction == Instruction::wmma_rdna3) require_equal_halves(requests);

    Matrix a{};
    Matrix b{};
    for (int lane = 0; lane < layout.lanes; ++lane) {
        const MatrixOperands& operands = operands_of(requests[lane]);
        for (int index = 0; index < layout.operands_per_lane; ++index) {
            const int depth = layout.depth_of(lane / side, index);
            a[lane % side][depth] = element_of(operands, operands.a, index);
            b[depth][lane % side] = element_of(operands, operands.b, index);
        }
    }

    Matrix product{};
    for (int row = 0; row < side; ++row) {
        for (int depth = 0; depth < side; ++depth) {
            for (int column = 0; column < side; ++column) {
                product[row][column] += a[row][depth] * b[depth][column];
            }
        }
    }

    for (int lane = 0; lane < layout.lanes; ++lane) {
        float* sums = operands_of(requests[lane]).sums;
        for (int index = 0; index < layout.sums_per_lane(); ++index) {
            sums[index] += product[layout.row_of(lane / side, index)][lane % side];
        }
    }
}

WaveOperation operation_for(Instruction instruction) {
    switch (instruction) {
        case Instruction::mfma_depth_4: return multiply_wave<Instruction::mfma_depth_4>;
        case Instruction::mfma_depth_8: return multiply_wave<Instruction::mfma_depth_8>;
        case Instruction::mfma_depth_16: return multiply_wave<Instruction::mfma_depth_16>;
        case Instruction::wmma_rdna3: return multiply_wave<Instruction::wmma_rdna3>;
        case Instruction::wmma_rdna4: break;
    }
    return multiply_wave<Instruction::wmma_rdna4>;
}

}  // namespace

unsigned long shuffle(unsigned long value, unsigned source_lane) {
    Shuffle request{.given = value, .source_lane = source_lane};
    meet_wave(exchange, &request);
    return request.received;
}

void multiply(MatrixOperands operands) {
    meet_wave(operation_for(operands.instruction), &operands);
}

}  // namespace stand_in
