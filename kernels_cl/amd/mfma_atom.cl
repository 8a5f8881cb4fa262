// The atom on CDNA's MFMA, in waves of 64. Each generation has its own deepest instruction for a
// type.
//
// Defined by the solver: CDNA, the generation, and ROUNDS_TO_TF32.
#include "kernels_cl/portable/gemm/bands.cl"

#if ELEMENT_TYPE == TYPE_F16 && CDNA >= 4
#define MFMA __builtin_amdgcn_mfma_f32_16x16x32_f16
typedef VECTOR_OF(_Float16, 8) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_F16
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16f16
typedef VECTOR_OF(_Float16, 4) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_BF16 && CDNA >= 4
#define MFMA __builtin_amdgcn_mfma_f32_16x16x32_bf16
typedef VECTOR_OF(__bf16, 8) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_BF16 && CDNA >= 2
#define MFMA __builtin_amdgcn_mfma_f32_16x16x16bf16_1k
typedef VECTOR_OF(short, 4) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_BF16
#define MFMA __builtin_amdgcn_mfma_f32_16x16x8bf16
typedef VECTOR_OF(short, 2) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_I8 && CDNA >= 4
#define MFMA __builtin_amdgcn_mfma_i32_16x16x64_i8
typedef VECTOR_OF(int, 4) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_I8 && CDNA >= 3
#define MFMA __builtin_amdgcn_mfma_i32_16x16x32_i8
typedef long InstructionOperand;
#elif ELEMENT_TYPE == TYPE_I8
#define MFMA __builtin_amdgcn_mfma_i32_16x16x16i8
typedef int InstructionOperand;
#elif ROUNDS_TO_TF32
#define MFMA __builtin_amdgcn_mfma_f32_16x16x8_xf32
typedef VECTOR_OF(float, 2) InstructionOperand;
#else
#define MFMA __builtin_amdgcn_mfma_f32_16x16x4f32
typedef float InstructionOperand;
#endif

// The three zeros turn off the instruction's broadcasts between lanes.
#define INSTRUCTION(a, b, sums) MFMA(a, b, sums, 0, 0, 0)
#define VECTORS_PER_LANE 1
#define FRAGMENT_K (4 * VECTOR)
#include "kernels_cl/amd/fragments.cl"

#define accumulator_row(index) (section_of_lane() * ACCUMULATORS_PER_LANE + (index))

#if ROUNDS_TO_TF32
// The instruction would cut off the 13 bits that TF32 lacks, so they are rounded off first.
#define staged_word(word) (isnan(as_float(word)) ? 0x7fc00000u : ((word) + 0x1000u) & ~0x1fffu)
#endif

#include "kernels_cl/amd/mfma_gfx90a.cl"

// Given more than 256 registers, the compiler keeps the accumulators in the upper ones, and copies
// them all out and back at every step. Leaving room for a second wave prevents that. On the first
// CDNA, the instructions can accumulate nowhere else.
#if defined(__AMDGCN__) && CDNA >= 2
#define TILE_KERNEL(threads) KERNEL(threads) __attribute__((amdgpu_waves_per_eu(2)))
#endif

#include "kernels_cl/portable/gemm/warp_tile.cl"
