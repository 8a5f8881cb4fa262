// Find 2.0's solutions: running them, reading them, saving and loading them.
#include "core/api/find.hpp"
#include "core/api/handle.hpp"
#include "core/ops/registry.hpp"

using namespace tandem;
using namespace tandem::api;
using fusion::Solution;

namespace {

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
Wish wish_of(const Solution& solution, Handle& handle, const Problem& problem, const Call& call) {
    Shortlist& shortlist = handle.selector().shortlist(problem);
    const auto is_named = [&](const Candidate& each) { return each.solver->id == solution.solver; };
    if (std::ranges::none_of(shortlist.candidates, is_named)) return {};
    const Candidate& named =
        shortlist.variant(solution.solver, solution.config, problem, handle.queue().device());
    if (named.plan.workspace_bytes() > call.workspace_bytes) return {};
    return {.solver = solution.solver, .config = &solution.config};
}

}  // namespace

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
        runner.selector().run(problem, call, wish_of(chosen, runner, problem, call));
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
