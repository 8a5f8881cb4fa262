// Layouts by name, and which of them a descriptor has.
//
// These functions read descriptors as given and validate nothing, so the strides of axes of length
// 1 can decide their answer. They serve queries and derived descriptors; solvers never ask.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/tensor/descriptor.hpp"

namespace tandem {

/// The axes from the outermost, with a trailing "c" for either vector length: "NHWC", "NCHWc".
std::string_view letters_of(Layout layout);
int rank_of(Layout layout);
int vector_length_of(Layout layout);

/// Where a letter's axis stands in the N, C, (D,) H, W order of lengths and strides.
int axis_of(char letter, int rank);

/// The label's letters, else the axes by falling stride, or "UNKNOWN" unless the rank is 4 or 5.
std::string own_letters(const TensorDescriptor& descriptor);

/// The label, else the layout that the descriptor's own letters spell, if any does.
std::optional<Layout> own_layout(const TensorDescriptor& descriptor);

/// Whether strides never grow from one letter to the next, apart from those of axes of length 1.
bool fits(const TensorDescriptor& descriptor, std::string_view letters);

/// What miopenGetTensorLayout reports: the descriptor's own layout, else one that fits.
std::optional<Layout> reported_layout(const TensorDescriptor& descriptor);

}  // namespace tandem
