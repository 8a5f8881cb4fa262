// The host values behind pointers such as alpha and beta, whose type depends on the function.
#pragma once

#include "core/api/door.hpp"

namespace tandem::api {

/// For functions that take only the floats 1 and 0. They differ in how they refuse others.
/// `suffix` ends the parameters' names, where a function has two pairs.
void require_plain_factors(const void* alpha, const void* beta, miopenStatus_t refusal,
                           std::string_view suffix = "");

/// Reads a factor that has the type of the tensor's elements.
double element_factor(const void* pointer, DataType type, std::string_view name);

}  // namespace tandem::api
