// Reductions and their descriptor, and the reductions along one axis.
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

/// A result along an axis of x, as the problem takes it.
Tensor result_along(const Tensor& x, int dim, miopenTensorDescriptor_t resultDesc,
                    std::string_view name) {
    streaming::require_real(x, "x");
    streaming::require_axis(dim, x, "x");
    return streaming::with_axis_kept(tensor(resultDesc, name), name, x, dim);
}

reduction::Problem calculation(miopenTensorDescriptor_t xDesc, int dim,
                               const miopenReduceCalculationOp_t& operation,
                               miopenTensorDescriptor_t reduceDesc, bool skips_nan) {
    const bool adds = between(MIOPEN_REDUCE_CALCULATION_PROD, MIOPEN_REDUCE_CALCULATION_SUM,
                              operation, "reduceCalculationOp") == MIOPEN_REDUCE_CALCULATION_SUM;
    const Tensor& x = tensor(xDesc, "xDesc");
    const Tensor y = result_along(x, dim, reduceDesc, "reduceDesc");
    streaming::require_real(y, "y");
    return {adds ? MIOPEN_REDUCE_TENSOR_ADD : MIOPEN_REDUCE_TENSOR_MUL, x, y,
            reduction::AlongAxis{dim, skips_nan}};
}

reduction::Problem extreme(miopenTensorDescriptor_t xDesc, int dim,
                           const miopenReduceExtremeOp_t& operation, miopenTensorDescriptor_t yDesc,
                           miopenTensorDescriptor_t indiceDesc) {
    const bool stores_values = between(MIOPEN_REDUCE_EXTREME_ARGMIN, MIOPEN_REDUCE_EXTREME_MAX,
                                       operation, "reduceExtremeOp") >= MIOPEN_REDUCE_EXTREME_MIN;
    const Tensor& x = tensor(xDesc, "xDesc");
    const Tensor indices = result_along(x, dim, indiceDesc, "indiceDesc");
    require(indices.type == miopenInt32 && indices.vector_length == 1,
            "indice must be int32, with channels that are not vectorised");
    const int64_t counted = stores_values ? x.lengths[dim] : x.element_count();
    require(std::in_range<int>(counted), "indices of 32 bits cannot count {} elements", counted);
    const Tensor y = stores_values ? result_along(x, dim, yDesc, "yDesc")
                                   : Tensor{x.type, indices.lengths, indices.strides};
    require(y.type == x.type, "x is {}, but y is {}", name_of(x.type), name_of(y.type));
    streaming::require_real(y, "y");
    const bool is_least =
        operation == MIOPEN_REDUCE_EXTREME_ARGMIN || operation == MIOPEN_REDUCE_EXTREME_MIN;
    return {is_least ? MIOPEN_REDUCE_TENSOR_MIN : MIOPEN_REDUCE_TENSOR_MAX, x, y,
            reduction::AlongAxis{dim, true, indices, stores_values}};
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

miopenStatus_t miopenGetReduceCalculationWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, int32_t dim,
    miopenReduceCalculationOp_t reduceCalculationOp, miopenTensorDescriptor_t reduceDesc,
    size_t* sizeInBytes) {
    return guard(__func__, [&] {
        const reduction::Problem problem =
            calculation(xDesc, dim, reduceCalculationOp, reduceDesc, false);
        result(sizeInBytes, "sizeInBytes") =
            handle_of(handle).selector().shortlist(problem).workspace_bytes();
    });
}

miopenStatus_t miopenReduceCalculationForward(
    miopenHandle_t handle, miopenReduceCalculationNanPropagation_t nanPropagation, void* workspace,
    size_t workspaceSizeInBytes, miopenTensorDescriptor_t xDesc, const void* x, int32_t dim,
    miopenReduceCalculationOp_t reduceCalculationOp, miopenTensorDescriptor_t reduceDesc, void* y) {
    return guard(__func__, [&] {
        constexpr auto skipping = MIOPEN_REDUCE_CALCULATION_PROPAGATE_NAN;
        const bool skips_nan = up_to(skipping, nanPropagation, "nanPropagation") == skipping;
        const reduction::Problem problem =
            calculation(xDesc, dim, reduceCalculationOp, reduceDesc, skips_nan);
        run(handle, problem,
            {.buffers = {buffer(xDesc, x, "x"), buffer(reduceDesc, y, "y")},
             .workspace = workspace,
             .workspace_bytes = workspaceSizeInBytes});
    });
}

miopenStatus_t miopenReduceExtremeForward(miopenHandle_t handle, miopenTensorDescriptor_t xDesc,
                                          const void* x, int32_t dim,
                                          miopenReduceExtremeOp_t reduceExtremeOp,
                                          miopenTensorDescriptor_t yDesc, void* y,
                                          miopenTensorDescriptor_t indiceDesc, void* indice) {
    return guard(__func__, [&] {
        const reduction::Problem problem = extreme(xDesc, dim, reduceExtremeOp, yDesc, indiceDesc);
        const Buffer values = problem.stores_values() ? buffer(yDesc, y, "y") : Buffer();
        run(handle, problem,
            {.buffers = {buffer(xDesc, x, "x"), values, buffer(indiceDesc, indice, "indice")}});
    });
}
