// The CTC loss and its descriptor.
#include <miopen/ctc.h>

#include "core/api/handle.hpp"
#include "core/ops/ctc/problem.hpp"

using namespace tandem;
using namespace tandem::api;

template <>
struct api::Object<miopenCTCLossDescriptor> : Holding<miopenCTCLossDescriptor, ctc::Descriptor> {};

namespace {

/// PyTorch keeps its lists in device memory, which the host may be unable to read.
std::vector<int> copy_of(Queue& queue, const int* list, int64_t count, std::string_view name) {
    if (count == 0) return {};
    not_null(list, name);
    if (!queue.device().buffers_are_addresses) return {list, list + count};
    std::vector<int> copy(count);
    queue.read(list, 0, std::as_writable_bytes(std::span(copy)));
    return copy;
}

ctc::Labels labels_of(Queue& queue, const Tensor& probabilities, const int* labels,
                      const int* labelLengths, const int* inputLengths) {
    ctc::require_axes(probabilities);
    const int64_t batch = probabilities.lengths[1];
    ctc::Labels lists{.label_lengths = copy_of(queue, labelLengths, batch, "labelLengths"),
                      .input_lengths = copy_of(queue, inputLengths, batch, "inputLengths")};
    int64_t count = 0;
    for (const int length : lists.label_lengths) {
        // The problem refuses such a sample before it looks at its labels.
        if (length < 0 || length > probabilities.lengths[0]) break;
        count += length;
    }
    lists.labels = copy_of(queue, labels, count, "labels");
    return lists;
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
        Queue& queue = handle_of(handle).queue();
        up_to(MIOPEN_CTC_LOSS_ALGO_DETERMINISTIC, algo, "algo");
        std::optional<Tensor> wanted;
        if (gradientsDesc != nullptr) wanted = tensor(gradientsDesc, "gradientsDesc");
        const Tensor& input = tensor(probsDesc, "probsDesc");
        const ctc::Problem problem(object(ctcLossDesc, "ctcLossDesc"), input, wanted,
                                   labels_of(queue, input, labels, labelLengths, inputLengths),
                                   miopenStatusBadParm);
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
        Queue& queue = handle_of(handle).queue();
        const Tensor& input = tensor(probsDesc, "probsDesc");
        const ctc::Labels lists = labels_of(queue, input, labels, labelLengths, inputLengths);
        const ctc::Problem problem(object(ctcLossDesc, "ctcLossDesc"), input, wanted, lists,
                                   miopenStatusUnknownError);
        require_room(miopenStatusBadParm, "workSpace", workSpace, workSpaceSize,
                     problem.workspace_bytes());
        const Call call{.buffers = {buffer(probsDesc, probs, "probs"), not_null(losses, "losses"),
                                    optional_buffer(gradientsDesc, gradients), workSpace}};
        check_buffers(handle, problem, call);
        queue.write(workSpace, 0, problem.table(lists));
        run(handle, problem, call);
    });
}
