// Stores fp32 accumulators straight from their registers, through the folded epilogue. A kernel
// works out a column's ScaleBias once, and then pays a multiply-add for each output.
//
// Defined by the solver: OUTPUT_TYPE, unless it is ELEMENT_TYPE; OUTPUT_WIDTH; and
// MAY_HAVE_ADDENDS, the old output or a residual.
#pragma once

#include "kernels_cl/common/folded_epilogue.cl"
#include "kernels_cl/portable/gemm/access.cl"
#include "kernels_cl/portable/gemm/rolled_on_cpu.cl"

#ifndef OUTPUT_TYPE
#define OUTPUT_TYPE ELEMENT_TYPE
#endif

LARGE_FUNCTION ScaleBias load_scale_bias(const Epilogue* epilogue, int batch, int column) {
    return scale_bias_of(epilogue, batch, column);
}

// Stores OUTPUT_WIDTH neighbouring outputs, each with its own column's numbers.
LARGE_FUNCTION void store_folded(const Epilogue* epilogue, index_t offset, const real* acc,
                                 const ScaleBias* columns) {
    const FoldedEpilogue folded = fold(epilogue, MAY_HAVE_ADDENDS);
    const Bits old = load_or_zeros(folded.blends, OUTPUT_TYPE, folded.output, offset, OUTPUT_WIDTH);
    const Bits residual =
        load_or_zeros(folded.has_residual, OUTPUT_TYPE, folded.residual, offset, OUTPUT_WIDTH);
    real values[OUTPUT_WIDTH];
    UNROLL
    for (int i = 0; i < OUTPUT_WIDTH; ++i) {
        values[i] = apply_folded(folded, columns[i], acc[i], unpack(OUTPUT_TYPE, old, i),
                                 unpack(OUTPUT_TYPE, residual, i));
    }
    store_values(OUTPUT_TYPE, folded.output, offset, values, OUTPUT_WIDTH);
}
