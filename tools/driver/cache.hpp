/** @file
 * `tandem cache`: what the library keeps on disk. */
#pragma once

#include <string_view>

namespace tandem::driver {

void show_caches();

/** @param which "kernels", "records", "all", or nothing to clear none. */
void clear_caches(std::string_view which);

/** Fails unless tuning records can be stored, which the library would let pass in silence. */
void require_writable_records();

}  // namespace tandem::driver
