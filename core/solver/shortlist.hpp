// What a handle knows of one problem: the solvers that apply, best first, and why the rest do not.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <miopen/tuning.h>

#include "core/runtime/executor.hpp"
#include "core/solver/buffer_rules.hpp"
#include "core/solver/solver.hpp"

namespace tandem {

struct Candidate {
    const Solver* solver;
    Config config;
    int config_count = 1;   ///< How many the solver offers for this problem.
    Plan plan;              ///< The launches may have been dropped (`drop_long_plans`).
    Alignments alignments;  ///< Cached, as is the next: a plan may have thousands of launches.
    Plan::Footprint footprint;
    std::optional<Executable> executable;  ///< Made when it is first needed.
    std::optional<float> milliseconds;     ///< If it was timed.
    bool is_general = false;
    bool is_likely = false;   ///< The solver suits the problem, so even a quick Find times it.
    bool is_tuned = false;    ///< A search chose its configuration.
    bool has_failed = false;  ///< A build or a launch failed, or a result was wrong.

    /// The solver in the configuration at `config_index` of its list.
    static Candidate of(const Solver& solver, const Problem& problem, const DeviceFacts& device,
                        int config_index = 0);

    /// The same solver in another configuration. Nothing, if the solver does not offer it, or if it
    /// needs more workspace than the best guess: a size that was once queried must stay enough.
    [[nodiscard]] std::optional<Candidate> in_config(const Problem& problem,
                                                     const DeviceFacts& device,
                                                     const Config& wanted) const;

    [[nodiscard]] bool has_time() const { return milliseconds.has_value(); }

    /// Whether it can work with the call's workspace and pointers.
    [[nodiscard]] bool can_take(const Executor& executor, const Call& call) const;
    [[nodiscard]] bool can_take(LocatedCall& call) const;

    /// Precedes building or timing a candidate whose launches may have been dropped.
    void restore_plan(const Problem& problem, const DeviceFacts& device);

    const Executable& build(Executor& executor);

    /// Makes the self-check (self_check.hpp), and builds. Fails only for the general solver: a
    /// driver's trouble with a fast kernel should cost speed, and not the call.
    bool try_to_build(Executor& executor, const Problem& problem);

    /// After a refused launch, a tuned candidate fails, and the general one is planned again with
    /// smaller groups. Says whether the call has a way left.
    bool recover(const RefusedLaunch& refusal, Queue& queue, const Problem& problem);
};

struct Refused {
    const Solver* solver;
    Refusal reason;
};

struct Shortlist {
    std::vector<Candidate> candidates;
    std::vector<Refused> refused;
    std::vector<Candidate> variants;  ///< Other configurations that callers have named.
    std::map<SolverId, std::vector<Candidate>> all_configs;  ///< See `in_every_config`.
    bool is_deterministic = false;
    /// The latest policy to have had its effect on this list.
    miopenTuningPolicy_t policy = miopenTuningPolicyNone;

    /// Every solver that applies, in its best guess of a configuration. Nothing is built or run.
    static Shortlist guess(const Problem& problem, const DeviceFacts& device);

    /// Fails, giving the solver's reason, if it is not among the candidates.
    [[nodiscard]] Candidate& candidate(SolverId id);

    /// That solver in this configuration if it is offered, or else its candidate.
    Candidate& variant(SolverId id, const Config& config, const Problem& problem,
                       const DeviceFacts& device);

    /// For a call that the solver's candidate cannot take. They are planned at the first such call.
    std::vector<Candidate>& in_every_config(const Solver& solver, const Problem& problem,
                                            const DeviceFacts& device);

    /// Refuses solvers whose output a search found wrong, and lists those that were.
    void reject(std::span<const SolverId> wrong);
    [[nodiscard]] std::vector<SolverId> rejected() const;

    /// Moves the candidates that `is_unwanted` picks to the refused, and fails if none is left.
    void refuse_if(const std::function<bool(const Candidate&)>& is_unwanted, Refusal reason);

    /// Whether measurements may change how the problem is run.
    [[nodiscard]] bool is_tunable() const;

    /// Enough for any candidate.
    [[nodiscard]] std::size_t workspace_bytes() const;

    /// About how much host memory all its plans and kernel objects take.
    [[nodiscard]] std::size_t host_bytes() const;

    /// An RNN's plan has thousands of launches, which take several times the memory of their kernel
    /// objects. A warm call needs only those objects, so a list that is put aside drops the
    /// launches.
    void drop_long_plans();

    /// Sorts the timed candidates among their own places. One that could not be timed, perhaps for
    /// lack of a workspace, has not lost to them, and keeps its place.
    void rank_by_time();
};

}  // namespace tandem
