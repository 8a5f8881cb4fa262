#include "support/handle.hpp"

#include <array>

namespace tandem::support {

std::string solver_name(std::uint64_t id) {
    std::array<char, 256> name{};
    check(miopenGetSolverName(id, name.data(), name.size()));
    return name.data();
}

}  // namespace tandem::support
