// Convolution by algorithm (Find 1.0) in all three directions, the bias's gradient, and the fused
// forward passes that need no plan.
#include "core/api/convolution.hpp"
#include <miopen/convolution.h>
#include <miopen/fusion.h>
#include <tandem/fusions.h>
#include "core/api/descriptors.hpp"
#include "core/ops/batch_norm/statistics.hpp"
#include "core/ops/convolution/correlation.hpp"
#include "core/ops/reduction/problem.hpp"

using namespace tandem;
using namespace tandem::api;

using enum convolution::Direction;

convolution::Problem ConvolutionRequest::problem(const convolution::Epilogue& epilogue) const {
    return {object(descriptor, "convDesc"),
            direction,
            {tensor(tensors.x, "the descriptor of x"), tensor(tensors.w, "the descriptor of w"),
             tensor(tensors.y, "the descriptor of y")},
            epilogue};
}

std::pair<convolution::Problem, Call> ConvolutionRequest::on(
    const ConvolutionBuffers& buffers, const convolution::Epilogue& epilogue) const {
    convolution::Problem posed = problem(epilogue);
    const auto [x, w, y] = buffers.tensors;
    posed.has_packed_weights = is_packed(w);
    Call call = posed.call_on({buffer(tensors.x, x, "the buffer of x"),
                               buffer(tensors.w, w, "the buffer of w"),
                               buffer(tensors.y, y, "the buffer of y")});
    call.workspace = buffers.workspace;
    call.workspace_bytes = buffers.workspace_bytes;
    return {posed, call};
}

namespace {

void query_workspace(const ConvolutionRequest& request, size_t* bytes) {
    size_t& answer = result(bytes, "workSpaceSize");
    answer = request.shortlist().workspace_bytes();
}

struct FindResults {
    int most;
    int* count;
    miopenConvAlgoPerf_t* entries;
};

/// The fastest candidate of each algorithm, fastest first.
void find(const ConvolutionRequest& request, const ConvolutionBuffers& buffers,
          const FindResults& results, bool tunes) {
    require(results.most >= 1, "requestAlgoCount is {}, but must be at least 1", results.most);
    int& count = result(results.count, "returnedAlgoCount");
    miopenConvAlgoPerf_t* entries = not_null(results.entries, "perfResults");
    const auto [problem, call] = request.on(buffers);
    const Shortlist& shortlist = request.selector().find(
        problem, call, {.mode = object(request.descriptor, "convDesc").find_mode, .tunes = tunes});

    count = 0;
    for (const Candidate& candidate : shortlist.candidates) {
        if (!candidate.can_take(handle_of(request.handle).executor(), call)) continue;
        // In the Fast mode, the best guess may never have been timed.
        if (!candidate.has_time() && count > 0) continue;
        const auto algorithm = static_cast<miopenConvFwdAlgorithm_t>(
            candidate.solver->algorithm.value_or(miopenConvolutionAlgoDirect));
        const auto is_same = [&](const miopenConvAlgoPerf_t& entry) {
            return entry.fwd_algo == algorithm;
        };
        if (count == results.most || std::any_of(entries, entries + count, is_same)) continue;
        entries[count++] = {.fwd_algo = algorithm,
                            .time = candidate.milliseconds.value_or(0),
                            .memory = candidate.plan.workspace_bytes()};
    }
}

void convolve(const ConvolutionRequest& request, const ConvolutionBuffers& buffers,
              const void* alpha, const void* beta, int algorithm) {
    const DataType type = tensor(request.tensors.y, "the descriptor of y").type;
    const convolution::EpilogueScalars scalars{.alpha = factor(alpha, type, "alpha"),
                                               .beta = factor(beta, type, "beta")};
    auto [problem, call] = request.on(buffers, {.blends = scalars.beta != 0});
    call.set_scalars(scalars);
    request.selector().run(problem, call,
                           {.algorithm = static_cast<miopenConvAlgorithm_t>(algorithm)});
}

}  // namespace

miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t wDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t yDesc, size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, forward, convDesc, {xDesc, wDesc, yDesc}}, workSpaceSize);
    });
}

miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t yDesc, void* y, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch) {
    return guard(__func__, [&] {
        find({handle, forward, convDesc, {xDesc, wDesc, yDesc}},
             {{x, w, y}, workSpace, workSpaceSize},
             {requestAlgoCount, returnedAlgoCount, perfResults}, exhaustiveSearch);
    });
}

miopenStatus_t miopenConvolutionForward(miopenHandle_t handle, const void* alpha,
                                        miopenTensorDescriptor_t xDesc, const void* x,
                                        miopenTensorDescriptor_t wDesc, const void* w,
                                        miopenConvolutionDescriptor_t convDesc,
                                        miopenConvFwdAlgorithm_t algo, const void* beta,
                                        miopenTensorDescriptor_t yDesc, void* y, void* workSpace,
                                        size_t workSpaceSize) {
    return guard(__func__, [&] {
        convolve({handle, forward, convDesc, {xDesc, wDesc, yDesc}},
                 {{x, w, y}, workSpace, workSpaceSize}, alpha, beta, algo);
    });
}

miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(miopenHandle_t handle,
                                                             miopenTensorDescriptor_t dyDesc,
                                                             miopenTensorDescriptor_t wDesc,
                                                             miopenConvolutionDescriptor_t convDesc,
                                                             miopenTensorDescriptor_t dxDesc,
                                                             size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}}, workSpaceSize);
    });
}

miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dxDesc, void* dx, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch) {
    return guard(__func__, [&] {
        find({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}},
             {{dx, w, dy}, workSpace, workSpaceSize},
             {requestAlgoCount, returnedAlgoCount, perfResults}, exhaustiveSearch);
    });
}

miopenStatus_t miopenConvolutionBackwardData(miopenHandle_t handle, const void* alpha,
                                             miopenTensorDescriptor_t dyDesc, const void* dy,
                                             miopenTensorDescriptor_t wDesc, const void* w,
                                             miopenConvolutionDescriptor_t convDesc,
                                             miopenConvBwdDataAlgorithm_t algo, const void* beta,
                                             miopenTensorDescriptor_t dxDesc, void* dx,
                                             void* workSpace, size_t workSpaceSize) {
    return guard(__func__, [&] {
        convolve({handle, backward_data, convDesc, {dxDesc, wDesc, dyDesc}},
                 {{dx, w, dy}, workSpace, workSpaceSize}, alpha, beta, algo);
    });
}

miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, miopenTensorDescriptor_t xDesc,
    miopenConvolutionDescriptor_t convDesc, miopenTensorDescriptor_t dwDesc,
    size_t* workSpaceSize) {
    return guard(__func__, [&] {
        query_workspace({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
                        workSpaceSize);
    });
}

miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dyDesc, const void* dy,
    miopenTensorDescriptor_t xDesc, const void* x, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t dwDesc, void* dw, int requestAlgoCount, int* returnedAlgoCount,
    miopenConvAlgoPerf_t* perfResults, void* workSpace, size_t workSpaceSize,
    bool exhaustiveSearch) {
    return guard(__func__, [&] {
        find({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
             {{x, dw, dy}, workSpace, workSpaceSize},
             {requestAlgoCount, returnedAlgoCount, perfResults}, exhaustiveSearch);
    });
}

miopenStatus_t miopenConvolutionBackwardWeights(miopenHandle_t handle, const void* alpha,
                                                miopenTensorDescriptor_t dyDesc, const void* dy,
                                                miopenTensorDescriptor_t xDesc, const void* x,
                                                miopenConvolutionDescriptor_t convDesc,
                                                miopenConvBwdWeightsAlgorithm_t algo,
                                                const void* beta, miopenTensorDescriptor_t dwDesc,
                                                void* dw, void* workSpace, size_t workSpaceSize) {
    return guard(__func__, [&] {
        convolve({handle, backward_weights, convDesc, {xDesc, dwDesc, dyDesc}},
                 {{x, dw, dy}, workSpace, workSpaceSize}, alpha, beta, algo);
    });
}

// A sum over every axis but the channels.
miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle, const void* alpha,
                                             miopenTensorDescriptor_t dyDesc, const void* dy,
                                             const void* beta, miopenTensorDescriptor_t dbDesc,
                                             void* db) {
    return guard(__func__, [&] {
        const Tensor& gradient = tensor(dyDesc, "dyDesc");
        const Tensor& bias = tensor(dbDesc, "dbDesc");
        require(gradient.rank() >= 2 && bias.broadcasts_to(gradient) &&
                    bias.lengths[1] == gradient.lengths[1] &&
                    bias.element_count() == bias.lengths[1],
                "db ({}) must have one value for each channel of dy ({})", bias.lengths,
                gradient.lengths);
        const reduction::Scalars scalars{factor(alpha, bias.type, "alpha"),
                                         factor(beta, bias.type, "beta")};
        Call call{.buffers = {buffer(dyDesc, dy, "dy"), buffer(dbDesc, db, "db")}};
        call.set_scalars(scalars);
        run(handle, reduction::Problem({}, gradient, bias, scalars), call);
    });
}

