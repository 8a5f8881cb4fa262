// One fp16 matrix instruction, which shows whether a driver's compiler takes it.
//
// Defined by the backend: WAVE_WIDTH, and on AMD the GENERATION of CDNA or RDNA, which is otherwise
// 0.
#if GENERATION == 0
#if WAVE_WIDTH == 8
typedef int8 A;
#else
typedef short8 A;
#endif
typedef int8 B;
typedef float8 Sums;
#define MULTIPLY intel_sub_group_f16_f16_matrix_mad_k16
#define ATTRIBUTES __attribute__((intel_reqd_sub_group_size(WAVE_WIDTH)))
#else
#if WAVE_WIDTH == 64
#define HALVES 4
#define MULTIPLY(a, b, sums) __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, sums, 0, 0, 0)
#elif GENERATION == 3
#define HALVES 16
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
#else
#define HALVES 8
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
#endif
typedef _Float16 A __attribute__((vector_size(2 * HALVES)));
typedef A B;
typedef float Sums __attribute__((vector_size(4 * 16 * 16 / WAVE_WIDTH)));
#define ATTRIBUTES
#endif

kernel ATTRIBUTES void probe(global const A* a, global const B* b, global Sums* sums) {
    const size_t i = get_global_id(0);
    sums[i] = MULTIPLY(a[i], b[i], sums[i]);
}
