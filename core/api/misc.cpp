// The operators of miopen/misc.h and of tandem/tensor_functions.h.
#include "core/api/handle.hpp"
#include "core/ops/misc/problems.hpp"

using namespace tandem;
using namespace tandem::api;
using namespace tandem::misc;

namespace {

/// The tensor of a buffer that may be null.
const Tensor* tensor_if(const void* memory, miopenTensorDescriptor_t described,
                        std::string_view name) {
    return memory != nullptr ? &tensor(described, name) : nullptr;
}

void report_workspace(miopenHandle_t handle, const tandem::Problem& problem, size_t* sizeInBytes) {
    result(sizeInBytes, "sizeInBytes") =
        handle_of(handle).selector().shortlist(problem).workspace_bytes();
}

void run_with_workspace(miopenHandle_t handle, const tandem::Problem& problem, Call call,
                        void* workspace, size_t bytes) {
    const std::size_t needed = handle_of(handle).selector().shortlist(problem).workspace_bytes();
    require_room(miopenStatusBadParm, "workspace", workspace, bytes, static_cast<int64_t>(needed));
    call.workspace = workspace;
    call.workspace_bytes = bytes;
    run(handle, problem, call);
}

miopenLossReductionMode_t checked(const miopenLossReductionMode_t& reduction) {
    return up_to(MIOPEN_LOSS_REDUCTION_MEAN, reduction, "reduction");
}

/// Calls `visit(problem, call, bytes)` for each batch of inputs that one problem can hold. The
/// problem and the call have all of y, in which the batch starts after so many bytes.
void for_each_batch(std::span<const miopenTensorDescriptor_t> xDescs, const void* const* xs,
                    miopenTensorDescriptor_t yDesc, void* y, int dim, const auto& visit) {
    const Tensor& joined = tensor(yDesc, "yDesc");
    int64_t start = 0;
    for (std::size_t input = 0; input < xDescs.size();) {
        Cat problem(joined, dim);
        Call call{.buffers = {buffer(yDesc, y, "y")}};
        for (Slot slot = Cat::first_x_slot; slot <= Cat::max_inputs && input < xDescs.size();
             ++slot, ++input) {
            problem.append(tensor(xDescs[input], "an element of xDescs"));
            call.buffers[slot] = buffer(xDescs[input], xs[input], "an element of xs");
        }
        const int64_t end = start + problem.length();
        require(input < xDescs.size() ? end < joined.lengths[dim] : end == joined.lengths[dim],
                "the first {} inputs have {} positions along axis {}, but y has {} for all", input,
                end, dim, joined.lengths[dim]);
        visit(problem, call, start * joined.strides[dim] * size_of(joined.type));
        start = end;
    }
}

/// The one tensor that all the descriptors describe.
const Tensor& index_of(std::span<const miopenTensorDescriptor_t> indexDescs) {
    const Tensor& first = tensor(indexDescs.front(), "an element of indexDescs");
    for (miopenTensorDescriptor_t each : indexDescs) {
        require(tensor(each, "an element of indexDescs") == first,
                "the index tensors differ in type, lengths or strides");
    }
    return first;
}

std::span<const int32_t> host_array(const int32_t* values, std::size_t count,
                                    std::string_view name) {
    return {count > 0 ? not_null(values, name) : values, count};
}

/// The padding's constant as a kernel takes it.
Resample::Scalars words_of(const void* value, DataType type) {
    std::array<int32_t, 2> words{};
    if (value != nullptr) std::memcpy(words.data(), value, size_of(type));
    return {static_cast<double>(words[0]), static_cast<double>(words[1])};
}

}  // namespace

miopenStatus_t miopenCatForward(miopenHandle_t handle, int32_t xCount,
                                const miopenTensorDescriptor_t* xDescs, const void* const* xs,
                                miopenTensorDescriptor_t yDesc, void* y, int32_t dim) {
    return guard(__func__, [&] {
        require(xCount > 0, "xCount is {}, but there must be an input", xCount);
        const std::span described(not_null(xDescs, "xDescs"), xCount);
        not_null(xs, "xs");
        const auto check = [&](const Cat& problem, const Call& call, int64_t /*bytes*/) {
            check_buffers(handle, problem, call);
        };
        const auto copy = [&](Cat& problem, Call& call, int64_t bytes) {
            problem.trim_output();
            call.buffers[Cat::y_slot].offset += bytes;
            run(handle, problem, call);
        };
        // No batch may write before the last has been checked.
        if (xCount > Cat::max_inputs) for_each_batch(described, xs, yDesc, y, dim, check);
        for_each_batch(described, xs, yDesc, y, dim, copy);
    });
}