miopenStatus_t miopenConvolutionBiasActivationForward(
    miopenHandle_t handle, const void* alpha1, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenConvFwdAlgorithm_t /*algo*/, void* workspace, size_t workspaceSizeInBytes,
    const void* alpha2, miopenTensorDescriptor_t zDesc, const void* z,
    miopenTensorDescriptor_t biasDesc, const void* bias,
    miopenActivationDescriptor_t activationDesc, miopenTensorDescriptor_t yDesc, void* y) {
    return guard(__func__, [&] {
        const Tensor& output = tensor(yDesc, "yDesc");
        require(tensor(zDesc, "zDesc") == output, "zDesc must equal yDesc");
        const ActivationDescriptor& activation = object(activationDesc, "activationDesc");
        const convolution::EpilogueScalars scalars{
            .alpha = factor_or(1, alpha1, output.type),
            .residual_scale = factor_or(1, alpha2, output.type),
            .activation_alpha = activation.alpha,
            .activation_beta = activation.beta,
            .activation_gamma = activation.gamma};

        // Callers with nothing to add pass y, uninitialised, as z.
        const bool reads_z = scalars.residual_scale != 0;
        const ConvolutionRequest request{
            handle, convolution::Direction::forward, convDesc, {xDesc, wDesc, yDesc}};
        convolution::Epilogue epilogue{.activation = activation.mode};
        if (reads_z) epilogue.residual = output;
        if (bias != nullptr) epilogue.bias = tensor(biasDesc, "biasDesc");

        auto [problem, call] = request.on({{x, w, y}, workspace, workspaceSizeInBytes}, epilogue);
        call.buffers[convolution::slot::bias] = optional_buffer(biasDesc, bias);
        if (reads_z) call.buffers[convolution::slot::residual] = buffer(zDesc, z, "z");
        call.set_scalars(scalars);
        run(handle, problem, call);
    });
}

miopenStatus_t tandemConvolutionForwardStatistics(
    miopenHandle_t handle, miopenTensorDescriptor_t xDesc, const void* x,
    miopenTensorDescriptor_t wDesc, const void* w, miopenConvolutionDescriptor_t convDesc,
    miopenTensorDescriptor_t biasDesc, const void* bias, miopenTensorDescriptor_t yDesc, void* y,
    miopenTensorDescriptor_t statisticsDesc, void* statistics, void* workSpace,
    size_t workSpaceSize) {
    return guard(__func__, [&] {
        const ConvolutionRequest request{handle, forward, convDesc, {xDesc, wDesc, yDesc}};
        convolution::Epilogue epilogue;
        if (bias != nullptr) epilogue.bias = tensor(biasDesc, "biasDesc");
        auto [problem, call] = request.on({{x, w, y}, workSpace, workSpaceSize}, epilogue);
        batch_norm::require_statistics_of(problem.output(),
                                          tensor(statisticsDesc, "statisticsDesc"));
        problem.gives_statistics = true;
        call.buffers[convolution::slot::bias] = optional_buffer(biasDesc, bias);
        call.buffers[convolution::slot::statistics] =
            buffer(statisticsDesc, statistics, "statistics");
        run(handle, problem, call);
    });
}
