/** @file
 * Each task computes one tile of c, and takes K in chunks that stay in a core's cache. */
#include "reference/matmul.hpp"

#include <stdexcept>
#include <vector>

#include "reference/convolution.hpp"
#include "reference/dot_products.hpp"
#include "reference/number_format.hpp"
#include "reference/traversal.hpp"

namespace tandem::reference {
namespace {

constexpr std::size_t tile_rows = 128;
constexpr std::size_t tile_columns = 16 * lane_count;
constexpr std::size_t chunk_length = 256;

std::size_t ceil_div(std::size_t count, std::size_t part) {
    return (count + part - 1) / part;
}

/** Puts axes of length 1 in front. */
Lengths with_rank(Lengths lengths, std::size_t rank) {
    if (lengths.size() < rank) lengths.insert(lengths.begin(), rank - lengths.size(), 1);
    return lengths;
}

HostTensor with_rank(const HostTensor& tensor, std::size_t rank) {
    return {packed(tensor.description.type, with_rank(tensor.lengths(), rank)), tensor.values};
}

/** Maps the index of a matrix of c to the index of the operand's matrix that it reads. */
Description batch_view(const Lengths& operand, const Lengths& c) {
    const Lengths lengths = with_rank(operand, c.size());
    return broadcast({lengths.begin(), lengths.end() - 2}, {c.begin(), c.end() - 2});
}

/** Row-major matrices, whose rows are `depth`, `stride` and `stride` elements apart. */
struct Tile {
    const double* a;
    const double* b;
    double* sums;
    double* errors;
    std::size_t rows;
    std::size_t columns;
    std::size_t depth;
    std::size_t stride;
};

void multiply(const Tile& tile, const DotProductBound& bound) {
    const std::size_t panels = ceil_div(tile.columns, lane_count);
    std::vector<Lanes> sums(panels * tile.rows);
    std::vector<Lanes> column_squares(panels);
    std::vector<Lanes> panel;
    for (std::size_t first = 0; first < tile.depth; first += chunk_length) {
        panel.resize(std::min(chunk_length, tile.depth - first));
        for (std::size_t index = 0; index < panels; ++index) {
            const std::size_t column = index * lane_count;
            for (std::size_t k = 0; k < panel.size(); ++k) {
                std::copy_n(tile.b + (first + k) * tile.stride + column,
                            std::min(lane_count, tile.columns - column), panel[k].begin());
            }
            accumulate_squares(column_squares[index], panel);
            accumulate(std::span(sums).subspan(index * tile.rows, tile.rows), tile.a + first,
                       tile.depth, panel);
        }
    }
    for (std::size_t row = 0; row < tile.rows; ++row) {
        const double row_squares = sum_of_squares({tile.a + row * tile.depth, tile.depth});
        for (std::size_t column = 0; column < tile.columns; ++column) {
            const std::size_t index = column / lane_count;
            const std::size_t lane = column % lane_count;
            const double sum = sums[index * tile.rows + row][lane];
            tile.sums[row * tile.stride + column] = sum;
            tile.errors[row * tile.stride + column] =
                bound(sum, row_squares, column_squares[index][lane]);
        }
    }
}

DotProductBound bound_for(const Matmul& matmul, miopenDataType_t type, std::size_t depth) {
    const bool may_use_matrix_cores = size_of(type) == 2 || matmul.operand_roundoff > 0;
    DotProductBound bound(depth, type == miopenInt8 ? 0 : arithmetic_roundoff(type),
                          matmul.operand_roundoff,
                          may_use_matrix_cores ? matrix_core_drift : plain_drift);
    bound.per_norm = std::max(bound.per_norm, matmul.drift);
    return bound;
}

Expected sums_of(const Matmul& matmul, const HostTensor& a, const HostTensor& b,
                 const Description& c) {
    const Description a_batch = batch_view(a.lengths(), c.lengths);
    const Description b_batch = batch_view(b.lengths(), c.lengths);
    const std::size_t m = c.lengths.end()[-2];
    const std::size_t n = c.lengths.back();
    const std::size_t k = a.lengths().back();
    const DotProductBound bound = bound_for(matmul, a.description.type, k);

    Expected result = exactly(filled(c, 0));
    const std::size_t across = ceil_div(n, tile_columns);
    const std::size_t down = ceil_div(m, tile_rows);
    for_each_task(a_batch.element_count() * down * across, [&](std::size_t task) {
        const std::size_t matrix = task / across / down;
        const std::size_t row = task / across % down * tile_rows;
        const std::size_t column = task % across * tile_columns;
        const std::size_t corner = (matrix * m + row) * n + column;
        multiply({.a = &a.values[(offset_of(a_batch, matrix) * m + row) * k],
                  .b = &b.values[offset_of(b_batch, matrix) * k * n + column],
                  .sums = &result.tensor.values[corner],
                  .errors = &result.error[corner],
                  .rows = std::min(tile_rows, m - row),
                  .columns = std::min(tile_columns, n - column),
                  .depth = k,
                  .stride = n},
                 bound);
    });
    return result;
}

bool only_adds_integers(const Matmul& matmul) {
    const auto is_integral = [](const std::optional<HostTensor>& addend) {
        return !addend || addend->description.type == miopenInt32;
    };
    return matmul.alpha == 1 && (matmul.beta == 0 || matmul.beta == 1) && !matmul.activation &&
           is_integral(matmul.bias) && is_integral(matmul.residual);
}

}  // namespace

Lengths matmul_lengths(const Lengths& a, const Lengths& b) {
    if (a.size() < 2 || b.size() < 2 || a.back() != b.end()[-2])
        throw std::invalid_argument("cannot multiply " + join(a) + " by " + join(b));
    Lengths c = with_rank(a, b.size());
    const Lengths other = with_rank(b, c.size());
    for (std::size_t axis = 0; axis + 2 < c.size(); ++axis)
        c[axis] = std::max(c[axis], other[axis]);
    c.back() = b.back();
    return c;
}

Expected matmul(const Matmul& matmul, const HostTensor& a, const HostTensor& b,
                const HostTensor& c) {
    Expected result = sums_of(matmul, a, b, c.description);
    scale(result, matmul.alpha);
    add(result, c, matmul.beta);
    if (matmul.bias) add(result, with_rank(*matmul.bias, c.lengths().size()));
    if (matmul.residual) add(result, with_rank(*matmul.residual, c.lengths().size()));
    if (matmul.activation) activate(result, *matmul.activation);

    const miopenDataType_t type = c.description.type;
    if (unit_roundoff(type) > 0) return result;
    for (double& value : result.tensor.values)
        value = std::clamp(value, -largest_finite(type) - 1, largest_finite(type));
    if (type == miopenInt32 && only_adds_integers(matmul)) std::ranges::fill(result.error, 0);
    return result;
}

}  // namespace tandem::reference
