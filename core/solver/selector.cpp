#include "core/solver/selector.hpp"

#include "core/runtime/log.hpp"
#include "core/solver/timing.hpp"

namespace tandem {
namespace {

/// Several times the distinct problems of a large network's training step.
constexpr std::size_t max_entries = 2048;

std::size_t workspace_of(const Call& call) {
    return call.workspace != nullptr ? call.workspace_bytes : 0;
}

}  // namespace

Shortlist& Selector::shortlist(const Problem& problem) {
    key_storage_.clear();
    Key key(key_storage_, Key::Form::bytes);
    problem.describe(key);

    auto found = entries_.find(key_storage_);
    if (found == entries_.end()) {
        Entry entry{Shortlist::guess(problem, executor_.queue().device())};
        if (entries_.size() >= max_entries) forget_least_recent();
        found = entries_.emplace(key_storage_, std::move(entry)).first;
    }
    found->second.last_use = ++uses_;
    latest_shortlist_ = &found->second.shortlist;
    return found->second.shortlist;
}

void Selector::run(const Problem& problem, const Call& call, const Wish& wish) {
    Shortlist& list = shortlist(problem);
    if (imposed_) {
        Candidate candidate = Candidate::of(*list.candidate(imposed_->solver).solver, problem,
                                            executor_.queue().device(), imposed_->config_index);
        if (can_take(candidate, call)) {
            launch(candidate, call);
            return;
        }
    }
    launch(choose(list, call, wish), call);
}

void Selector::prepare(const Problem& problem, std::optional<SolverId> solver) {
    Shortlist& list = shortlist(problem);
    if (!solver || !try_to_build(list.candidate(*solver))) choose(list, Call{}, Wish{});
}

const Shortlist& Selector::find(const Problem& problem, const Call& call) {
    Shortlist& list = shortlist(problem);
    bool timed_any = false;
    for (Candidate& candidate : list.candidates) {
        // On a large problem the general solver could run for minutes, and it would not win.
        if (candidate.is_general && timed_any) continue;
        if (!can_take(candidate, call) || !try_to_build(candidate)) continue;
        if (!candidate.milliseconds) {
            candidate.milliseconds = time_runs(executor_, build(candidate), call);
        }
        timed_any = true;
    }
    list.rank_by_time();
    return list;
}

bool Selector::can_take(const Candidate& candidate, const Call& call) const {
    return !candidate.failed_to_build && candidate.plan.workspace_bytes() <= workspace_of(call) &&
           executor_.is_aligned(candidate.plan, call);
}

Candidate& Selector::choose(Shortlist& shortlist, const Call& call, const Wish& wish) {
    if (wish.solver) {
        Candidate& named = shortlist.candidate(*wish.solver);
        require(named.plan.workspace_bytes() <= workspace_of(call),
                "the solver {} needs a workspace of {} bytes, but has {}", named.solver->name,
                named.plan.workspace_bytes(), workspace_of(call));
        if (can_take(named, call) && try_to_build(named)) return named;
    }
    if (wish.algorithm) {
        for (Candidate& candidate : shortlist.candidates) {
            const bool wished =
                candidate.milliseconds && candidate.solver->algorithm == wish.algorithm;
            if (wished && can_take(candidate, call) && try_to_build(candidate)) return candidate;
        }
    }
    for (Candidate& candidate : shortlist.candidates) {
        if (can_take(candidate, call) && try_to_build(candidate)) return candidate;
    }
    fail(miopenStatusBadParm, "a buffer is not aligned to the size of its elements");
}

Executable& Selector::build(Candidate& candidate) {
    if (!candidate.executable) candidate.executable = executor_.prepare(candidate.plan);
    return *candidate.executable;
}

/// A driver that cannot build a fast kernel should cost speed, and not the call.
bool Selector::try_to_build(Candidate& candidate) {
    try {
        build(candidate);
        return true;
    } catch (const Error& error) {
        if (candidate.is_general) throw;
        // A lack of memory may pass, so that candidate is tried again by the next call.
        if (error.status() == miopenStatusAllocFailed) return false;
        log_warning(fmt::format("passing over {}: {}", candidate.solver->name, error.what()));
        candidate.failed_to_build = true;
        return false;
    }
}

void Selector::launch(Candidate& candidate, const Call& call) {
    executor_.run(build(candidate), call);
    latest_solver_ = candidate.solver;
}

void Selector::forget_least_recent() {
    latest_shortlist_ = nullptr;
    entries_.erase(std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
}

}  // namespace tandem
