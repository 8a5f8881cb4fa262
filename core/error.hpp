// Failures travel as exceptions that carry their status, up to the one place that turns them back
// into a status: the C entry point, or the edge of a backend.
#pragma once

#include <stdexcept>
#include <string>

#include <fmt/core.h>
#include <miopen/types.h>

namespace tandem {

class Error : public std::runtime_error {
public:
    Error(miopenStatus_t status, const std::string& cause)
        : std::runtime_error(cause), status_(status) {}

    [[nodiscard]] miopenStatus_t status() const { return status_; }

private:
    miopenStatus_t status_;
};

template <class... Values>
[[noreturn]] void fail(miopenStatus_t status, fmt::format_string<const Values&...> cause,
                       const Values&... values) {
    throw Error(status, fmt::format(cause, values...));
}

/// Fails with BadParm. The text is built only on failure, so warm calls can afford many of these.
template <class... Values>
void require(bool holds, fmt::format_string<const Values&...> cause, const Values&... values) {
    if (!holds) [[unlikely]] {
        fail<Values...>(miopenStatusBadParm, cause, values...);
    }
}

}  // namespace tandem
