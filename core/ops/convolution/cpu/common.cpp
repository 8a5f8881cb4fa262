#include "core/ops/convolution/cpu/common.hpp"

#include <pthread.h>

namespace tandem::convolution::cpu {
namespace {

/// An item's arrays lie on the stack of a driver's thread, which has the process's default size.
bool has_ample_stack() {
    constexpr std::size_t needed_bytes = std::size_t{1536} * 1024;
    pthread_attr_t defaults;
    std::size_t bytes = 0;
    if (pthread_attr_init(&defaults) != 0) return false;
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
    return bytes >= needed_bytes;
}

}  // namespace

// AVX2, with its 8 floats, has 16 registers. AVX-512 and NEON have 32.
RegisterTile::RegisterTile(const DeviceFacts& device)
    : width(std::clamp(device.vector_width, 4, 16)), vectors(width == 8 ? 2 : 4) {}

Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    return first_unmet({
        {!device.is_gpu, "a device that is a CPU"},
        {has_ample_stack(), "threads with 1.5 MB of stack (`ulimit -s`)"},
        {problem.w.type == miopenFloat || is_16_bit(problem.w.type), "fp32, fp16 or bf16 data"},
        {has_plain_phases(problem), "tensors that are not vectorised, and a moderate stride"},
    });
}

ProgramSpec program(std::string_view file, const Problem& problem, const RegisterTile& tile,
                    std::initializer_list<ProgramSpec::Definition> own) {
    ProgramSpec spec{file,
                     {{"TYPE", problem.w.type},
                      {"WIDE_INDEX", 1},  // Offsets cost the same in 64 bits.
                      {"WIDTH", tile.width},
                      {"TILE_ROWS", RegisterTile::rows},
                      {"TILE_VECTORS", tile.vectors}}};
    spec.define(own);
    return spec;
}

bool has_vector_epilogue(const Problem& problem) {
    constexpr std::array straight{miopenActivationPASTHRU, miopenActivationRELU,
                                  miopenActivationCLIPPEDRELU, miopenActivationLEAKYRELU,
                                  miopenActivationCLAMP};
    return problem.epilogue.is_per_filter(problem.output()) &&
           std::ranges::find(straight, problem.epilogue.activation) != straight.end();
}

int64_t balanced_parts(int64_t total, int64_t most, int64_t other_parts,
                       const DeviceFacts& device) {
    int64_t parts = divide_up(total, most);
    while (parts < total && parts * other_parts % device.compute_units != 0) ++parts;
    return parts;
}

}  // namespace tandem::convolution::cpu
