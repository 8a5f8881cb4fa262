// Local response normalisation and its descriptor.
#include "core/api/handle.hpp"
#include "core/ops/lrn/problem.hpp"

using namespace tandem;
using namespace tandem::api;

template <>
struct api::Object<miopenLRNDescriptor> : Holding<miopenLRNDescriptor, lrn::Descriptor> {};

miopenStatus_t miopenCreateLRNDescriptor(miopenLRNDescriptor_t* lrnDesc) {
    return guard(__func__, [&] { create(lrnDesc, "lrnDesc"); });
}

miopenStatus_t miopenDestroyLRNDescriptor(miopenLRNDescriptor_t lrnDesc) {
    return guard(__func__, [&] { destroy(lrnDesc); });
}

miopenStatus_t miopenSetLRNDescriptor(miopenLRNDescriptor_t lrnDesc, miopenLRNMode_t mode,
                                      unsigned int lrnN, double lrnAlpha, double lrnBeta,
                                      double lrnK) {
    return guard(__func__, [&] {
        require(lrnN > 0, "lrnN is 0, but a window holds at least its own element");
        object(lrnDesc, "lrnDesc") = {up_to(miopenLRNCrossChannel, mode, "mode"), lrnN, lrnAlpha,
                                      lrnBeta, lrnK};
    });
}

miopenStatus_t miopenGetLRNDescriptor(miopenLRNDescriptor_t lrnDesc, miopenLRNMode_t* mode,
                                      unsigned int* lrnN, double* lrnAlpha, double* lrnBeta,
                                      double* lrnK) {
    return guard(__func__, [&] {
        const lrn::Descriptor& value = object(lrnDesc, "lrnDesc");
        set_if_wanted(mode, value.mode);
        set_if_wanted(lrnN, value.window);
        set_if_wanted(lrnAlpha, value.alpha);
        set_if_wanted(lrnBeta, value.beta);
        set_if_wanted(lrnK, value.offset);
    });
}

miopenStatus_t miopenLRNGetWorkSpaceSize(miopenTensorDescriptor_t yDesc, size_t* workSpaceSize) {
    return guard(__func__, [&] {
        result(workSpaceSize, "workSpaceSize") =
            tensor(yDesc, "yDesc").element_space() * sizeof(float);
    });
}

miopenStatus_t miopenLRNForward(miopenHandle_t handle, miopenLRNDescriptor_t lrnDesc,
                                const void* /*alpha*/, miopenTensorDescriptor_t xDesc,
                                const void* x, const void* /*beta*/, miopenTensorDescriptor_t yDesc,
                                void* y, bool do_backward, void* workSpace) {
    return guard(__func__, [&] {
        const lrn::Problem problem(object(lrnDesc, "lrnDesc"), tensor(xDesc, "xDesc"),
                                   tensor(yDesc, "yDesc"), do_backward);
        Call call{.buffers = {buffer(yDesc, y, "y"), buffer(xDesc, x, "x")}};
        if (do_backward) call.buffers[lrn::slot::scales] = not_null(workSpace, "workSpace");
        run(handle, problem, problem.with_scalars(call));
    });
}

miopenStatus_t miopenLRNBackward(miopenHandle_t handle, miopenLRNDescriptor_t lrnDesc,
                                 const void* /*alpha*/, miopenTensorDescriptor_t yDesc,
                                 const void* y, miopenTensorDescriptor_t dyDesc, const void* dy,
                                 miopenTensorDescriptor_t xDesc, const void* x,
                                 const void* /*beta*/, miopenTensorDescriptor_t dxDesc, void* dx,
                                 const void* workSpace) {
    return guard(__func__, [&] {
        const lrn::Problem problem(object(lrnDesc, "lrnDesc"), tensor(xDesc, "xDesc"),
                                   tensor(yDesc, "yDesc"), false,
                                   {{tensor(dyDesc, "dyDesc"), tensor(dxDesc, "dxDesc")}});
        run(handle, problem,
            problem.with_scalars(
                {.buffers = {buffer(dxDesc, dx, "dx"), buffer(xDesc, x, "x"), buffer(yDesc, y, "y"),
                             buffer(dyDesc, dy, "dy"), not_null(workSpace, "workSpace")}}));
    });
}
