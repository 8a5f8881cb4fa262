/** @file
 * A C++20 layer over the C API: owners, views of tensors, every operator on views, and exceptions.
 * Each object converts to what the C functions take, so the two can be mixed:
 *
 *     tandem::check(miopenSoftmaxForward(handle, &one, x, x.data(), &zero, y, y.data()));
 */
#pragma once

#include <tandem/attention.hpp>
#include <tandem/norms.hpp>
#include <tandem/operators.hpp>
#include <tandem/sequences.hpp>

namespace tandem {
using namespace client;
}  // namespace tandem
