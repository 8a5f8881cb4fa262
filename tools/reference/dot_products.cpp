#include "reference/dot_products.hpp"

#include <algorithm>

namespace tandem::reference {
namespace {

template <std::size_t row_count>
[[gnu::always_inline]] inline void accumulate_rows(Lanes* sums, const double* rows,
                                                   std::size_t row_stride,
                                                   std::span<const Lanes> panel) {
    std::array<Lanes, row_count> local{};
    for (std::size_t term = 0; term < panel.size(); ++term) {
#pragma GCC unroll 2
        for (std::size_t row = 0; row < row_count; ++row) {
#pragma GCC unroll 16
            for (std::size_t lane = 0; lane < lane_count; ++lane) {
                local[row][lane] += rows[row * row_stride + term] * panel[term][lane];
            }
        }
    }
    for (std::size_t row = 0; row < row_count; ++row) {
        for (std::size_t lane = 0; lane < lane_count; ++lane) sums[row][lane] += local[row][lane];
    }
}

/** Two rows at once give a core enough independent sums to keep its multipliers busy. */
[[gnu::always_inline]] inline void accumulate_in_pairs(std::span<Lanes> sums, const double* rows,
                                                       std::size_t row_stride,
                                                       std::span<const Lanes> panel) {
    std::size_t row = 0;
    for (; row + 2 <= sums.size(); row += 2) {
        accumulate_rows<2>(&sums[row], rows + row * row_stride, row_stride, panel);
    }
    if (row < sums.size()) accumulate_rows<1>(&sums[row], rows + row * row_stride, 0, panel);
}

#ifdef __x86_64__
/** The same loop, several times as fast as with the instructions that every such CPU has. */
[[gnu::target("avx2,fma")]] void accumulate_with_avx2(std::span<Lanes> sums, const double* rows,
                                                      std::size_t row_stride,
                                                      std::span<const Lanes> panel) {
    accumulate_in_pairs(sums, rows, row_stride, panel);
}
#endif

void accumulate_block(std::span<Lanes> sums, const double* rows, std::size_t row_stride,
                      std::span<const Lanes> panel) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        accumulate_with_avx2(sums, rows, row_stride, panel);
        return;
    }
#endif
    accumulate_in_pairs(sums, rows, row_stride, panel);
}

}  // namespace

// In one chain, equal terms would drift further than an fp64 kernel may.
void accumulate(std::span<Lanes> sums, const double* rows, std::size_t row_stride,
                std::span<const Lanes> panel) {
    constexpr std::size_t block = 64;
    for (std::size_t first = 0; first < panel.size(); first += block) {
        accumulate_block(sums, rows + first, row_stride,
                         panel.subspan(first, std::min(block, panel.size() - first)));
    }
}

}  // namespace tandem::reference
