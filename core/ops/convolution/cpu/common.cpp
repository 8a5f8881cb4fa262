#include "core/ops/convolution/cpu/common.hpp"

namespace tandem::convolution::cpu {

// AVX2, with its 8 floats, has 16 registers. AVX-512 and NEON have 32.
RegisterTile::RegisterTile(const DeviceFacts& device)
    : width(std::clamp(device.vector_width, 4, 16)), vectors(width == 8 ? 2 : 4) {}

Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    return first_unmet({
        {!device.is_gpu && !device.emulates_gpu, "a device that is a CPU, and emulates no GPU"},
        {device.scarce_stack_bytes == 0, "threads with 1.5 MB of stack (`ulimit -s`)"},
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
