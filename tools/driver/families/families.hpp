/** @file
 * The families, each defined by one file of this folder. */
#pragma once

#include "driver/family.hpp"

namespace tandem::driver {

const Family& convolution_family();
const Family& fusion_family();

}  // namespace tandem::driver
