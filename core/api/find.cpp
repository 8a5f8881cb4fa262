// Find 2.0: problems, the search with its options, and solutions.
#include <limits>
#include "core/api/convolution.hpp"
#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"
#include "core/api/mha.hpp"
#include "core/ops/find/solution.hpp"
#include "core/ops/registry.hpp"

using namespace tandem;
using namespace tandem::api;

template <>
struct api::Object<miopenProblem> : Holding<miopenProblem, fusion::Steps> {};

template <>
struct api::Object<miopenSolution> : Holding<miopenSolution, fusion::Solution> {};

struct SearchOptions {
    struct Workspace {
        void* buffer;
        std::size_t bytes;
    };

    bool tunes = false;
    miopenFindResultsOrder_t order = miopenFindResultsOrderByTime;
    std::size_t workspace_limit = std::numeric_limits<std::size_t>::max();
    std::optional<Workspace> workspace;
    std::vector<miopenTensorArgument_t> tensors;  ///< The first for an id counts.
};

template <>
struct api::Object<miopenFindOptions> : Holding<miopenFindOptions, SearchOptions> {};

using fusion::Solution;

namespace {

void create_problem(miopenProblem_t* problem, const fusion::Operator& applied,
                    miopenProblemDirection_t direction) {
    create(problem, "problem", {fusion::Step::make(applied, direction)});
}

std::optional<fusion::Lowered> lower_if_it_fuses(const fusion::Steps& steps,
                                                 const SearchOptions& options) {
    try {
        return fusion::lower(steps, {fusion::Purpose::prepare, options.tensors});
    } catch (const Error& error) {
        if (error.status() != miopenStatusUnsupportedOp) throw;
        return std::nullopt;
    }
}

std::vector<Solution> search(Handle& handle, const fusion::Steps& steps,
                             const SearchOptions& options) {
    std::optional<fusion::Lowered> lowered = lower_if_it_fuses(steps, options);
    if (!lowered) return {};
    const Problem& problem = lowered->problem();
    Call& call = lowered->call;
    FindOptions how{.tunes = options.tunes};
    if (const auto* geometry = std::get_if<convolution::Descriptor>(&steps.front().applied)) {
        how.mode = geometry->find_mode;
    }
    if (!options.workspace) {
        how.workspace_limit = options.workspace_limit;
    } else if (options.workspace->buffer != nullptr) {
        call.workspace = options.workspace->buffer;
        call.workspace_bytes = options.workspace->bytes;
    }

    const std::size_t limit = how.workspace_limit.value_or(call.workspace_bytes);
    std::vector<Solution> solutions;
    for (const Candidate& candidate : handle.selector().find(problem, call, how).candidates) {
        if (candidate.has_failed || candidate.plan.workspace_bytes() > limit) continue;
        solutions.push_back(
            {steps, candidate.solver->id, candidate.config,
             candidate.milliseconds.value_or(std::numeric_limits<float>::infinity()),
             candidate.plan.workspace_bytes()});
    }
    if (!problem.is_deterministic()) {
        std::ranges::stable_sort(solutions, {}, &Solution::milliseconds);
    }
    if (options.order == miopenFindResultsOrderByWorkspaceSize) {
        std::ranges::stable_sort(solutions, {}, &Solution::workspace_bytes);
    }
    return solutions;
}

/// A lone operator takes a run's descriptors in place of its own.
fusion::Lowered lower_for_run(const fusion::Steps& steps,
                              std::span<const miopenTensorArgument_t> arguments) {
    fusion::Supplied supplied{fusion::Purpose::run, arguments};
    for (const miopenTensorArgument_t& argument : arguments) {
        if (argument.descriptor == nullptr) continue;
        supplied.tensors.emplace(argument.id,
                                 descriptor(*argument.descriptor, "an argument's descriptor"));
    }
    if (steps.size() > 1 || supplied.tensors.empty()) return fusion::lower(steps, supplied);

    fusion::Steps replaced = steps;
    for (const auto& [id, given] : supplied.tensors) replaced.front().tensors[id] = given;
    return fusion::lower(replaced, supplied);
}

/// A solution may come from another device or release, where its solver had other limits. The
/// problem is still valid, so then the library chooses.
Request request_of(const Solution& solution, Handle& handle, const Problem& problem,
                   const Call& call) {
    Shortlist& shortlist = handle.selector().shortlist(problem);
    const auto is_named = [&](const Candidate& each) { return each.solver->id == solution.solver; };
    if (std::ranges::none_of(shortlist.candidates, is_named)) return {};
    const Candidate& named =
        shortlist.variant(solution.solver, solution.config, problem, handle.queue().device());
    if (named.plan.workspace_bytes() > call.workspace_bytes) return {};
    return {.solver = solution.solver, .config = &solution.config};
}

}  // namespace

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

