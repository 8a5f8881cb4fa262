// The objects behind Find 2.0's problems and solutions.
#pragma once

#include "core/api/door.hpp"
#include "core/ops/find/solution.hpp"

namespace tandem::api {

template <>
struct Object<miopenProblem> : Holding<miopenProblem, fusion::Steps> {};

template <>
struct Object<miopenSolution> : Holding<miopenSolution, fusion::Solution> {};

inline void create_problem(miopenProblem_t* problem, const fusion::Operator& applied,
                           miopenProblemDirection_t direction) {
    create(problem, "problem", {fusion::Step::make(applied, direction)});
}

}  // namespace tandem::api
