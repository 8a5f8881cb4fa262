// A correlation as an implicit GEMM, one for each group. A row is an image and an output position,
// a column is a filter, and K is the channels and the taps.
#pragma once

#include "core/ops/convolution/correlation.hpp"

namespace tandem::convolution {

using gemm::index_shape;
using gemm::IndexShape;
using gemm::MatrixAccess;
using gemm::promotion_for;

/// One of the lengths that each axis has, such as that of the output.
template <class Length = int64_t>
std::array<Length, SPATIAL_AXES> lengths_of(const Correlation& shape, int Axis::* length) {
    return {shape.axes[0].*length, shape.axes[1].*length, shape.axes[2].*length};
}

/// The length of the fewest equal parts that are at most `most` long.
inline int even_part(int64_t length, int64_t most) {
    return static_cast<int>(divide_up(length, divide_up(length, most)));
}

/// The images, and blocks of so many rows and columns of their outputs.
IndexShape output_blocks(const Correlation& shape, int height, int width);

/// Whether M, N and K can be counted in an int, with room for tiles that overhang.
bool fits_gemm_indices(const Problem& problem);

/// Whether the whole computation takes about as long as a launch, so that no copy of an operand can
/// repay one more.
inline bool is_launch_bound(const Problem& problem) {
    return problem.multiplications() < 1 << 25;
}

inline Requirement folded_epilogue(const Problem& problem) {
    return {problem.folds(),
            "a bias and a batch norm for each filter, and a residual laid out like the output"};
}

/// The GEMM's M and K, with the images or the channels fastest where they are neighbours in memory.
IndexShape rows_of(const Correlation& shape);
IndexShape k_of(const Correlation& shape);

/// `shape` is the problem's correlation, or a phase of it.
gemm::Gemm gemm_of(const Problem& problem, const Correlation& shape);

/// The correlation without all that changes with the input. A set-up launch is given this, so that
/// one packed form serves any batch and any size of image.
Correlation weights_alone(Correlation shape);

int max_splits(const Correlation& shape);

/// How the input and the weights can be loaded: `vector` elements at a time, or else 1.
MatrixAccess input_access(const Correlation& shape, int vector);
MatrixAccess weights_access(const Correlation& shape, int vector);

/// Completes a wgrad's plan with split-K's reduction. The launch stores partial sums, and the first
/// axis of its grid is the splits.
Plan with_reduction(Launch launch, const Problem& problem, const DeviceFacts& device);

/// Makes the reduction of a wgrad's partial sums, which are M-major, compute each NaN again by the
/// plain formula.
void recompute_nans(Launch& reduction, const Problem& problem, const gemm::Gemm& sums);

inline void append_epilogue_arguments(std::vector<Argument>& arguments, const Problem& problem,
                                      int alignment = 1) {
    gemm::append_epilogue_arguments(arguments, problem.output().type, alignment);
}

}  // namespace tandem::convolution
