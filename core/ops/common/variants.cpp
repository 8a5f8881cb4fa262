#include "core/ops/common/variants.hpp"

namespace tandem::streaming {

int independent_threads(const DeviceFacts& device) {
    return static_cast<int>(std::bit_floor(std::min<unsigned>(device.max_group_size, 256)));
}

ProgramSpec Program::with(const std::vector<ProgramSpec::Definition>& fixed) const {
    ProgramSpec spec{file,
                     {{"TUNED", variant == Variant::tuned},
                      {"THREADS", threads},
                      {"LANES", lanes},
                      {"WIDE_INDEX", wide_index}}};
    if (variant == Variant::tuned) {
        spec.definitions.insert(spec.definitions.end(), fixed.begin(), fixed.end());
    }
    return spec;
}

}  // namespace tandem::streaming
