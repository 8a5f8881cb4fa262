#include "tests/harness/precision.hpp"

#include "core/api/handle.hpp"

namespace tandem::test {

bool computes_in(const support::Handle& handle, miopenDataType_t type) {
    return arithmetic_in(type, api::handle_of(handle).queue().device()).met;
}

std::vector<miopenDataType_t> usable(const support::Handle& handle,
                                     std::span<const miopenDataType_t> types) {
    std::vector<miopenDataType_t> kept(types.begin(), types.end());
    std::erase_if(kept, [&](miopenDataType_t type) { return !computes_in(handle, type); });
    return kept;
}

}  // namespace tandem::test
