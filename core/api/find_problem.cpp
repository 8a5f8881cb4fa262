// Find 2.0's problems: making them, describing their tensors and fusing them.
#include "core/api/activation.hpp"
#include "core/api/convolution.hpp"
#include "core/api/find.hpp"
#include "core/api/softmax.hpp"

using namespace tandem;
using namespace tandem::api;

miopenStatus_t miopenCreateConvProblem(miopenProblem_t* problem,
                                       miopenConvolutionDescriptor_t operatorDesc,
                                       miopenProblemDirection_t direction) {
    return guard(__func__,
                 [&] { create_problem(problem, object(operatorDesc, "operatorDesc"), direction); });
}

miopenStatus_t miopenCreateBiasProblem(miopenProblem_t* problem,
                                       miopenProblemDirection_t direction) {
    return guard(__func__, [&] { create_problem(problem, fusion::BiasOperator{}, direction); });
}

miopenStatus_t miopenCreateBatchnormProblem(miopenProblem_t* problem, miopenBatchNormMode_t mode,
                                            bool runningMeanVariance,
                                            miopenProblemDirection_t direction) {
    return guard(__func__, [&] {
        create_problem(problem, fusion::BatchNormOperator{mode, runningMeanVariance}, direction);
    });
}

miopenStatus_t miopenCreateActivationProblem(miopenProblem_t* problem,
                                             miopenActivationDescriptor_t operatorDesc,
                                             miopenProblemDirection_t direction) {
    return guard(__func__,
                 [&] { create_problem(problem, object(operatorDesc, "operatorDesc"), direction); });
}

miopenStatus_t miopenCreateSoftmaxProblem(miopenProblem_t* problem,
                                          miopenSoftmaxDescriptor_t operatorDesc,
                                          miopenProblemDirection_t direction) {
    return guard(__func__,
                 [&] { create_problem(problem, object(operatorDesc, "operatorDesc"), direction); });
}

miopenStatus_t miopenDestroyProblem(miopenProblem_t problem) {
    return guard(__func__, [&] { destroy(problem); });
}

miopenStatus_t miopenSetProblemTensorDescriptor(miopenProblem_t problem,
                                                miopenTensorArgumentId_t id,
                                                miopenTensorDescriptor_t descriptor) {
    return guard(__func__, [&] {
        fusion::Steps& steps = object(problem, "problem");
        require(steps.size() == 1, "the problem is fused, so its descriptors are fixed");
        steps.front().tensors.emplace(id, api::descriptor(descriptor, "descriptor"));
    });
}

miopenStatus_t miopenFuseProblems(miopenProblem_t problem1, miopenProblem_t problem2) {
    return guard(__func__, [&] {
        fusion::Steps& steps = object(problem1, "problem1");
        // A copy, because the two may be the same problem.
        const fusion::Steps added = object(problem2, "problem2");
        steps.insert(steps.end(), added.begin(), added.end());
    });
}
