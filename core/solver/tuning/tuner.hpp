// The one tuner, which measures the candidates of any operator.
#pragma once

#include "core/solver/tuning/policy.hpp"
#include "core/solver/tuning/timing.hpp"
#include "core/solver/tuning/trial_buffers.hpp"

namespace tandem {

class Tuner {
public:
    /// With a workspace limit it allocates a workspace of its own, and ignores the call's.
    Tuner(Executor& executor, const Problem& problem, Shortlist& shortlist, const Call& call,
          std::optional<std::size_t> workspace_limit);

    /// Times the candidates that the mode asks for, as they are configured. Says whether it did
    /// any.
    bool time_candidates(miopenConvolutionFindMode_t mode);

    /// Gives each candidate the fastest of its configurations whose output is right. It starts
    /// with every solver's best guess, and goes down their lists together until a limit is met.
    void search(const SearchLimits& limits);

private:
    /// One solver's part in a search.
    struct Contender {
        const Candidate* guess;
        std::vector<Config> configs;
        std::optional<Candidate> best;
        bool was_wrong = false;
    };

    struct Trial {
        Contender* contender;
        Candidate candidate;
    };

    enum class Reference { none, first_trial, general_solver };

    std::vector<Candidate*> eligible(bool only_likely);
    void build(std::span<const Plan* const> plans, bool fills_buffers);
    std::vector<Trial> trials_at(std::size_t config_index);
    /// Builds the trials side by side, attempts each, and empties the round.
    void try_out(std::vector<Trial>& round, bool is_first);
    void attempt(Trial& trial);
    bool is_right(const Executable& executable);
    void arbitrate();
    [[nodiscard]] float fastest() const;
    void adopt_results();

    Executor& executor_;
    const Problem& problem_;
    Shortlist& shortlist_;
    TrialBuffers buffers_;
    Timer timer_;
    std::vector<Contender> contenders_;
    Reference reference_ = Reference::none;
};

}  // namespace tandem
