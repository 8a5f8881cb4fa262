/** @file
 * The public C++ owners, under names that do not clash with the core's own classes in a test. */
#pragma once

#include <tandem/owners.hpp>

namespace tandem::support {

using client::Buffer;
using client::check;
using client::Error;
using client::Handle;
using client::Owned;

}  // namespace tandem::support
