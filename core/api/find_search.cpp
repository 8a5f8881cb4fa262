// Find 2.0's search, and its options.
#include <limits>

#include "core/api/find.hpp"
#include "core/api/handle.hpp"

namespace tandem::api {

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
struct Object<miopenFindOptions> : Holding<miopenFindOptions, SearchOptions> {};

}  // namespace tandem::api

using namespace tandem;
using namespace tandem::api;
using fusion::Solution;

namespace {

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

}  // namespace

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
        const auto order = static_cast<int>(value);
        require(
            order == miopenFindResultsOrderByTime || order == miopenFindResultsOrderByWorkspaceSize,
            "{} is not an order of results", order);
        object(options, "options").order = value;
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
