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
constexpr int most_k = 64;

int bytes_of(OperandType type) {
    if (type == OperandType::int8) return 1;
    return type == OperandType::f32 || type == OperandType::tf32 ? 4 : 2;
}

template <class Element>
Element read(const void* elements, int index) {
    Element element{};
    std::memcpy(&element, static_cast<const std::byte*>(elements) + index * sizeof(element),
                sizeof(element));
    return element;
}

/// Any sum of 64 products of int8 is exact as a float.
float element_of(OperandType type, const void* elements, int index) {
    using enum OperandType;
    if (type == int8) return read<std::int8_t>(elements, index);
    if (type == f32) return read<float>(elements, index);
    if (type == tf32) {
        const auto bits = read<std::uint32_t>(elements, index);
        return std::bit_cast<float>(bits >> beyond_tf32 << beyond_tf32);
    }
    const auto bits = read<std::uint16_t>(elements, index);
    if ((type == flushing_f16 && (bits & 0x7c00U) == 0) ||
        (type == flushing_bf16 && (bits & 0x7f80U) == 0))
        return 0;
    return widen(type == f16 || type == flushing_f16 ? Format::f16 : Format::bf16, bits);
}

const MatrixOperands& operands_of(void* request) {
    if (request == nullptr) kernel_fault("a lane is missing from a matrix instruction");
    return *static_cast<const MatrixOperands*>(request);
}

/// One instruction's operands, gathered from the lanes.
struct Matrices {
    [[nodiscard]] std::array<std::array<float, side>, side> product() const {
        std::array<std::array<float, side>, side> sums{};
        for (int row = 0; row < side; ++row) {
            for (int k = 0; k < depth; ++k) {
                for (int column = 0; column < side; ++column)
                    sums[row][column] += a[row][k] * b[k][column];
            }
        }
        return sums;
    }

    int depth;
    std::array<std::array<float, most_k>, side> a{};
    std::array<std::array<float, side>, most_k> b{};
};

void add_to_sum(const MatrixOperands& lane, int index, float addend) {
    if (lane.type == OperandType::int8) {
        static_cast<unsigned*>(lane.sums)[index] += static_cast<int>(addend);
    } else {
        static_cast<float*>(lane.sums)[index] += addend;
    }
}

void require_equal_halves(std::span<void* const> requests) {
    for (int lane = 0; lane < side; ++lane) {
        const MatrixOperands& lower = operands_of(requests[lane]);
        const MatrixOperands& upper = operands_of(requests[lane + side]);
        if (std::memcmp(lower.a, upper.a, lower.a_bytes) != 0 ||
            std::memcmp(lower.b, upper.b, lower.a_bytes) != 0) {
            kernel_fault("the halves of a wave give RDNA 3's WMMA different operands");
        }
    }
}

void multiply_on_amd(std::span<void* const> requests) {
    const auto [unit, type, bytes, a, b, sums] = operands_of(requests.front());
    const int lanes = unit == MatrixUnit::mfma ? 64 : 32;
    if (std::ssize(requests) != lanes) kernel_fault("the wave has the wrong width");
    if (unit == MatrixUnit::wmma_rdna3) require_equal_halves(requests);

    const int count = static_cast<int>(bytes) / bytes_of(type);
    Matrices matrices{.depth = unit == MatrixUnit::mfma ? count * lanes / side : side};
    for (int lane = 0; lane < lanes; ++lane) {
        const MatrixOperands& operands = operands_of(requests[lane]);
        for (int index = 0; index < count; ++index) {
            const int k = k_of(unit, bytes_of(type), count, lane / side, index);
            matrices.a[lane % side][k] = element_of(type, operands.a, index);
            matrices.b[k][lane % side] = element_of(type, operands.b, index);
        }
    }
    const auto product = matrices.product();
    for (int lane = 0; lane < lanes; ++lane) {
        for (int index = 0; index < side * side / lanes; ++index) {
            add_to_sum(operands_of(requests[lane]), index,
                       product[row_of(unit, lane / side, index)][lane % side]);
        }
    }
}

/// As cl_intel_subgroup_matrix_multiply_accumulate specifies it, for eight rows. A lane has the
/// next few elements of each row of A, and the whole of its column of B and of the sums.
void multiply_on_intel(std::span<void* const> requests) {
    constexpr int rows = 8;
    const OperandType type = operands_of(requests.front()).type;
    const auto lanes = static_cast<int>(requests.size());
    Matrices matrices{.depth = 32 / bytes_of(type)};
    const int share = matrices.depth / lanes;
    for (int lane = 0; lane < lanes; ++lane) {
        const MatrixOperands& operands = operands_of(requests[lane]);
        for (int index = 0; index < rows * share; ++index) {
            matrices.a[index / share][lane * share + index % share] =
                element_of(type, operands.a, index);
        }
        for (int k = 0; k < matrices.depth; ++k)
            matrices.b[k][lane] = element_of(type, operands.b, k);
    }
    const auto product = matrices.product();
    for (int lane = 0; lane < lanes; ++lane) {
        for (int row = 0; row < rows; ++row)
            add_to_sum(operands_of(requests[lane]), row, product[row][lane]);
    }
}

}  // namespace

unsigned long shuffle(unsigned long value, unsigned source_lane) {
    Shuffle request{.given = value, .source_lane = source_lane};
    meet_wave(exchange, &request);
    return request.received;
}

void multiply(MatrixOperands operands) {
    meet_wave(operands.unit == MatrixUnit::dpas ? multiply_on_intel : multiply_on_amd, &operands);
}

}  // namespace stand_in
