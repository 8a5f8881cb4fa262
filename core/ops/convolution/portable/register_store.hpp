// What the solvers share whose kernels store through kernels_cl/portable/gemm/register_store.cl:
// the 1x1, direct, Winograd, depthwise and few-channel convolutions, and ConvHopperPlanes.
#pragma once

#include "core/ops/convolution/gemm.hpp"
#include "core/ops/gemm/atoms.hpp"

namespace tandem::convolution::register_store {

/// The elements of a vector access.
inline constexpr int width = 4;

/// What every one of these solvers needs.
inline Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    constexpr int64_t least_local_bytes = 32L * 1024;
    // None of these kernels spends more than 32 threads on a position's 16 filters.
    const Correlation shape = lower(problem);
    const auto fits_grid = [&] {
        return position_count(shape) * shape.images * divide_up(shape.filters, 16) <=
               Grid::max_threads / 32 - 256;
    };
    return first_unmet({
        {device.max_group_size >= 128 && device.local_bytes >= least_local_bytes,
         "a device with groups of 128 threads and 32 KB of local memory"},
        {widens_to_float(problem.w.type), "fp32, fp16 or bf16 data"},
        plain_phases(problem),
        folded_epilogue(problem),
        {problem.groups <= Grid::max_outer_groups, "at most 65535 groups"},
        {fits_gemm_indices(problem) && fits_grid(),
         "fewer than 2^31 outputs in a group, with filters counted in whole sixteens"},
    });
}

/// Whether the device is a GPU on which a thread's 64 accumulators would not spill.
inline bool has_enough_registers(const DeviceFacts& device) {
    return device.is_gpu && !device.has_few_registers;
}

/// Whether the device has matrix instructions for this type, which plain arithmetic cannot match.
inline bool has_matrix_rival(const Problem& problem, const DeviceFacts& device) {
    return gemm::has_matrix_atom(problem.w.type, problem.allows_tf32, device);
}

/// A program with the store's definitions, and then `own`. Unless `own` has EPILOGUE_STEPS, the
/// program serves several epilogues.
inline ProgramSpec program(std::string_view file, const Problem& problem, const DeviceFacts& device,
                           MatrixAccess output,
                           std::initializer_list<ProgramSpec::Definition> own = {}) {
    // A CPU has faster solvers, so there these kernels give up speed to share programs.
    const bool has_addends = problem.epilogue.blends || problem.epilogue.residual;
    ProgramSpec spec{file,
                     {{"ELEMENT_TYPE", problem.w.type},
                      {"WIDE_INDEX", problem.needs_wide_index()},
                      {"MAY_HAVE_ADDENDS", !device.is_gpu || has_addends},
                      {"OUTPUT_ALONG_N", output.along_second && output.width > 1},
                      {"OUTPUT_WIDTH", output.width}}};
    spec.define(own);
    const bool is_fixed =
        std::ranges::count(own, "EPILOGUE_STEPS", &ProgramSpec::Definition::name) > 0;
    if (device.is_gpu) gemm::define_activation(spec, problem.epilogue.activation, is_fixed);
    return spec;
}

}  // namespace tandem::convolution::register_store
