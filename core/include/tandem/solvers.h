/** @file
 * For programs that compare solvers: which ones a problem has, and running it with one of them. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Describes solver `index` of those that the handle considered for its latest problem. Those
 * that apply come first, the best of them foremost.
 * @param solverId 0 past the last.
 * @param need null if the solver applies, else what it lacks. Valid until this thread calls this
 * function again. */
MIOPEN_EXPORT miopenStatus_t tandemGetConsideredSolver(miopenHandle_t handle, size_t index,
                                                       uint64_t* solverId, const char** need);

/** How a solver's configuration was chosen. */
typedef enum {
    tandemChoiceFixed = 0,   /**< There is nothing to tune. */
    tandemChoiceGuessed = 1, /**< A search might find a better one. */
    tandemChoiceTuned = 2,   /**< By a search, in this process or an earlier one. */
} tandemChoice_t;

/** Says how the handle chose to run its latest problem. */
MIOPEN_EXPORT miopenStatus_t tandemGetLastChoice(miopenHandle_t handle, tandemChoice_t* choice);

/** Makes the operator that has this solver use no other, as MIOPEN_DEBUG_FIND_ONLY_SOLVER does.
 * The handle must not have been given a problem yet. */
MIOPEN_EXPORT miopenStatus_t tandemSetOnlySolver(miopenHandle_t handle, uint64_t solverId);

/** Measures the device's peak in plain fp32 arithmetic, without matrix cores. A multiply-add counts
 * as two operations. It builds a kernel, and waits for the handle's work. */
MIOPEN_EXPORT miopenStatus_t tandemMeasurePeak(miopenHandle_t handle, double* operationsPerSecond);

#ifdef __cplusplus
}
#endif
