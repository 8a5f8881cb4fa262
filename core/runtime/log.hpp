// Lines on stderr. Each is written whole, so that those of several threads do not mix.
#pragma once

#include <string_view>

namespace tandem {

/// The one line that accompanies a failed call.
void log_error(std::string_view message);

/// For trouble that the library has worked around.
void log_warning(std::string_view message);

}  // namespace tandem
