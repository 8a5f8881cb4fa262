// A solver is a pure function of a problem and a device's facts: it says whether it applies, lists
// its configurations, and makes a plan. It never touches a device.
//
// A solver is written as a struct of static members, on its own types, and `make_solver` turns that
// into the untyped record which the selector and the tuner use for every operator:
//
//     struct Tiled {
//         static Refusal refusal(const Problem&, const DeviceFacts&);
//         static bool suits(const Problem&, const DeviceFacts&); // Optional.
//         static std::vector<Tile> configs(const Problem&, const DeviceFacts&); // Optional.
//         static Plan plan(const Problem&, const DeviceFacts&, const Tile&);
//     };
//
// `Problem` is the operator's own. `Tile` is any struct of ints, and comes only with `configs`.
// If the problem has a function `complete(Plan&, const DeviceFacts&)`, every plan passes through
// it.
#pragma once

#include <bit>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include <miopen/convolution_immediate.h>

#include "core/runtime/device_facts.hpp"
#include "core/runtime/plan.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

/// Clients store ids, so one is never changed or reused. Each operator has its own hundred.
using SolverId = std::uint64_t;

/// The fields of a solver's own struct, in order.
using Config = std::vector<int>;

/// What a solver needs and does not find, as in "16-bit data"; empty if it applies. What it
/// needs of the device comes first and starts with "a device", which tells the tests not to expect
/// the solver there.
using Refusal = std::string_view;

struct Requirement {
    bool met;
    std::string_view what;
};

constexpr Refusal first_unmet(std::initializer_list<Requirement> requirements) {
    for (const auto& [met, what] : requirements) {
        if (!met) return what;
    }
    return {};
}

inline Requirement arithmetic_in(DataType type, const DeviceFacts& device) {
    return {type != miopenDouble || device.has_double, "a device with double precision"};
}

struct SolverIdentity {
    SolverId id;
    std::string_view name;
    std::optional<miopenConvAlgorithm_t> algorithm;  ///< Of a convolution's solver.
};

struct Solver : SolverIdentity {
    Refusal (*refusal)(const Problem&, const DeviceFacts&);
    /// Whether it is a good guess here. If not, it comes after those that are, until it is timed.
    bool (*suits)(const Problem&, const DeviceFacts&);
    /// At least one, all valid, the best guess first.
    std::vector<Config> (*configs)(const Problem&, const DeviceFacts&);
    Plan (*plan)(const Problem&, const DeviceFacts&, const Config&);
};

namespace detail {

template <class Typed, class... Others>
Typed problem_of(Plan (*plan)(const Typed&, Others...));

/// The type of problem that a definition's `plan` takes.
template <class Definition>
using ProblemOf = decltype(problem_of(Definition::plan));

template <class Definition>
struct Untyped {
    static constexpr bool is_tunable = requires { Definition::configs; };

    static const auto& typed(const Problem& problem) {
        return static_cast<const ProblemOf<Definition>&>(problem);
    }

    static Refusal refusal(const Problem& problem, const DeviceFacts& device) {
        return Definition::refusal(typed(problem), device);
    }

    static bool suits(const Problem& problem, const DeviceFacts& device) {
        if constexpr (requires { Definition::suits; }) {
            return Definition::suits(typed(problem), device);
        } else {
            return true;
        }
    }

    static std::vector<Config> configs(const Problem& problem, const DeviceFacts& device) {
        if constexpr (is_tunable) {
            std::vector<Config> result;
            for (const auto& config : Definition::configs(typed(problem), device)) {
                const auto fields =
                    std::bit_cast<std::array<int, sizeof(config) / sizeof(int)>>(config);
                result.emplace_back(fields.begin(), fields.end());
            }
            return result;
        } else {
            return {Config{}};
        }
    }

    static Plan plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        Plan plan = own_plan(problem, device, config);
        if constexpr (requires { typed(problem).complete(plan, device); })
            typed(problem).complete(plan, device);
        return plan;
    }

    static Plan own_plan(const Problem& problem, const DeviceFacts& device, const Config& config) {
        if constexpr (is_tunable) {
            using Typed =
                std::ranges::range_value_t<decltype(Definition::configs(typed(problem), device))>;
            static_assert(std::has_unique_object_representations_v<Typed>,
                          "a Config holds only ints");
            std::array<int, sizeof(Typed) / sizeof(int)> fields{};
            std::copy_n(config.begin(), fields.size(), fields.begin());
            return Definition::plan(typed(problem), device, std::bit_cast<Typed>(fields));
        } else {
            return Definition::plan(typed(problem), device);
        }
    }
};

}  // namespace detail

template <class Definition>
constexpr Solver make_solver(SolverIdentity identity) {
    using Untyped = detail::Untyped<Definition>;
    return {identity, Untyped::refusal, Untyped::suits, Untyped::configs, Untyped::plan};
}

}  // namespace tandem

/// An entry of an operator's list: the address of the solver that a file of its own defines as
/// `extern constexpr Solver name`. It declares the name, so that no header has to.
#define TANDEM_SOLVER(name)                 \
    [] {                                    \
        extern const ::tandem::Solver name; \
        return &(name);                     \
    }()
