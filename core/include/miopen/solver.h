/** @file
 * The names of solvers. A solver's id is never zero and never changes. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Writes a solver's name and a terminator. Fails for an unknown id or too short a buffer. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolverName(uint64_t solverId, char* nameBuf,
                                                 size_t nameBufLen);

/** Gives the id of a solver, or 0 for an unknown name. */
MIOPEN_EXPORT miopenStatus_t miopenGetSolverIdByName(const char* solverName, uint64_t* solverId);

#ifdef __cplusplus
}
#endif
