#include "core/solver/tuning/policy.hpp"

#include "core/runtime/environment.hpp"

namespace tandem {
namespace {

miopenConvolutionFindMode_t find_mode(const char* variable, miopenConvolutionFindMode_t fallback) {
    const std::optional<int> mode = environment::choice(
        variable, {{"NORMAL", miopenConvolutionFindModeNormal},
                   {"FAST", miopenConvolutionFindModeFast},
                   {"HYBRID", miopenConvolutionFindModeHybrid},
                   {"DYNAMIC_HYBRID", miopenConvolutionFindModeDynamicHybrid},
                   {"TRUST_VERIFY", miopenConvolutionFindModeTrustVerify},
                   {"TRUST_VERIFY_FULL", miopenConvolutionFindModeTrustVerifyFull}});
    return static_cast<miopenConvolutionFindMode_t>(mode.value_or(fallback));
}

bool is_switched_off(miopenConvAlgorithm_t algorithm) {
    const auto is_off = [](const char* variable) { return environment::flag(variable) == false; };
    switch (algorithm) {
        case miopenConvolutionAlgoGEMM: return is_off("MIOPEN_DEBUG_CONV_GEMM");
        case miopenConvolutionAlgoDirect: return is_off("MIOPEN_DEBUG_CONV_DIRECT");
        case miopenConvolutionAlgoFFT: return is_off("MIOPEN_DEBUG_CONV_FFT");
        case miopenConvolutionAlgoWinograd: return is_off("MIOPEN_DEBUG_CONV_WINOGRAD");
        case miopenConvolutionAlgoImplicitGEMM: return is_off("MIOPEN_DEBUG_CONV_IMPLICIT_GEMM");
    }
    return false;
}

}  // namespace

miopenTuningPolicy_t effective_policy(miopenTuningPolicy_t of_handle) {
    if (environment::debug_flag(miopenDebugFindEnforceDisable)) return miopenTuningPolicyNone;
    if (of_handle != miopenTuningPolicyNone) return of_handle;
    const std::optional<int> enforced = environment::choice(
        "MIOPEN_FIND_ENFORCE", {{"NONE", miopenTuningPolicyNone},
                                {"DB_UPDATE", miopenTuningPolicyDbUpdate},
                                {"SEARCH", miopenTuningPolicySearch},
                                {"SEARCH_DB_UPDATE", miopenTuningPolicySearchDbUpdate},
                                {"DB_CLEAN", miopenTuningPolicyDbClean}});
    return static_cast<miopenTuningPolicy_t>(enforced.value_or(miopenTuningPolicyNone));
}

miopenConvolutionFindMode_t default_find_mode() {
    static const auto mode = find_mode("MIOPEN_FIND_MODE", miopenConvolutionFindModeDefault);
    return mode;
}

miopenConvolutionFindMode_t fusion_find_mode() {
    static const auto mode = find_mode("MIOPEN_FIND_MODE_FUSION", miopenConvolutionFindModeFast);
    return mode;
}

SearchLimits SearchLimits::from_environment() {
    constexpr std::chrono::milliseconds usual_time = std::chrono::hours(2);
    return {environment::integer("MIOPEN_DEBUG_TUNING_ITERATIONS_MAX")
                .value_or(std::numeric_limits<int64_t>::max()),
            std::chrono::milliseconds(
                environment::integer("MIOPEN_TUNING_TIME_MS_MAX").value_or(usual_time.count()))};
}

void apply_debug_filters(Shortlist& shortlist, const Problem& problem,
                         std::span<const SolverId> only_solvers) {
    const auto is_exempt = [](const Candidate& candidate) {
        return candidate.is_general &&
               environment::debug_flag(miopenDebugAlwaysEnableConvDirectNaive);
    };
    const auto is_named = [&](const Solver* solver) {
        return std::ranges::find(only_solvers, solver->id) != only_solvers.end();
    };
    const auto is_unwanted = [&](const Candidate& each) {
        return !is_exempt(each) && !is_named(each.solver);
    };
    if (std::ranges::any_of(problem.solvers(), is_named)) {
        const auto refused = std::ranges::find_if(shortlist.refused, is_named, &Refused::solver);
        if (std::ranges::all_of(shortlist.candidates, is_unwanted) &&
            refused != shortlist.refused.end()) {
            fail(miopenStatusNotImplemented, "{} is the only solver allowed, and it needs {}",
                 refused->solver->name, refused->reason);
        }
        shortlist.refuse_if(is_unwanted, "to be named in MIOPEN_DEBUG_FIND_ONLY_SOLVER");
    }
    shortlist.refuse_if(
        [&](const Candidate& each) {
            const auto& algorithm = each.solver->algorithm;
            return !is_exempt(each) && algorithm && is_switched_off(*algorithm);
        },
        "an algorithm that a MIOPEN_DEBUG_CONV_ variable has switched off");
}

}  // namespace tandem