miopenStatus_t miopenGLUForward(miopenHandle_t handle, miopenTensorDescriptor_t inputDesc,
                                const void* input, miopenTensorDescriptor_t outputDesc,
                                void* output, uint32_t dim) {
    return guard(__func__, [&] {
        const Glu problem(tensor(inputDesc, "inputDesc"), tensor(outputDesc, "outputDesc"), nullptr,
                          dim);
        run(handle, problem,
            {.buffers = {buffer(outputDesc, output, "output"), buffer(inputDesc, input, "input")}});
    });
}

miopenStatus_t miopenGLUBackward(miopenHandle_t handle, miopenTensorDescriptor_t inputDesc,
                                 const void* input, miopenTensorDescriptor_t outputGradDesc,
                                 const void* outputGrad, miopenTensorDescriptor_t inputGradDesc,
                                 void* inputGrad, uint32_t dim) {
    return guard(__func__, [&] {
        const Glu problem(tensor(inputDesc, "inputDesc"), tensor(outputGradDesc, "outputGradDesc"),
                          &tensor(inputGradDesc, "inputGradDesc"), dim);
        run(handle, problem,
            {.buffers = {buffer(outputGradDesc, outputGrad, "outputGrad"),
                         buffer(inputDesc, input, "input"),
                         buffer(inputGradDesc, inputGrad, "inputGrad")}});
    });
}

miopenStatus_t miopenRoPEForward(miopenHandle_t handle, miopenTensorDescriptor_t xDesc,
                                 const void* x, miopenTensorDescriptor_t cosDesc, const void* cos,
                                 miopenTensorDescriptor_t sinDesc, const void* sin,
                                 miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Rope problem(tensor(xDesc, "xDesc"), tensor(cosDesc, "cosDesc"),
                           tensor(sinDesc, "sinDesc"), tensor(yDesc, "yDesc"), false);
        run(handle, problem,
            {.buffers = {buffer(xDesc, x, "x"), buffer(yDesc, y, "y"), buffer(cosDesc, cos, "cos"),
                         buffer(sinDesc, sin, "sin")}});
    });
}

miopenStatus_t miopenRoPEBackward(miopenHandle_t handle, miopenTensorDescriptor_t dyDesc,
                                  const void* dy, miopenTensorDescriptor_t cosDesc, const void* cos,
                                  miopenTensorDescriptor_t sinDesc, const void* sin,
                                  miopenTensorDescriptor_t dxDesc, void* dx) {
    return guard(__func__, [&] {
        const Rope problem(tensor(dyDesc, "dyDesc"), tensor(cosDesc, "cosDesc"),
                           tensor(sinDesc, "sinDesc"), tensor(dxDesc, "dxDesc"), true);
        run(handle, problem,
            {.buffers = {buffer(dyDesc, dy, "dy"), buffer(dxDesc, dx, "dx"),
                         buffer(cosDesc, cos, "cos"), buffer(sinDesc, sin, "sin")}});
    });
}

miopenStatus_t miopenKthvalueForward(miopenHandle_t handle, miopenTensorDescriptor_t inputDesc,
                                     const void* input, miopenTensorDescriptor_t outputDesc,
                                     void* output, miopenTensorDescriptor_t indicesDesc,
                                     size_t* indices, size_t k, int32_t dim, bool keepDim) {
    return guard(__func__, [&] {
        const Kthvalue problem(tensor(inputDesc, "inputDesc"), tensor(outputDesc, "outputDesc"),
                               tensor(indicesDesc, "indicesDesc"), k, dim, keepDim);
        run(handle, problem,
            {.buffers = {buffer(inputDesc, input, "input"), buffer(outputDesc, output, "output"),
                         buffer(indicesDesc, indices, "indices")}});
    });
}

