#include "core/ops/gemm/atoms.hpp"

#include "core/runtime/environment.hpp"

namespace tandem::gemm {
namespace {

bool has_tf32(const DeviceFacts& device) {
    return device.matrix_unit == MatrixUnit::nvidia_mma ||
           (device.matrix_unit == MatrixUnit::amd_mfma && device.matrix_generation == 3);
}

}  // namespace

bool has_matrix_atom(DataType type, bool allows_tf32, const DeviceFacts& device) {
    if (type == miopenFloat)
        return device.matrix_unit == MatrixUnit::amd_mfma || (allows_tf32 && has_tf32(device));
    return device.matrix_unit != MatrixUnit::none && (is_16_bit(type) || type == miopenInt8);
}

// The switch lets an NVIDIA GPU run, and time, the kernels that the others get.
bool has_async_copies(const DeviceFacts& device) {
    static const bool is_allowed = environment::flag("TANDEM_DEBUG_CP_ASYNC").value_or(true);
    return is_allowed && device.matrix_unit == MatrixUnit::nvidia_mma;
}

Atom Atom::fma(const Gemm& gemm, const DeviceFacts& device) {
    return {.needs = first_unmet({arithmetic_in(gemm.type, device)}),
            .file = "kernels_cl/portable/gemm/fma_atom.cl",
            .staged_bytes = size_of(computing_type(gemm.type)),
            .most_accumulators = device.has_few_registers ? 16 : 64,
            .load_cost = 24};
}

Atom Atom::matrix(const Gemm& gemm, const DeviceFacts& device) {
    const bool rounds_to_tf32 = gemm.allows_tf32 && has_tf32(device);
    const bool is_exact_fp32 = gemm.type == miopenFloat && !rounds_to_tf32;
    const int bytes = size_of(gemm.type);
    Atom atom{.needs = first_unmet(
                  {{device.matrix_unit != MatrixUnit::none, "a device with matrix instructions"},
                   {has_matrix_atom(gemm.type, gemm.allows_tf32, device),
                    "a type that the matrix instructions take"}}),
              .is_matrix = true,
              .staged_bytes = bytes,
              .terms_at_once = is_exact_fp32 ? 1 : 32 / bytes,
              .most_accumulators = 128,
              // A compute unit makes about 1,024 multiply-adds of 16 bits while its cache delivers
              // 32 bytes, and an eighth as many in fp32.
              .load_cost = is_exact_fp32 ? 16.0 : 64.0};
    switch (device.matrix_unit) {
        case MatrixUnit::none: break;
        case MatrixUnit::nvidia_mma: atom.file = "kernels_cl/nvidia/mma_atom.cl"; break;
        case MatrixUnit::intel_dpas:
            atom.file = "kernels_cl/intel/dpas_atom.cl";
            atom.most_accumulators = 32;
            break;
        case MatrixUnit::amd_mfma:
            atom.file = "kernels_cl/amd/mfma_atom.cl";
            atom.definitions = {{"CDNA", device.matrix_generation},
                                {"ROUNDS_TO_TF32", rounds_to_tf32}};
            if (device.matrix_generation == 1 && gemm.type == miopenBFloat16)
                atom.terms_at_once = 8;
            // CDNA 2 holds fp16 operands twice: as they are, and scaled. In fp32, ROCm 5 spills.
            if (device.matrix_generation == 2 && (gemm.type == miopenHalf || is_exact_fp32))
                atom.most_accumulators = 64;
            break;
        case MatrixUnit::amd_wmma:
            atom.file = "kernels_cl/amd/wmma_atom.cl";
            atom.definitions = {{"RDNA", device.matrix_generation}};
            break;
    }
    return atom;
}

}  // namespace tandem::gemm
