// The CTC loss and its descriptor.
#include <miopen/ctc.h>

#include "core/api/checks.hpp"
#include "core/api/handle.hpp"
#include "core/ops/ctc/problem.hpp"

using namespace tandem;
using namespace tandem::api;

template <>
struct api::Object<miopenCTCLossDescriptor> : Holding<miopenCTCLossDescriptor, ctc::Descriptor> {};

namespace {

ctc::Labels labels_of(const int* labels, const int* labelLengths, const int* inputLengths) {
    return {labels, not_null(labelLengths, "labelLengths"), not_null(inputLengths, "inputLengths")};
}

}  // namespace

miopenStatus_t miopenCreateCTCLossDescriptor(miopenCTCLossDescriptor_t* ctcLossDesc) {
    return guard(__func__, [&] { create(ctcLossDesc, "ctcLossDesc"); });
}

miopenStatus_t miopenDestroyCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc) {
    return guard(__func__, [&] { destroy(ctcLossDesc); });
}

miopenStatus_t miopenSetCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc,
                                          miopenDataType_t dataType, int blank_label_id,
                                          bool apply_softmax_layer) {
    return guard(__func__, [&] {
        require(is_real(dataType), "there is no {} CTC loss", name_of(dataType));
        object(ctcLossDesc, "ctcLossDesc") = {dataType, blank_label_id, apply_softmax_layer};
    });
}

miopenStatus_t miopenGetCTCLossDescriptor(miopenCTCLossDescriptor_t ctcLossDesc,
                                          miopenDataType_t* dataType, int* blank_label_id,
                                          bool* apply_softmax_layer) {
    return guard(__func__, [&] {
        const ctc::Descriptor& value = object(ctcLossDesc, "ctcLossDesc");
        set_if_wanted(dataType, value.type);
        set_if_wanted(blank_label_id, value.blank);
        set_if_wanted(apply_softmax_layer, value.takes_logits);
    });
}

miopenStatus_t miopenGetCTCLossWorkspaceSize(miopenHandle_t handle,
                                             miopenTensorDescriptor_t probsDesc,
                                             miopenTensorDescriptor_t gradientsDesc,
                                             const int* labels, const int* labelLengths,
                                             const int* inputLengths, miopenCTCLossAlgo_t algo,
                                             miopenCTCLossDescriptor_t ctcLossDesc,
                                             size_t* workSpaceSize) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        up_to(MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, algo, "algo");
        std::optional<Tensor> wanted;
        if (gradientsDesc != nullptr) wanted = tensor(gradientsDesc, "gradientsDesc");
        const ctc::Problem problem(
            object(ctcLossDesc, "ctcLossDesc"), tensor(probsDesc, "probsDesc"), wanted,
            labels_of(labels, labelLengths, inputLengths), miopenStatusBadParm);
        result(workSpaceSize, "workSpaceSize") = problem.workspace_bytes();
    });
}

miopenStatus_t miopenCTCLoss(miopenHandle_t handle, miopenTensorDescriptor_t probsDesc,
                             const void* probs, const int* labels, const int* labelLengths,
                             const int* inputLengths, void* losses,
                             miopenTensorDescriptor_t gradientsDesc, void* gradients,
                             miopenCTCLossAlgo_t algo, miopenCTCLossDescriptor_t ctcLossDesc,
                             void* workSpace, size_t workSpaceSize) {
    return guard(__func__, [&] {
        up_to(MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, algo, "algo");
        std::optional<Tensor> wanted;
        if (gradients != nullptr) wanted = tensor(gradientsDesc, "gradientsDesc");
        const ctc::Labels lists = labels_of(labels, labelLengths, inputLengths);
        const ctc::Problem problem(object(ctcLossDesc, "ctcLossDesc"),
                                   tensor(probsDesc, "probsDesc"), wanted, lists,
                                   miopenStatusUnknownError);
        require(not_null(probs, "probs") != gradients, "gradients is probs, which is read twice");
        require_room(miopenStatusBadParm, "workSpace", workSpace, workSpaceSize,
                     problem.workspace_bytes());
        const Call call{.buffers = {probs, not_null(losses, "losses"), gradients, workSpace}};
        handle_of(handle).queue().write(workSpace, 0, problem.table(lists));
        run(handle, problem, call);
    });
}