miopenStatus_t miopenGetPReLUBackwardWorkspaceSize(miopenHandle_t handle,
                                                   miopenTensorDescriptor_t inputDesc,
                                                   miopenTensorDescriptor_t weightDesc,
                                                   size_t* sizeInBytes) {
    return guard(__func__, [&] {
        const Tensor& input = tensor(inputDesc, "inputDesc");
        const Tensor& weight = tensor(weightDesc, "weightDesc");
        report_workspace(handle, TermSum::prelu_gradients(input, weight, input, &input, &weight),
                         sizeInBytes);
    });
}

miopenStatus_t miopenPReLUBackward(miopenHandle_t handle, void* workspace,
                                   size_t workspaceSizeInBytes, miopenTensorDescriptor_t inputDesc,
                                   const void* input, miopenTensorDescriptor_t weightDesc,
                                   const void* weight, miopenTensorDescriptor_t doutputDesc,
                                   const void* doutput, miopenTensorDescriptor_t dinputDesc,
                                   void* dinput, miopenTensorDescriptor_t dweightDesc,
                                   void* dweight) {
    return guard(__func__, [&] {
        const TermSum problem = TermSum::prelu_gradients(
            tensor(inputDesc, "inputDesc"), tensor(weightDesc, "weightDesc"),
            tensor(doutputDesc, "doutputDesc"), tensor_if(dinput, dinputDesc, "dinputDesc"),
            tensor_if(dweight, dweightDesc, "dweightDesc"));
        const Call call{
            .buffers = {buffer(inputDesc, input, "input"), buffer(doutputDesc, doutput, "doutput"),
                        optional_buffer(dinputDesc, dinput), buffer(weightDesc, weight, "weight"),
                        Buffer(), optional_buffer(dweightDesc, dweight)}};
        run_with_workspace(handle, problem, call, workspace, workspaceSizeInBytes);
    });
}

miopenStatus_t miopenGetGetitemWorkspaceSize(miopenHandle_t handle, uint32_t indexCount,
                                             const miopenTensorDescriptor_t* indexDescs,
                                             size_t* sizeInBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        size_t& bytes = result(sizeInBytes, "sizeInBytes");
        bytes = indexCount == 0 ? 0
                                : Getitem::workspace_bytes(
                                      index_of({not_null(indexDescs, "indexDescs"), indexCount}));
    });
}

miopenStatus_t miopenGetitemBackward(miopenHandle_t handle, void* workspace,
                                     size_t workspaceSizeInBytes, miopenTensorDescriptor_t dyDesc,
                                     const void* dy, uint32_t indexCount,
                                     const miopenTensorDescriptor_t* indexDescs,
                                     const void* const* indexs, miopenTensorDescriptor_t dxDesc,
                                     void* dx, miopenTensorDescriptor_t errorDesc, void* error,
                                     uint32_t dimCount, const int32_t* dims, uint32_t sliceCount,
                                     const int32_t* slices, uint32_t offset) {
    return guard(__func__, [&] {
        const std::span axes = host_array(dims, dimCount, "dims");
        const std::span slice_fields = host_array(slices, std::size_t{4} * sliceCount, "slices");
        if (indexCount == 0 || dimCount != indexCount) {
            fail(indexCount == 0 || dimCount > indexCount ? miopenStatusInternalError
                                                          : miopenStatusBadParm,
                 "indexCount is {} and dimCount is {}, but they must be equal and positive",
                 indexCount, dimCount);
        }
        const Getitem problem(
            tensor(dyDesc, "dyDesc"), tensor(dxDesc, "dxDesc"), tensor(errorDesc, "errorDesc"),
            index_of({not_null(indexDescs, "indexDescs"), indexCount}), axes, slice_fields, offset);
        Call call{.buffers = {buffer(dyDesc, dy, "dy"), buffer(dxDesc, dx, "dx"),
                              buffer(errorDesc, error, "error")}};
        for (uint32_t index = 0; index < indexCount; ++index) {
            call.buffers[Getitem::first_index_slot + index] = buffer(
                indexDescs[index], not_null(indexs, "indexs")[index], "an element of indexs");
        }
        run_with_workspace(handle, problem, call, workspace, workspaceSizeInBytes);
    });
}

