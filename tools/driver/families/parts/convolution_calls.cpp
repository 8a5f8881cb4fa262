#include "driver/families/parts/convolution_calls.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>

#include "driver/operation.hpp"
#include "driver/stopwatch.hpp"

namespace tandem::driver {
namespace {

/** The functions of one direction, whose algorithms have a type of their own. */
template <class Algorithm>
struct Functions {
    decltype(&miopenConvolutionForwardGetWorkSpaceSize) workspace_size;
    decltype(&miopenFindConvolutionForwardAlgorithm) find;
    miopenStatus_t (*run)(miopenHandle_t, const void*, miopenTensorDescriptor_t, const void*,
                          miopenTensorDescriptor_t, const void*, miopenConvolutionDescriptor_t,
                          Algorithm, const void*, miopenTensorDescriptor_t, void*, void*,
                          std::size_t);
    Algorithm miopenConvAlgoPerf_t::* algorithm;
    decltype(&miopenConvolutionForwardGetSolutionCount) solution_count;
    decltype(&miopenConvolutionForwardGetSolution) solutions;
    decltype(&miopenConvolutionForwardImmediate) immediate;
};

constexpr Functions<miopenConvFwdAlgorithm_t> forward{miopenConvolutionForwardGetWorkSpaceSize,
                                                      miopenFindConvolutionForwardAlgorithm,
                                                      miopenConvolutionForward,
                                                      &miopenConvAlgoPerf_t::fwd_algo,
                                                      miopenConvolutionForwardGetSolutionCount,
                                                      miopenConvolutionForwardGetSolution,
                                                      miopenConvolutionForwardImmediate};

constexpr Functions<miopenConvBwdDataAlgorithm_t> backward_data{
    miopenConvolutionBackwardDataGetWorkSpaceSize,
    miopenFindConvolutionBackwardDataAlgorithm,
    miopenConvolutionBackwardData,
    &miopenConvAlgoPerf_t::bwd_data_algo,
    miopenConvolutionBackwardDataGetSolutionCount,
    miopenConvolutionBackwardDataGetSolution,
    miopenConvolutionBackwardDataImmediate};

constexpr Functions<miopenConvBwdWeightsAlgorithm_t> backward_weights{
    miopenConvolutionBackwardWeightsGetWorkSpaceSize,
    miopenFindConvolutionBackwardWeightsAlgorithm,
    miopenConvolutionBackwardWeights,
    &miopenConvAlgoPerf_t::bwd_weights_algo,
    miopenConvolutionBackwardWeightsGetSolutionCount,
    miopenConvolutionBackwardWeightsGetSolution,
    miopenConvolutionBackwardWeightsImmediate};

template <class Use>
ConvolutionLauncher with_functions(Direction direction, Use use) {
    if (direction == Direction::backward_data) return use(backward_data);
    if (direction == Direction::backward_weights) return use(backward_weights);
    return use(forward);
}

/** The forward queries and immediate calls take w before x, unlike their Find call. */
ConvolutionArguments in_query_order(const ConvolutionArguments& in) {
    if (in.direction != Direction::forward) return in;
    return {in.direction, in.handle, in.convolution, in.second, in.first, in.result};
}

/** Calls a function that takes the descriptors, and then `rest`. */
template <class Function, class... Rest>
void query(Function function, const ConvolutionArguments& arguments, Rest... rest) {
    const ConvolutionArguments in = in_query_order(arguments);
    client::check(function(in.handle, in.first, in.second, in.convolution, in.result, rest...));
}

/** Says why a solver is not among the solutions of the handle's latest problem. */
std::string refusal(const Handle& handle, std::uint64_t solver) {
    const std::vector<ConsideredSolver> considered = considered_by(handle);
    const auto found = std::ranges::find(considered, solver, &ConsideredSolver::id);
    std::string text = fmt::format("{} does not apply to this problem", solver_name(solver));
    if (found == considered.end()) return text + ": it is not a solver of convolutions";
    return found->need.empty() ? text : text + ": it needs " + found->need;
}

}  // namespace

ConvolutionLauncher launcher_by_find(const ConvolutionArguments& arguments, bool search) {
    return with_functions(arguments.direction, [&, &in = arguments](const auto& functions) {
        ConvolutionLauncher launcher;
        std::size_t bytes = 0;
        const Stopwatch stopwatch;
        query(functions.workspace_size, in, &bytes);
        launcher.query_milliseconds = stopwatch.milliseconds();
        launcher.workspace = Buffer(in.handle, bytes);

        int count = 0;
        miopenConvAlgoPerf_t best{};
        client::check(functions.find(in.handle, in.first, in.first.data(), in.second,
                                     in.second.data(), in.convolution, in.result, in.result.data(),
                                     1, &count, &best, launcher.workspace.get(), bytes, search));
        const auto algorithm = best.*functions.algorithm;
        launcher.algorithm = algorithm;
        launcher.launch = [in, algorithm, run = functions.run,
                           type = in.result.type()](const Buffer& workspace) {
            return run(in.handle, factor(type, 1), in.first, in.first.data(), in.second,
                       in.second.data(), in.convolution, algorithm, factor(type, 0), in.result,
                       in.result.data(), workspace.get(), workspace.size());
        };
        return launcher;
    });
}

ConvolutionLauncher launcher_by_solver(const ConvolutionArguments& arguments,
                                       std::uint64_t solver) {
    return with_functions(arguments.direction, [&](const auto& functions) {
        const Stopwatch stopwatch;
        std::size_t count = 0;
        query(functions.solution_count, arguments, &count);
        std::vector<miopenConvSolution_t> solutions(count);
        query(functions.solutions, arguments, solutions.size(), &count, solutions.data());
        solutions.resize(count);
        const double query_milliseconds = stopwatch.milliseconds();

        const auto chosen = std::ranges::find_if(solutions, [&](const miopenConvSolution_t& each) {
            return solver == 0 || each.solution_id == solver;
        });
        if (chosen == solutions.end()) throw UsageError(refusal(arguments.handle, solver));
        const auto launch = [in = in_query_order(arguments), id = chosen->solution_id,
                             run = functions.immediate](const Buffer& workspace) {
            return run(in.handle, in.first, in.first.data(), in.second, in.second.data(),
                       in.convolution, in.result, in.result.data(), workspace.get(),
                       workspace.size(), id);
        };
        return ConvolutionLauncher{launch, Buffer(arguments.handle, chosen->workspace_size),
                                   chosen->algorithm, query_milliseconds};
    });
}

}  // namespace tandem::driver
