// The atom on RDNA's WMMA, in waves of 32. Every instruction is 16 deep.
//
// Defined by the solver: RDNA, the generation.
#include "kernels_cl/portable/gemm/bands.cl"

#if RDNA >= 4
// Each half of a wave has half of K.
#define OPERANDS_PER_LANE 8
#define VECTORS_PER_LANE 1
#define FRAGMENT_K (2 * VECTOR)
#define accumulator_row(index) (section_of_lane() * ACCUMULATORS_PER_LANE + (index))
#define WMMA(sums, type) __builtin_amdgcn_wmma_##sums##_16x16x16_##type##_w32_gfx12
#else
// Both halves of a wave must hold the whole of both operands, and they take the rows of the result
// in turn.
#define OPERANDS_PER_LANE 16
#define VECTORS_PER_LANE (16 / VECTOR)
#define FRAGMENT_K 16
#define accumulator_row(index) ((index) * 2 + section_of_lane())
#define WMMA(sums, type) __builtin_amdgcn_wmma_##sums##_16x16x16_##type##_w32
#endif

#if ELEMENT_TYPE == TYPE_F16
#define INSTRUCTION WMMA(f32, f16)
typedef VECTOR_OF(_Float16, OPERANDS_PER_LANE) InstructionOperand;
#elif ELEMENT_TYPE == TYPE_BF16
#define INSTRUCTION WMMA(f32, bf16)
typedef VECTOR_OF(short, OPERANDS_PER_LANE) InstructionOperand;
#else
// Both operands are signed, and the sums do not saturate.
#define INSTRUCTION(a, b, sums) WMMA(i32, iu8)(true, a, true, b, sums, false)
typedef VECTOR_OF(int, OPERANDS_PER_LANE / 4) InstructionOperand;
#endif

#include "kernels_cl/amd/fragments.cl"
#include "kernels_cl/portable/gemm/warp_tile.cl"
