// The one selector, through which every operator's calls reach the executor. It remembers a
// shortlist for each recent problem, so a warm call is a hash look-up and its launches.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "core/solver/shortlist.hpp"

namespace tandem {

/// What the caller asked for, if anything.
struct Wish {
    /// Binding, unless the call's pointers are not aligned for it.
    std::optional<SolverId> solver;
    /// Followed only where Find has timed it: some clients name an algorithm that they never tried.
    std::optional<miopenConvAlgorithm_t> algorithm;
};

class Selector {
public:
    explicit Selector(Executor& executor) : executor_(executor) {}

    /// Valid until the selector is next given a problem.
    Shortlist& shortlist(const Problem& problem);

    void run(const Problem& problem, const Call& call, const Wish& wish = {});

    /// Builds ahead of a run: the named solver, or else the best that needs no workspace.
    void prepare(const Problem& problem, std::optional<SolverId> solver = {});

    /// Times the candidates that can take the call, on its own buffers, and ranks them.
    const Shortlist& find(const Problem& problem, const Call& call);

    /// Whether a candidate can take a call, with its workspace and its pointers.
    [[nodiscard]] bool can_take(const Candidate& candidate, const Call& call) const;

    /// The shortlist of the latest problem and the solver that ran last; null before the first.
    [[nodiscard]] const Shortlist* latest_shortlist() const { return latest_shortlist_; }
    [[nodiscard]] const Solver* latest_solver() const { return latest_solver_; }

    struct Imposed {
        SolverId solver;
        int config_index = 0;
    };

    /// Makes later runs use one solver in one configuration, whatever the wish, and lets a failure
    /// to build it show. This is how tests reach every solver through the public API.
    void impose(std::optional<Imposed> imposed) { imposed_ = imposed; }

private:
    struct Entry {
        Shortlist shortlist;
        std::uint64_t last_use = 0;
    };

    Candidate& choose(Shortlist& shortlist, const Call& call, const Wish& wish);
    Executable& build(Candidate& candidate);
    bool try_to_build(Candidate& candidate);
    void launch(Candidate& candidate, const Call& call);
    void forget_least_recent();

    Executor& executor_;
    std::unordered_map<std::string, Entry> entries_;
    std::string key_storage_;
    std::uint64_t uses_ = 0;
    const Shortlist* latest_shortlist_ = nullptr;
    const Solver* latest_solver_ = nullptr;
    std::optional<Imposed> imposed_;
};

}  // namespace tandem
