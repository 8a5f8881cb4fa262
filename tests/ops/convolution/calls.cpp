#include "tests/ops/convolution/calls.hpp"

namespace tandem::test {
namespace {

template <class Value>
Value by_direction(Direction direction, Value forward, Value data, Value weights) {
    return std::array{forward, data, weights}[static_cast<int>(direction)];
}

/// The two inputs and the result, in the order of the queries and of immediate mode.
std::array<TensorArgument, 3> query_order(const ConvolutionCalls& calls) {
    using Three = std::array<TensorArgument, 3>;
    return by_direction(calls.direction, Three{calls.w, calls.x, calls.y},
                        Three{calls.y, calls.w, calls.x}, Three{calls.y, calls.x, calls.w});
}

/// The same for Find and the plain call, which take x before w.
std::array<TensorArgument, 3> run_order(const ConvolutionCalls& calls) {
    if (calls.direction == Direction::forward) return {calls.x, calls.w, calls.y};
    return query_order(calls);
}

/// Calls a function that takes descriptors and no buffers.
template <class Function, class... Rest>
miopenStatus_t query(const ConvolutionCalls& calls, Function forward, Function data,
                     Function weights, Rest... rest) {
    const auto [first, second, result] = query_order(calls);
    return by_direction(calls.direction, forward, data, weights)(
        calls.handle, first.shape, second.shape, calls.descriptor, result.shape, rest...);
}

}  // namespace

const char* name_of(Direction direction) {
    return by_direction(direction, +"forward", +"backward data", +"backward weights");
}

miopenStatus_t ConvolutionCalls::query_workspace(std::size_t* bytes) const {
    return query(*this, miopenConvolutionForwardGetWorkSpaceSize,
                 miopenConvolutionBackwardDataGetWorkSpaceSize,
                 miopenConvolutionBackwardWeightsGetWorkSpaceSize, bytes);
}

miopenStatus_t ConvolutionCalls::find(int most, int* count, miopenConvAlgoPerf_t* results,
                                      Workspace workspace) const {
    const auto [first, second, result] = run_order(*this);
    return by_direction(direction, miopenFindConvolutionForwardAlgorithm,
                        miopenFindConvolutionBackwardDataAlgorithm,
                        miopenFindConvolutionBackwardWeightsAlgorithm)(
        handle, first.shape, first.data, second.shape, second.data, descriptor, result.shape,
        result.data, most, count, results, workspace.data, workspace.bytes, false);
}

miopenStatus_t ConvolutionCalls::convolve(int algorithm, Workspace workspace, const void* alpha,
                                          const void* beta) const {
    const std::array tensors = run_order(*this);
    const auto call = [&](auto function, auto typed_algorithm) {
        const auto& [first, second, result] = tensors;
        return function(handle, alpha, first.shape, first.data, second.shape, second.data,
                        descriptor, typed_algorithm, beta, result.shape, result.data,
                        workspace.data, workspace.bytes);
    };
    if (direction == Direction::forward) {
        return call(miopenConvolutionForward, static_cast<miopenConvFwdAlgorithm_t>(algorithm));
    }
    if (direction == Direction::backward_data) {
        return call(miopenConvolutionBackwardData,
                    static_cast<miopenConvBwdDataAlgorithm_t>(algorithm));
    }
    return call(miopenConvolutionBackwardWeights,
                static_cast<miopenConvBwdWeightsAlgorithm_t>(algorithm));
}

miopenStatus_t ConvolutionCalls::count_solutions(std::size_t* count) const {
    return query(*this, miopenConvolutionForwardGetSolutionCount,
                 miopenConvolutionBackwardDataGetSolutionCount,
                 miopenConvolutionBackwardWeightsGetSolutionCount, count);
}

miopenStatus_t ConvolutionCalls::list_solutions(std::size_t most, std::size_t* count,
                                                miopenConvSolution_t* solutions) const {
    return query(*this, miopenConvolutionForwardGetSolution,
                 miopenConvolutionBackwardDataGetSolution,
                 miopenConvolutionBackwardWeightsGetSolution, most, count, solutions);
}

miopenStatus_t ConvolutionCalls::query_workspace(std::uint64_t solution, std::size_t* bytes) const {
    return query(*this, miopenConvolutionForwardGetSolutionWorkspaceSize,
                 miopenConvolutionBackwardDataGetSolutionWorkspaceSize,
                 miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize, solution, bytes);
}

miopenStatus_t ConvolutionCalls::compile(std::uint64_t solution) const {
    return query(*this, miopenConvolutionForwardCompileSolution,
                 miopenConvolutionBackwardDataCompileSolution,
                 miopenConvolutionBackwardWeightsCompileSolution, solution);
}

miopenStatus_t ConvolutionCalls::immediate(std::uint64_t solution, Workspace workspace) const {
    const auto [first, second, result] = query_order(*this);
    return by_direction(direction, miopenConvolutionForwardImmediate,
                        miopenConvolutionBackwardDataImmediate,
                        miopenConvolutionBackwardWeightsImmediate)(
        handle, first.shape, first.data, second.shape, second.data, descriptor, result.shape,
        result.data, workspace.data, workspace.bytes, solution);
}

std::size_t ConvolutionCalls::workspace_bytes() const {
    std::size_t bytes = 0;
    support::check(query_workspace(&bytes));
    return bytes;
}

std::vector<miopenConvAlgoPerf_t> ConvolutionCalls::found(int most, Workspace workspace) const {
    std::vector<miopenConvAlgoPerf_t> results(most);
    int count = 0;
    support::check(find(most, &count, results.data(), workspace));
    results.resize(count);
    return results;
}

std::vector<miopenConvSolution_t> ConvolutionCalls::solutions() const {
    std::size_t count = 0;
    support::check(count_solutions(&count));
    std::vector<miopenConvSolution_t> listed(count);
    support::check(list_solutions(listed.size(), &count, listed.data()));
    listed.resize(count);
    return listed;
}

}  // namespace tandem::test