miopenStatus_t miopenGetSoftMarginLossForwardWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, miopenTensorDescriptor_t targetDesc,
    miopenTensorDescriptor_t outputDesc, miopenLossReductionMode_t reduction, size_t* sizeInBytes) {
    return guard(__func__, [&] {
        const Tensor& x = tensor(inputDesc, "inputDesc");
        const Tensor& t = tensor(targetDesc, "targetDesc");
        const Tensor& loss = tensor(outputDesc, "outputDesc");
        if (checked(reduction) == MIOPEN_LOSS_REDUCTION_NONE)
            return report_workspace(handle, Pointwise::soft_margin(x, t, loss), sizeInBytes);
        report_workspace(handle, TermSum::soft_margin(x, t, loss, reduction), sizeInBytes);
    });
}

miopenStatus_t miopenSoftMarginLossForward(miopenHandle_t handle,
                                           miopenTensorDescriptor_t inputDesc, const void* input,
                                           miopenTensorDescriptor_t targetDesc, const void* target,
                                           miopenTensorDescriptor_t outputDesc, void* output,
                                           miopenLossReductionMode_t reduction, void* workspace,
                                           size_t workspaceSizeInBytes) {
    return guard(__func__, [&] {
        const Tensor& x = tensor(inputDesc, "inputDesc");
        const Tensor& t = tensor(targetDesc, "targetDesc");
        const Tensor& loss = tensor(outputDesc, "outputDesc");
        const Buffer inputs = buffer(inputDesc, input, "input");
        const Buffer targets = buffer(targetDesc, target, "target");
        const Buffer losses = buffer(outputDesc, output, "output");
        if (checked(reduction) == MIOPEN_LOSS_REDUCTION_NONE) {
            return run(handle, Pointwise::soft_margin(x, t, loss),
                       {.buffers = {losses, inputs, targets}});
        }
        Call call{.buffers = {inputs, targets}};
        call.buffers[TermSum::result_slot] = losses;
        run_with_workspace(handle, TermSum::soft_margin(x, t, loss, reduction), call, workspace,
                           workspaceSizeInBytes);
    });
}

miopenStatus_t miopenSoftMarginLossBackward(miopenHandle_t handle,
                                            miopenTensorDescriptor_t inputDesc, const void* input,
                                            miopenTensorDescriptor_t targetDesc, const void* target,
                                            miopenTensorDescriptor_t doutputDesc,
                                            const void* doutput,
                                            miopenTensorDescriptor_t dinputDesc, void* dinput,
                                            miopenLossReductionMode_t reduction) {
    return guard(__func__, [&] {
        const Pointwise problem = Pointwise::soft_margin_gradient(
            tensor(inputDesc, "inputDesc"), tensor(targetDesc, "targetDesc"),
            tensor(doutputDesc, "doutputDesc"), tensor(dinputDesc, "dinputDesc"),
            checked(reduction));
        run(handle, problem,
            {.buffers = {buffer(dinputDesc, dinput, "dinput"), buffer(inputDesc, input, "input"),
                         buffer(targetDesc, target, "target"),
                         buffer(doutputDesc, doutput, "doutput")}});
    });
}

miopenStatus_t miopenGetMultiMarginLossForwardWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, miopenTensorDescriptor_t targetDesc,
    miopenTensorDescriptor_t weightDesc, miopenTensorDescriptor_t outputDesc, long p,
    float /*margin*/, miopenLossReductionMode_t reduction, size_t* sizeInBytes) {
    return guard(__func__, [&] {
        const TermSum problem =
            TermSum::multi_margin(tensor(inputDesc, "inputDesc"), tensor(targetDesc, "targetDesc"),
                                  tensor_if(weightDesc, weightDesc, "weightDesc"),
                                  tensor(outputDesc, "outputDesc"), p, checked(reduction));
        report_workspace(handle, problem, sizeInBytes);
    });
}

miopenStatus_t miopenMultiMarginLossForward(
    miopenHandle_t handle, miopenTensorDescriptor_t inputDesc, const void* input,
    miopenTensorDescriptor_t targetDesc, const void* target, miopenTensorDescriptor_t weightDesc,
    const void* weight, miopenTensorDescriptor_t outputDesc, void* output, long p, float margin,
    miopenLossReductionMode_t reduction, void* workspace, size_t workspaceSizeInBytes) {
    return guard(__func__, [&] {
        const TermSum problem =
            TermSum::multi_margin(tensor(inputDesc, "inputDesc"), tensor(targetDesc, "targetDesc"),
                                  tensor_if(weight, weightDesc, "weightDesc"),
                                  tensor(outputDesc, "outputDesc"), p, checked(reduction));
        const Call call{
            .buffers = {buffer(inputDesc, input, "input"), Buffer(), Buffer(),
                        buffer(targetDesc, target, "target"), optional_buffer(weightDesc, weight),
                        buffer(outputDesc, output, "output")},
            .scalars = {margin}};
        run_with_workspace(handle, problem, call, workspace, workspaceSizeInBytes);
    });
}

