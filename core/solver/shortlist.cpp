#include "core/solver/shortlist.hpp"

#include "core/runtime/log.hpp"
#include "core/solver/self_check.hpp"

namespace tandem {
namespace {

constexpr Refusal wrong_output = "to be right on this device, and a search found it wrong";

Requirement fits_a_buffer(const Plan& plan, const DeviceFacts& device) {
    return {plan.temporary_bytes <= device.largest_buffer_bytes,
            "its temporary memory to fit in the device's largest buffer"};
}

}  // namespace

Candidate Candidate::of(const Solver& solver, const Problem& problem, const DeviceFacts& device,
                        int config_index) {
    const std::vector<Config> configs = solver.configs(problem, device);
    const Config& config = configs.at(config_index);
    const bool is_general = &solver == problem.solvers().back();
    Plan plan = solver.plan(problem, device, config);
    const Alignments alignments = Alignments::of(plan);
    const Plan::Footprint footprint = plan.footprint();
    return {.solver = &solver,
            .config = config,
            .config_count = static_cast<int>(configs.size()),
            .plan = std::move(plan),
            .alignments = alignments,
            .footprint = footprint,
            .is_general = is_general,
            .is_likely = !is_general && solver.suits(problem, device)};
}

std::optional<Candidate> Candidate::in_config(const Problem& problem, const DeviceFacts& device,
                                              const Config& wanted) const {
    const std::vector<Config> configs = solver->configs(problem, device);
    const auto found = std::ranges::find(configs, wanted);
    if (found == configs.end()) return std::nullopt;
    Candidate other = of(*solver, problem, device, static_cast<int>(found - configs.begin()));
    const std::size_t needed = other.plan.workspace_bytes();
    if (needed > 0 && needed > of(*solver, problem, device).plan.workspace_bytes()) {
        return std::nullopt;
    }
    return fits_a_buffer(other.plan, device).met ? std::optional(std::move(other)) : std::nullopt;
}

bool Candidate::can_take(const Executor& executor, const Call& call) const {
    LocatedCall located(executor.queue(), call);
    return can_take(located);
}

bool Candidate::can_take(LocatedCall& call) const {
    return !has_failed && plan.workspace_bytes() <= call.workspace_bytes() &&
           call.is_aligned(alignments);
}

void Candidate::restore_plan(const Problem& problem, const DeviceFacts& device) {
    if (!plan.launches.empty()) return;
    plan = solver->plan(problem, device, config);
    footprint = plan.footprint();
}

const Executable& Candidate::build(Executor& executor) {
    if (!executable) executable = executor.prepare(plan);
    return *executable;
}

bool Candidate::try_to_build(Executor& executor, const Problem& problem) {
    if (executable || has_failed) return !has_failed;
    try {
        has_failed = !is_general && !SelfCheck(executor.queue(), problem, *this).passes();
        if (!has_failed) build(executor);
    } catch (const RefusedLaunch& refusal) {
        if (!recover(refusal, executor.queue(), problem)) throw;
        return try_to_build(executor, problem);
    } catch (const Error& error) {
        // A malformed variable is no fault of this solver.
        if (is_general || error.status() == miopenStatusInvalidValue) throw;
        // A lack of memory may pass, so that candidate is tried again by the next call.
        if (error.status() == miopenStatusAllocFailed) {
            if (problem.is_deterministic()) throw;
            return false;
        }
        log(LogLevel::warning, "passing over {}: {}", solver->name, error.what());
        has_failed = true;
    }
    return !has_failed;
}

bool Candidate::recover(const RefusedLaunch& refusal, Queue& queue, const Problem& problem) {
    DeviceFacts device = queue.device();
    if (!is_general) {
        restore_plan(problem, device);
        SelfCheck(queue, problem, *this).reject(refusal.what());
        has_failed = true;
        return true;
    }
    if (refusal.group_size == 1) return false;
    device.max_group_size = refusal.group_size / 2;
    log(LogLevel::info, "giving {} groups of {}: {}", solver->name, device.max_group_size,
        refusal.what());
    *this = of(*solver, problem, device);
    return std::ranges::all_of(plan.launches, [&](const Launch& launch) {
        return launch.grid.group_size <= device.max_group_size;
    });
}

Shortlist Shortlist::guess(const Problem& problem, const DeviceFacts& device) {
    Shortlist shortlist{.is_deterministic = problem.is_deterministic()};
    for (const Solver* solver : problem.solvers()) {
        Refusal reason = solver->refusal(problem, device);
        if (reason.empty()) {
            Candidate candidate = Candidate::of(*solver, problem, device);
            reason = first_unmet({fits_a_buffer(candidate.plan, device)});
            if (reason.empty()) shortlist.candidates.push_back(std::move(candidate));
        }
        if (!reason.empty()) shortlist.refused.push_back({solver, reason});
    }
    if (shortlist.candidates.empty()) {
        fail(miopenStatusNotImplemented, "this call needs {}", shortlist.refused.back().reason);
    }
    std::ranges::stable_partition(shortlist.candidates, &Candidate::is_likely);
    // Behind even the general solver, a plan that may stall runs only once it has been timed.
    std::ranges::stable_partition(shortlist.candidates, [](const Candidate& candidate) {
        return !candidate.plan.uses_gemm_library();
    });
    return shortlist;
}

Candidate& Shortlist::candidate(SolverId id) {
    for (Candidate& candidate : candidates) {
        if (candidate.solver->id == id) return candidate;
    }
    for (const auto& [solver, reason] : refused) {
        require(solver->id != id, "the solver {} does not apply: it needs {}", solver->name,
                reason);
    }
    fail(miopenStatusBadParm, "{} is not the id of a solver for this operation", id);
}

Candidate& Shortlist::variant(SolverId id, const Config& config, const Problem& problem,
                              const DeviceFacts& device) {
    Candidate& usual = candidate(id);
    if (usual.config == config) return usual;
    for (Candidate& known : variants) {
        if (known.solver->id == id && known.config == config) return known;
    }
    std::optional<Candidate> other = usual.in_config(problem, device, config);
    return other ? variants.emplace_back(std::move(*other)) : usual;
}

std::vector<Candidate>& Shortlist::in_every_config(const Solver& solver, const Problem& problem,
                                                   const DeviceFacts& device) {
    std::vector<Candidate>& all = all_configs[solver.id];
    while (all.empty() || std::ssize(all) < all.front().config_count) {
        all.push_back(Candidate::of(solver, problem, device, static_cast<int>(all.size())));
    }
    return all;
}

void Shortlist::reject(std::span<const SolverId> wrong) {
    const auto is_wrong = [&](const Candidate& candidate) {
        return !candidate.is_general && std::ranges::count(wrong, candidate.solver->id) > 0;
    };
    refuse_if(is_wrong, wrong_output);
}

std::vector<SolverId> Shortlist::rejected() const {
    std::vector<SolverId> solvers;
    for (const auto& [solver, reason] : refused) {
        if (reason == wrong_output) solvers.push_back(solver->id);
    }
    return solvers;
}

void Shortlist::refuse_if(const std::function<bool(const Candidate&)>& is_unwanted,
                          Refusal reason) {
    if (std::ranges::all_of(candidates, is_unwanted)) {
        fail(miopenStatusNotImplemented, "each solver that applies needs {}", reason);
    }
    for (const Candidate& candidate : candidates) {
        if (is_unwanted(candidate)) refused.push_back({candidate.solver, reason});
    }
    std::erase_if(candidates, is_unwanted);
}

bool Shortlist::is_tunable() const {
    const bool offers_choice = candidates.size() > 1 || candidates.front().config_count > 1;
    return !is_deterministic && (offers_choice || !rejected().empty());
}

std::size_t Shortlist::workspace_bytes() const {
    std::size_t most = 0;
    for (const Candidate& candidate : candidates) {
        most = std::max(most, candidate.plan.workspace_bytes());
    }
    return most;
}

std::size_t Shortlist::host_bytes() const {
    std::size_t bytes = refused.capacity() * sizeof(Refused);
    const auto add = [&](const std::vector<Candidate>& list) {
        bytes += list.capacity() * sizeof(Candidate);
        for (const Candidate& each : list) {
            bytes +=
                each.footprint.plan_bytes + (each.executable ? each.footprint.kernel_bytes : 0);
        }
    };
    add(candidates);
    add(variants);
    for (const auto& [solver, configs] : all_configs) add(configs);
    return bytes;
}

void Shortlist::drop_long_plans() {
    constexpr std::size_t most_kept_bytes = std::size_t{128} << 10U;
    for (Candidate& candidate : candidates) {
        if (candidate.footprint.plan_bytes <= most_kept_bytes) continue;
        candidate.plan.launches = std::vector<Launch>();
        candidate.footprint.plan_bytes = 0;
    }
}

void Shortlist::rank_by_time() {
    // A selection sort, since the places to fill are not contiguous and there are only a few.
    for (auto place = candidates.begin(); place != candidates.end(); ++place) {
        for (auto later = place + 1; place->milliseconds && later != candidates.end(); ++later) {
            if (later->milliseconds && *later->milliseconds < *place->milliseconds) {
                std::swap(*place, *later);
            }
        }
    }
}

}  // namespace tandem
