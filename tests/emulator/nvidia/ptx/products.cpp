#include "tests/emulator/nvidia/ptx/products.hpp"

#include "tests/emulator/hip/grid.hpp"

namespace stand_in::ptx {
namespace {

constexpr int quad = 4;
constexpr int quads = wave_width / quad;
constexpr int most_depth = 16;

/// TF32 is half as deep, and leaves zeros. The tensor cores cut its extra bits off.
std::array<float, most_depth> values_of(const Strand& strand, Format format) {
    std::array<float, most_depth> values{};
    for (std::size_t word = 0; word < strand.size(); ++word) {
        if (format == Format::tf32) {
            values[word] = std::bit_cast<float>(strand[word] >> beyond_tf32 << beyond_tf32);
        } else {
            values[2 * word] = widen(format, strand[word]);
            values[2 * word + 1] = widen(format, strand[word] >> 16U);
        }
    }
    return values;
}

}  // namespace

std::vector<Strand> strands_in_registers(const Lanes& lanes, int first, int count) {
    const int eights = count / quads;
    std::vector<Strand> strands(count);
    for (int lane = 0; lane < wave_width; ++lane) {
        for (int index = 0; index < 2 * eights; ++index) {
            strands[index % eights * quads + lane / quad][index / eights * quad + lane % quad] =
                lanes[lane]->get(first + index);
        }
    }
    return strands;
}

LaneSums sums_of(const Lanes& lanes, int columns) {
    const int last = wave_rows * columns / wave_width - 1;
    LaneSums sums{};
    for (int lane = 0; lane < wave_width; ++lane) {
        sums[lane] = static_cast<float*>(lanes[lane]->at(0).address);
        if (lanes[lane]->at(last).address != sums[lane] + last) {
            kernel_fault("only sums that are one array are emulated");
        }
    }
    return sums;
}

void add_product(const LaneSums& sums, Format format, std::span<const Strand> rows,
                 std::span<const Strand> columns) {
    // Compilers do not find this vector themselves, and the corpus takes twice as long.
    using Column [[gnu::vector_size(wave_rows * sizeof(float))]] = float;
    Column by_depth[most_depth]{};
    for (int row = 0; row < wave_rows; ++row) {
        const auto values = values_of(rows[row], format);
        for (int depth = 0; depth < most_depth; ++depth) by_depth[depth][row] = values[depth];
    }
    Column product[most_columns];
    for (int column = 0; column < std::ssize(columns); ++column) {
        const auto values = values_of(columns[column], format);
        Column sum{};
        for (int depth = 0; depth < most_depth; ++depth) sum += by_depth[depth] * values[depth];
        product[column] = sum;
    }
    for (int lane = 0; lane < wave_width; ++lane) {
        for (int eight = 0; eight < std::ssize(columns) / 8; ++eight) {
            for (int index = 0; index < 4; ++index) {
                sums[lane][4 * eight + index] += product[8 * eight + lane % quad * 2 + index % 2]
                                                        [lane / quad + index / 2 * quads];
            }
        }
    }
}

}  // namespace stand_in::ptx
