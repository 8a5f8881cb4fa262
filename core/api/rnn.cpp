// The passes of recurrent networks, on sequences that one descriptor describes.
#include <miopen/rnn.h>

#include "core/api/checks.hpp"
#include "core/api/rnn_pass.hpp"

using namespace tandem;
using namespace tandem::api;
using rnn::Pass;

namespace {

Pass pass_of(const miopenRNNFWDMode_t& mode) {
    return up_to(miopenRNNInference, mode, "fwdMode") == miopenRNNTraining ? Pass::training
                                                                           : Pass::inference;
}

}  // namespace

miopenStatus_t miopenGetRNNTempSpaceSizes(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                          miopenSeqTensorDescriptor_t xDesc,
                                          miopenRNNFWDMode_t fwdMode, size_t* workSpaceSize,
                                          size_t* reserveSpaceSize) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const rnn::Memory memory = memory_of(rnnDesc, pass_of(fwdMode), sequences(xDesc, "xDesc"));
        set_if_wanted(workSpaceSize, memory.workspace_bytes);
        set_if_wanted(reserveSpaceSize, memory.reserve_bytes);
    });
}

miopenStatus_t miopenRNNForward(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                miopenRNNFWDMode_t fwdMode, miopenSeqTensorDescriptor_t xDesc,
                                const void* x, miopenTensorDescriptor_t hDesc, const void* hx,
                                void* hy, miopenTensorDescriptor_t cDesc, const void* cx, void* cy,
                                miopenSeqTensorDescriptor_t yDesc, void* y, const void* w,
                                size_t weightSpaceSize, void* workSpace, size_t workSpaceNumBytes,
                                void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, pass_of(fwdMode), sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {x,
                  y,
                  {{{hDesc, hx}, {cDesc, cx}, {hDesc, hy}, {cDesc, cy}}},
                  {w, weightSpaceSize},
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardSeqData(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t yDesc,
    const void* /*y*/, const void* dy, miopenTensorDescriptor_t hDesc, const void* /*hx*/,
    const void* dhy, void* dhx, miopenTensorDescriptor_t cDesc, const void* /*cx*/, const void* dcy,
    void* dcx, miopenSeqTensorDescriptor_t xDesc, void* dx, const void* w, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, void* reserveSpace, size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_data, sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {dy,
                  dx,
                  {{{hDesc, dhy}, {cDesc, dcy}, {hDesc, dhx}, {cDesc, dcx}}},
                  {w, weightSpaceSize},
                  {workSpace, workSpaceNumBytes},
                  {reserveSpace, reserveSpaceNumBytes}});
    });
}

miopenStatus_t miopenRNNBackwardWeightsSeqTensor(
    miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc, miopenSeqTensorDescriptor_t xDesc,
    const void* /*x*/, miopenTensorDescriptor_t /*hDesc*/, const void* /*hx*/,
    miopenSeqTensorDescriptor_t yDesc, const void* /*y*/, void* dw, size_t weightSpaceSize,
    void* workSpace, size_t workSpaceNumBytes, const void* reserveSpace,
    size_t reserveSpaceNumBytes) {
    return guard(__func__, [&] {
        run_pass(handle, rnnDesc, Pass::backward_weights, sequences(xDesc, "xDesc"),
                 sequences(yDesc, "yDesc"),
                 {.weights = {dw, weightSpaceSize},
                  .workspace = {workSpace, workSpaceNumBytes},
                  .reserve = {reserveSpace, reserveSpaceNumBytes}});
    });
}