miopenStatus_t miopenCreateMhaProblem(miopenProblem_t* problem, miopenMhaDescriptor_t operatorDesc,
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

miopenStatus_t miopenFindSolutions(miopenHandle_t handle, miopenProblem_t problem,
                                   miopenFindOptions_t options, miopenSolution_t* solutions,
                                   size_t* numSolutions, size_t maxSolutions) {
    return guard(__func__, [&] {
        if (maxSolutions > 0) not_null(solutions, "solutions");
        std::vector<Solution> found =
            search(handle_of(handle), object(problem, "problem"),
                   options != nullptr ? object(options, "options") : SearchOptions{});
        const std::size_t count = std::min(found.size(), maxSolutions);
        for (std::size_t index = 0; index < count; ++index) {
            create(&solutions[index], "solutions", std::move(found[index]));
        }
        set_if_wanted(numSolutions, count);
    });
}

miopenStatus_t miopenCreateFindOptions(miopenFindOptions_t* options) {
    return guard(__func__, [&] { create(options, "options"); });
}

miopenStatus_t miopenDestroyFindOptions(miopenFindOptions_t options) {
    return guard(__func__, [&] { destroy(options); });
}

miopenStatus_t miopenSetFindOptionTuning(miopenFindOptions_t options, int value) {
    return guard(__func__, [&] { object(options, "options").tunes = value != 0; });
}

miopenStatus_t miopenSetFindOptionResultsOrder(miopenFindOptions_t options,
                                               miopenFindResultsOrder_t value) {
    return guard(__func__, [&] {
        object(options, "options").order =
            up_to(miopenFindResultsOrderByWorkspaceSize, value, "value");
    });
}

miopenStatus_t miopenSetFindOptionWorkspaceLimit(miopenFindOptions_t options, size_t value) {
    return guard(__func__, [&] { object(options, "options").workspace_limit = value; });
}

miopenStatus_t miopenSetFindOptionPreallocatedWorkspace(miopenFindOptions_t options, void* buffer,
                                                        size_t size) {
    return guard(__func__, [&] { object(options, "options").workspace = {buffer, size}; });
}

miopenStatus_t miopenSetFindOptionPreallocatedTensor(miopenFindOptions_t options,
                                                     miopenTensorArgumentId_t id, void* buffer) {
    return guard(__func__,
                 [&] { object(options, "options").tensors.push_back({id, nullptr, buffer}); });
}

miopenStatus_t miopenSetFindOptionAttachBinaries(miopenFindOptions_t options, unsigned /*attach*/) {
    return guard(__func__, [&] { not_null(options, "options"); });
}

miopenStatus_t miopenRunSolution(miopenHandle_t handle, miopenSolution_t solution, size_t nInputs,
                                 const miopenTensorArgument_t* tensors, void* workspace,
                                 size_t workspaceSize) {
    return guard(__func__, [&] {
        Handle& runner = handle_of(handle);
        const Solution& chosen = object(solution, "solution");
        fusion::Lowered lowered =
            lower_for_run(chosen.steps, {not_null(tensors, "tensors"), nInputs});
        Call& call = lowered.call;
        call.workspace = workspace;
        call.workspace_bytes = workspace != nullptr ? workspaceSize : 0;
        require(call.workspace_bytes >= chosen.workspace_bytes,
                "the solution needs a workspace of {} bytes, but has {}", chosen.workspace_bytes,
                call.workspace_bytes);
        const Problem& problem = lowered.problem();
        runner.selector().run(problem, call, request_of(chosen, runner, problem, call));
    });
}

miopenStatus_t miopenDestroySolution(miopenSolution_t solution) {
    return guard(__func__, [&] { destroy(solution); });
}

miopenStatus_t miopenGetSolutionSize(miopenSolution_t solution, size_t* size) {
    return guard(__func__,
                 [&] { result(size, "size") = fusion::save(object(solution, "solution")).size(); });
}

miopenStatus_t miopenSaveSolution(miopenSolution_t solution, char* data) {
    return guard(__func__, [&] {
        std::ranges::copy(fusion::save(object(solution, "solution")), not_null(data, "data"));
    });
}

miopenStatus_t miopenLoadSolution(miopenSolution_t* solution, const char* data, size_t size) {
    return guard(__func__, [&] {
        not_null(solution, "solution");
        create(solution, "solution", fusion::load({not_null(data, "data"), size}));
    });
}

miopenStatus_t miopenGetSolutionWorkspaceSize(miopenSolution_t solution, size_t* workspaceSize) {
    return guard(__func__, [&] {
        result(workspaceSize, "workspaceSize") = object(solution, "solution").workspace_bytes;
    });
}

miopenStatus_t miopenGetSolutionTime(miopenSolution_t solution, float* time) {
    return guard(__func__,
                 [&] { result(time, "time") = object(solution, "solution").milliseconds; });
}

miopenStatus_t miopenGetSolutionSolverId(miopenSolution_t solution, uint64_t* solverId) {
    return guard(__func__,
                 [&] { result(solverId, "solverId") = object(solution, "solution").solver; });
}

miopenStatus_t miopenGetSolverIdConvAlgorithm(uint64_t solverId, miopenConvAlgorithm_t* result) {
    return guard(__func__, [&] {
        miopenConvAlgorithm_t& algorithm = api::result(result, "result");
        const Solver* solver = find_solver(solverId);
        if (solver == nullptr || !solver->algorithm) {
            fail(miopenStatusInvalidValue, "{} is not the id of a convolution's solver", solverId);
        }
        algorithm = *solver->algorithm;
    });
}
