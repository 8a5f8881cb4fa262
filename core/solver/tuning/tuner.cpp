#include "core/solver/tuning/tuner.hpp"

#include "core/runtime/log.hpp"
#include "core/runtime/program_cache.hpp"

namespace tandem {
namespace {

/// A solver whose best guess is this many times slower than another's will not catch up.
constexpr float hopeless_ratio = 4;

std::string name_of(const Candidate& candidate) {
    std::string fields;
    for (const int field : candidate.config) fields += fmt::format(",{}", field);
    return fmt::format("{}({})", candidate.solver->name, fields.erase(0, 1));
}

}  // namespace

Tuner::Tuner(Executor& executor, const Problem& problem, Shortlist& shortlist, const Call& call,
             std::optional<std::size_t> workspace_limit)
    : executor_(executor),
      problem_(problem),
      shortlist_(shortlist),
      buffers_(executor, problem, call),
      timer_(executor) {
    if (workspace_limit) {
        buffers_.use_own_workspace(std::min(*workspace_limit, shortlist.workspace_bytes()));
    }
}

bool Tuner::time_candidates(miopenConvolutionFindMode_t mode) {
    const bool only_likely = mode == miopenConvolutionFindModeDynamicHybrid ||
                             mode == miopenConvolutionFindModeTrustVerify;
    const bool trusts_times = mode != miopenConvolutionFindModeNormal;
    std::vector<Candidate*> wanted = eligible(only_likely);
    if (trusts_times) std::erase_if(wanted, std::mem_fn(&Candidate::has_time));
    if (wanted.empty()) return false;

    std::vector<const Plan*> plans;
    plans.reserve(wanted.size());
    for (const Candidate* candidate : wanted) plans.push_back(&candidate->plan);
    build(plans, !buffers_.can_repeat());
    if (!buffers_.can_repeat()) buffers_.use_own_buffers();
    for (Candidate* candidate : wanted) {
        if (!candidate->try_to_build(executor_, problem_)) continue;
        try {
            candidate->milliseconds = timer_.time(candidate->build(executor_), buffers_.call());
        } catch (const RefusedLaunch& refusal) {
            if (!candidate->recover(refusal, executor_.queue(), problem_)) throw;
            continue;
        }
        log(LogLevel::info, "timed {} at {:.4f} ms for {}", name_of(*candidate),
            *candidate->milliseconds, problem_.text());
    }
    // If none could be built, it is the turn of those that were left out.
    return !std::ranges::all_of(wanted, &Candidate::has_failed) || time_candidates(mode);
}

void Tuner::search(const SearchLimits& limits) {
    const auto start = std::chrono::steady_clock::now();
    const auto has_time = [&] { return std::chrono::steady_clock::now() - start < limits.time; };
    log(LogLevel::info, "searching for {}", problem_.text());

    std::size_t longest = 0;
    for (const Candidate* guess : eligible(false)) {
        std::vector<Config> configs = guess->solver->configs(problem_, executor_.queue().device());
        configs.resize(std::clamp<int64_t>(limits.configs_a_solver, 1, std::ssize(configs)));
        longest = std::max(longest, configs.size());
        contenders_.push_back({guess, std::move(configs)});
    }

    // The best guesses are tried whatever the time.
    std::vector<Trial> round = trials_at(0);
    try_out(round, /*is_first=*/true);
    // Many trials share a program, so it takes two to keep each of several compilers busy. A round
    // is no longer, because what has been built is tried even if the time runs out meanwhile.
    const int64_t compilers = executor_.queue().programs().compiler_threads();
    const int64_t round_length = compilers > 1 ? 2 * compilers : 1;
    for (std::size_t index = 1; index < longest && has_time(); ++index) {
        for (Trial& trial : trials_at(index)) {
            round.push_back(std::move(trial));
            if (std::ssize(round) == round_length && has_time()) try_out(round, false);
        }
    }
    if (has_time()) try_out(round, false);
    adopt_results();
}

/// The general solver only if there is no other: on a large problem it could run for minutes. A
/// matrix library does not count as another, since it must beat something to be chosen.
std::vector<Candidate*> Tuner::eligible(bool only_likely) {
    std::vector<Candidate*> found;
    for (Candidate& candidate : shortlist_.candidates) {
        if (candidate.can_take(executor_, buffers_.call())) found.push_back(&candidate);
    }
    const auto is_unlikely = [](const Candidate* candidate) { return !candidate->is_likely; };
    const auto uses_library = [](const Candidate* candidate) {
        return candidate->plan.uses_gemm_library();
    };
    if (only_likely && !std::ranges::all_of(found, is_unlikely)) std::erase_if(found, is_unlikely);
    if (only_likely && found.size() > 1) std::erase_if(found, uses_library);
    if (std::ranges::count_if(found, std::not_fn(uses_library)) > 1) {
        std::erase_if(found, std::mem_fn(&Candidate::is_general));
    }
    return found;
}

void Tuner::build(std::span<const Plan* const> plans, bool fills_buffers) {
    const DeviceFacts& device = executor_.queue().device();
    Plan tools;
    if (device.is_gpu) tools.launches.push_back({Timer::program()});
    if (fills_buffers) {
        tools.launches.push_back({Inspector::program(device, problem_.operands()[0].tensor.type)});
    }
    std::vector<const Plan*> all(plans.begin(), plans.end());
    all.push_back(&tools);
    executor_.build(all);
}

std::vector<Tuner::Trial> Tuner::trials_at(std::size_t config_index) {
    std::vector<Trial> trials;
    for (Contender& contender : contenders_) {
        if (config_index >= contender.configs.size()) continue;
        if (contender.best && contender.best->milliseconds > hopeless_ratio * fastest()) continue;
        std::optional<Candidate> candidate = contender.guess->in_config(
            problem_, executor_.queue().device(), contender.configs[config_index]);
        if (candidate && candidate->can_take(executor_, buffers_.call())) {
            trials.push_back({&contender, std::move(*candidate)});
        }
    }
    return trials;
}

void Tuner::try_out(std::vector<Trial>& round, bool is_first) {
    std::vector<const Plan*> plans;
    plans.reserve(round.size());
    for (const Trial& trial : round) plans.push_back(&trial.candidate.plan);
    build(plans, is_first);
    if (is_first) buffers_.use_own_buffers();
    for (Trial& trial : round) attempt(trial);
    round.clear();
}

void Tuner::attempt(Trial& trial) {
    auto& [contender, candidate] = trial;
    if (!candidate.try_to_build(executor_, problem_)) return;
    if (!is_right(candidate.build(executor_))) {
        log(LogLevel::warning, "rejecting {}, whose output is wrong for {}", name_of(candidate),
            problem_.text());
        contender->was_wrong = true;
        return;
    }
    const float milliseconds = timer_.time(candidate.build(executor_), buffers_.call(), fastest());
    log(LogLevel::info, "tried {} at {:.4f} ms", name_of(candidate), milliseconds);
    candidate.milliseconds = milliseconds;
    if (!contender->best || milliseconds < contender->best->milliseconds) {
        contender->best = std::move(candidate);
    }
}

/// Trials vouch for each other, so the slow general solver runs only when two of them disagree.
bool Tuner::is_right(const Executable& executable) {
    if (reference_ == Reference::none) {
        buffers_.take_as_reference(executable);
        reference_ = Reference::first_trial;
        return true;
    }
    if (buffers_.agrees_with_reference(executable)) return true;
    if (reference_ == Reference::general_solver) return false;
    arbitrate();
    return buffers_.agrees_with_reference(executable);
}

void Tuner::arbitrate() {
    Candidate general =
        Candidate::of(*problem_.solvers().back(), problem_, executor_.queue().device());
    buffers_.take_as_reference(general.build(executor_));
    reference_ = Reference::general_solver;
    for (Contender& contender : contenders_) {
        if (contender.best && !buffers_.agrees_with_reference(contender.best->build(executor_))) {
            log(LogLevel::warning, "rejecting {}, whose output is wrong for {}",
                name_of(*contender.best), problem_.text());
            contender.best.reset();
            contender.was_wrong = true;
        }
    }
}

float Tuner::fastest() const {
    float least = std::numeric_limits<float>::infinity();
    for (const Contender& contender : contenders_) {
        if (contender.best) least = std::min(least, contender.best->milliseconds.value_or(least));
    }
    return least;
}

void Tuner::adopt_results() {
    std::vector<SolverId> wrong;
    for (Contender& contender : contenders_) {
        const SolverId solver = contender.guess->solver->id;
        if (contender.best) {
            contender.best->is_tuned = true;
            shortlist_.candidate(solver) = std::move(*contender.best);
        } else if (contender.was_wrong) {
            wrong.push_back(solver);
        }
    }
    shortlist_.reject(wrong);
}

}  // namespace tandem