miopenStatus_t tandemCast(miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x,
                          miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Pointwise problem = Pointwise::cast(tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"));
        run(handle, problem, {.buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x")}});
    });
}

miopenStatus_t tandemUnary(miopenHandle_t handle, tandemUnaryOp_t operation,
                           miopenTensorDescriptor_t xDesc, const void* x,
                           miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Pointwise problem = Pointwise::unary(up_to(tandemUnaryErf, operation, "operation"),
                                                   tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"));
        run(handle, problem, {.buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x")}});
    });
}

miopenStatus_t tandemBinary(miopenHandle_t handle, tandemBinaryOp_t operation,
                            miopenTensorDescriptor_t aDesc, const void* a,
                            miopenTensorDescriptor_t bDesc, const void* b,
                            miopenTensorDescriptor_t cDesc, void* c) {
    return guard(__func__, [&] {
        const Pointwise problem = Pointwise::binary(
            up_to(tandemBinaryLessOrEqual, operation, "operation"), tensor(aDesc, "aDesc"),
            tensor(bDesc, "bDesc"), tensor(cDesc, "cDesc"));
        run(handle, problem,
            {.buffers = {buffer(cDesc, c, "c"), buffer(aDesc, a, "a"), buffer(bDesc, b, "b")}});
    });
}

miopenStatus_t tandemWhere(miopenHandle_t handle, miopenTensorDescriptor_t conditionDesc,
                           const void* condition, miopenTensorDescriptor_t aDesc, const void* a,
                           miopenTensorDescriptor_t bDesc, const void* b,
                           miopenTensorDescriptor_t cDesc, void* c) {
    return guard(__func__, [&] {
        const Pointwise problem =
            Pointwise::where(tensor(conditionDesc, "conditionDesc"), tensor(aDesc, "aDesc"),
                             tensor(bDesc, "bDesc"), tensor(cDesc, "cDesc"));
        run(handle, problem,
            {.buffers = {buffer(cDesc, c, "c"), buffer(conditionDesc, condition, "condition"),
                         buffer(aDesc, a, "a"), buffer(bDesc, b, "b")}});
    });
}

miopenStatus_t tandemGather(miopenHandle_t handle, int axis, miopenTensorDescriptor_t xDesc,
                            const void* x, miopenTensorDescriptor_t indicesDesc,
                            const void* indices, miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Gather problem(axis, tensor(xDesc, "xDesc"), tensor(indicesDesc, "indicesDesc"),
                             tensor(yDesc, "yDesc"));
        run(handle, problem,
            {.buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x"),
                         buffer(indicesDesc, indices, "indices")}});
    });
}

miopenStatus_t tandemPad(miopenHandle_t handle, tandemPadMode_t mode, const int64_t* before,
                         const void* value, miopenTensorDescriptor_t xDesc, const void* x,
                         miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Resample problem =
            Resample::pad(up_to(tandemPadWrap, mode, "mode"), not_null(before, "before"),
                          tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"));
        Call call{
            .buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x") + problem.cropped_bytes()}};
        call.set_scalars(words_of(value, problem.at(Resample::x_slot).type));
        run(handle, problem, call);
    });
}

miopenStatus_t tandemResize(miopenHandle_t handle, tandemResizeMode_t mode,
                            tandemResizeCoordinates_t coordinates, const float* scales,
                            miopenTensorDescriptor_t xDesc, const void* x,
                            miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Resample problem =
            Resample::interpolate(up_to(tandemResizeCeil, mode, "mode"),
                                  up_to(tandemResizeAsymmetric, coordinates, "coordinates"), scales,
                                  tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc"));
        run(handle, problem, {.buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x")}});
    });
}
