// Reductions and their descriptor.
#include "core/api/handle.hpp"
#include "core/ops/reduction/problem.hpp"

using namespace tandem;
using namespace tandem::api;
using reduction::Descriptor;

template <>
struct api::Object<miopenReduceTensorDescriptor>
    : Holding<miopenReduceTensorDescriptor, Descriptor> {};

namespace {

reduction::Problem problem_of(miopenHandle_t handle, miopenReduceTensorDescriptor_t descriptor,
                              miopenTensorDescriptor_t aDesc, miopenTensorDescriptor_t cDesc,
                              const reduction::Scalars& scalars = {}) {
    not_null(handle, "handle");
    return {object(descriptor, "reduceTensorDesc"), tensor(aDesc, "aDesc"), tensor(cDesc, "cDesc"),
            scalars};
}

}  // namespace

miopenStatus_t miopenCreateReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t* reduceTensorDesc) {
    return guard(__func__, [&] { create(reduceTensorDesc, "reduceTensorDesc"); });
}

miopenStatus_t miopenDestroyReduceTensorDescriptor(
    miopenReduceTensorDescriptor_t reduceTensorDesc) {
    return guard(__func__, [&] { destroy(reduceTensorDesc); });
}

miopenStatus_t miopenSetReduceTensorDescriptor(miopenReduceTensorDescriptor_t reduceTensorDesc,
                                               miopenReduceTensorOp_t reduceTensorOp,
                                               miopenDataType_t reduceTensorCompType,
                                               miopenNanPropagation_t reduceTensorNanOpt,
                                               miopenReduceTensorIndices_t reduceTensorIndices,
                                               miopenIndicesType_t reduceTensorIndicesType) {
    return guard(__func__, [&] {
        require(is_real(reduceTensorCompType), "a reduction cannot compute in {}",
                name_of(reduceTensorCompType));
        object(reduceTensorDesc, "reduceTensorDesc") = {
            up_to(MIOPEN_REDUCE_TENSOR_NORM2, reduceTensorOp, "reduceTensorOp"),
            reduceTensorCompType,
            up_to(MIOPEN_PROPAGATE_NAN, reduceTensorNanOpt, "reduceTensorNanOpt"),
            up_to(MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES, reduceTensorIndices,
                  "reduceTensorIndices"),
            up_to(MIOPEN_8BIT_INDICES, reduceTensorIndicesType, "reduceTensorIndicesType")};
    });
}

miopenStatus_t miopenGetReduceTensorDescriptor(miopenReduceTensorDescriptor_t reduceTensorDesc,
                                               miopenReduceTensorOp_t* reduceTensorOp,
                                               miopenDataType_t* reduceTensorCompType,
                                               miopenNanPropagation_t* reduceTensorNanOpt,
                                               miopenReduceTensorIndices_t* reduceTensorIndices,
                                               miopenIndicesType_t* reduceTensorIndicesType) {
    return guard(__func__, [&] {
        const Descriptor& value = object(reduceTensorDesc, "reduceTensorDesc");
        set_if_wanted(reduceTensorOp, value.operation);
        set_if_wanted(reduceTensorCompType, value.computing_type);
        set_if_wanted(reduceTensorNanOpt, value.nan);
        set_if_wanted(reduceTensorIndices, value.indices);
        set_if_wanted(reduceTensorIndicesType, value.index_type);
    });
}

miopenStatus_t miopenGetReductionIndicesSize(miopenHandle_t handle,
                                             miopenReduceTensorDescriptor_t reduceTensorDesc,
                                             miopenTensorDescriptor_t aDesc,
                                             miopenTensorDescriptor_t cDesc, size_t* sizeInBytes) {
    return guard(__func__, [&] {
        result(sizeInBytes, "sizeInBytes") =
            problem_of(handle, reduceTensorDesc, aDesc, cDesc).index_bytes();
    });
}

miopenStatus_t miopenGetReductionWorkspaceSize(miopenHandle_t handle,
                                               miopenReduceTensorDescriptor_t reduceTensorDesc,
                                               miopenTensorDescriptor_t aDesc,
                                               miopenTensorDescriptor_t cDesc,
                                               size_t* sizeInBytes) {
    return guard(__func__, [&] {
        const reduction::Problem problem = problem_of(handle, reduceTensorDesc, aDesc, cDesc);
        result(sizeInBytes, "sizeInBytes") =
            handle_of(handle).selector().shortlist(problem).workspace_bytes();
    });
}

miopenStatus_t miopenReduceTensor(miopenHandle_t handle,
                                  miopenReduceTensorDescriptor_t reduceTensorDesc, void* indices,
                                  size_t indicesSizeInBytes, void* workspace,
                                  size_t workspaceSizeInBytes, const void* alpha,
                                  miopenTensorDescriptor_t aDesc, const void* A, const void* beta,
                                  miopenTensorDescriptor_t cDesc, void* C) {
    return guard(__func__, [&] {
        const DataType type = tensor(aDesc, "aDesc").type;
        const reduction::Scalars scalars{factor(alpha, type, "alpha"), factor(beta, type, "beta")};
        const reduction::Problem problem =
            problem_of(handle, reduceTensorDesc, aDesc, cDesc, scalars);
        require_room(miopenStatusUnknownError, "indices", indices, indicesSizeInBytes,
                     problem.index_bytes());
        Call call{.buffers = {buffer(aDesc, A, "A"), buffer(cDesc, C, "C"), indices},
                  .workspace = workspace,
                  .workspace_bytes = workspaceSizeInBytes};
        call.set_scalars(scalars);
        run(handle, problem, call);
    });
}
