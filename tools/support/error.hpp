/** @file
 * Statuses as exceptions, for programs on the C API. */
#pragma once

#include <stdexcept>

#include <tandem/tandem.h>

namespace tandem::support {

/** A failed call, with the library's account of the cause. */
class Error : public std::runtime_error {
public:
    explicit Error(miopenStatus_t status) : runtime_error(tandemGetLastError()), status_(status) {}

    miopenStatus_t status() const { return status_; }

private:
    miopenStatus_t status_;
};

inline void check(miopenStatus_t status) {
    if (status != miopenStatusSuccess) throw Error(status);
}

}  // namespace tandem::support
