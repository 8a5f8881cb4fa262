#include "core/ops/convolution/portable/register_store.hpp"

namespace tandem::convolution::register_store {
namespace {

/// None of these kernels spends more than 32 threads on a position's 16 filters.
bool fits_grid(const Problem& problem) {
    const Correlation shape = lower(problem);
    return position_count(shape) * shape.images * divide_up(shape.filters, 16) <=
           Grid::max_threads / 32 - 256;
}

}  // namespace

Refusal refusal(const Problem& problem, const DeviceFacts& device) {
    constexpr int64_t least_local_bytes = 32L * 1024;
    return first_unmet({
        {device.max_group_size >= 128 && device.local_bytes >= least_local_bytes,
         "a device with groups of 128 threads and 32 KB of local memory"},
        {is_16_bit(problem.w.type) || problem.w.type == miopenFloat, "fp32, fp16 or bf16 data"},
        plain_phases(problem),
        folded_epilogue(problem),
        {problem.groups <= Grid::max_outer_groups, "at most 65535 groups"},
        {fits_gemm_indices(problem) && fits_grid(problem),
         "fewer than 2^31 outputs in a group, with filters counted in whole sixteens"},
    });
}

bool has_matrix_rival(const Problem& problem, const DeviceFacts& device) {
    return device.matrix_unit != MatrixUnit::none && is_16_bit(problem.w.type);
}

ProgramSpec program(std::string_view file, const Problem& problem, const DeviceFacts& device,
                    MatrixAccess output, std::initializer_list<ProgramSpec::Definition> own) {
    // A CPU has faster solvers, so there these had better share programs than run fast.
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
