// Convolution by solver (immediate mode), in all three directions.
#include <miopen/convolution_immediate.h>

#include "core/api/convolution.hpp"

using namespace tandem;
using namespace tandem::api;
using enum convolution::Direction;

namespace {

/// PyTorch takes a longer list for an error.
constexpr size_t max_listed = 10;

void count_solutions(const ConvolutionRequest& request, size_t* count) {
    size_t& answer = result(count, "solutionCount");
    answer = std::min(request.shortlist().candidates.size(), max_listed);
}

void list_solutions(const ConvolutionRequest& request, size_t most, size_t* count,
                    miopenConvSolution_t* solutions) {
    require(most >= 1, "maxSolutionCount must be at least 1");
    size_t& listed = result(count, "solutionCount");
    not_null(solutions, "solutions");
    const Shortlist& shortlist = request.shortlist();

    listed = 0;
    for (const Candidate& candidate : shortlist.candidates) {
        if (candidate.has_failed || listed == std::min(most, max_listed)) continue;
        solutions[listed++] = {
            .time = candidate.milliseconds.value_or(-1),
            .workspace_size = candidate.plan.workspace_bytes(),
            .solution_id = candidate.solver->id,
            .algorithm = candidate.solver->algorithm.value_or(miopenConvolutionAlgoDirect)};
    }
}

void query_workspace(const ConvolutionRequest& request, SolverId solver, size_t* bytes) {
    size_t& answer = result(bytes, "workSpaceSize");
    answer = request.shortlist().candidate(solver).plan.workspace_bytes();
}

void compile(const ConvolutionRequest& request, SolverId solver) {
    request.selector().prepare(request.problem(), solver);
}

void convolve(const ConvolutionRequest& request, const ConvolutionBuffers& buffers,
              SolverId solver) {
    const auto [problem, call] = request.on(buffers);
    request.selector().run(problem, call, {.solver = solver});
}

}  // namespace

miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t* solutionCount) {
    return guard(__func__, [&] {
        count_solutions({handle, forward, convDesc, {xDesc, wDesc, yDesc}}, solutionCount);
    });
}

miopenStatus_t miopenConvolutionForwardGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t maxSolutionCount,
    size_t* solutionCount, miopenConvSolution_t* solutions) {
    return guard(__func__, [&] {
        list_solutions({handle, forward, convDesc, {xDesc, wDesc, yDesc}}, maxSolutionCount,
                       solutionCount, solutions);
    });
}

miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, uint64_t solution_id,
    size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, forward, convDesc, {xDesc, wDesc, yDesc}}, solution_id,
                        workSpaceSize);
    });
}

miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, uint64_t solution_id) {
    return guard(__func__,
                 [&] { compile({handle, forward, convDesc, {xDesc, wDesc, yDesc}}, solution_id); });
}

miopenStatus_t miopenConvolutionForwardImmediate(miopenHandle_t handle,
                                                 miopenTensorDescriptor_t wDesc, const void* w,
                                                 miopenTensorDescriptor_t xDesc, const void* x,
                                                 miopenConvolutionDescriptor_t convDesc,
                                                 miopenTensorDescriptor_t yDesc, void* y,
                                                 void* workSpace, size_t workSpaceSize,
                                                 uint64_t solution_id) {
    return guard(__func__, [&] {
        convolve({handle, forward, convDesc, {xDesc, wDesc, yDesc}},
                 {{x, w, y}, workSpace, workSpaceSize}, solution_id);
    });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(miopenHandle_t handle,
                                                             miopenTensorDescriptor_t dyDesc,
                                                             miopenTensorDescriptor_t wDesc,
                                                             miopenConvolutionDescriptor_t convDesc,
                                                             miopenTensorDescriptor_t dxDesc,
                                                             size_t* solutionCount) {
    return guard(__func__, [&] {
        count_solutions({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}}, solutionCount);
    });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc,
    size_t maxSolutionCount, size_t* solutionCount, miopenConvSolution_t* solutions) {
    return guard(__func__, [&] {
        list_solutions({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}}, maxSolutionCount,
                       solutionCount, solutions);
    });
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, uint64_t solution_id,
    size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}}, solution_id,
                        workSpaceSize);
    });
}

miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t wDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dxDesc, uint64_t solution_id) {
    return guard(__func__, [&] {
        compile({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}}, solution_id);
    });
}

miopenStatus_t miopenConvolutionBackwardDataImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dxDesc, void* dx, void* workSpace, size_t workSpaceSize,
    uint64_t solution_id) {
    return guard(__func__, [&] {
        convolve({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}},
                 {{dx, w, dy}, workSpace, workSpaceSize}, solution_id);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc,
    size_t* solutionCount) {
    return guard(__func__, [&] {
        count_solutions({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
                        solutionCount);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc,
    size_t maxSolutionCount, size_t* solutionCount, miopenConvSolution_t* solutions) {
    return guard(__func__, [&] {
        list_solutions({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
                       maxSolutionCount, solutionCount, solutions);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, uint64_t solution_id,
    size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}}, solution_id,
                        workSpaceSize);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc, uint64_t solution_id) {
    return guard(__func__, [&] {
        compile({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}}, solution_id);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dwDesc, void* dw, void* workSpace, size_t workSpaceSize,
    uint64_t solution_id) {
    return guard(__func__, [&] {
        convolve({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
                 {{x, dw, dy}, workSpace, workSpaceSize}, solution_id);
    });
}
