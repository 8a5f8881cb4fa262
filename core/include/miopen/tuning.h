/** @file
 * When the library searches for the fastest configuration of its kernels, and the switches that
 * test programs use. */
#pragma once

#include <miopen/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What a handle does about tuning. A search is requested by Find's `exhaustiveSearch`. */
typedef enum {
    miopenTuningPolicyNone = 1,           /**< Search on request, unless a record exists. */
    miopenTuningPolicyDbUpdate = 2,       /**< Search on request, even if a record exists. */
    miopenTuningPolicySearch = 3,         /**< Search unasked, unless a record exists. */
    miopenTuningPolicySearchDbUpdate = 4, /**< Search unasked, even if a record exists. */
    miopenTuningPolicyDbClean = 5,        /**< Delete the problem's record, and never search. */
} miopenTuningPolicy_t;

/** Sets a handle's policy. None, with which it starts, defers to MIOPEN_FIND_ENFORCE. */
MIOPEN_EXPORT miopenStatus_t miopenSetTuningPolicy(miopenHandle_t handle,
                                                   miopenTuningPolicy_t newValue);

/** Reads back the policy that was set, whatever the variable says. */
MIOPEN_EXPORT miopenStatus_t miopenGetTuningPolicy(miopenHandle_t handle,
                                                   miopenTuningPolicy_t* value);

#ifdef MIOPEN_BETA_API

/** A switch for the whole process. Each starts off. */
typedef enum {
    miopenDebugLoggingQuiet = 0,       /**< Log nothing but errors. */
    miopenDebugFindEnforceDisable = 1, /**< Treat every tuning policy as None. */
    miopenDebugIsWarmupOngoing = 2,    /**< Store no tuning record. */
    /** Keep the general solvers, whatever the variables that remove solvers say. */
    miopenDebugAlwaysEnableConvDirectNaive = 3,
} miopenDebugFlag_t;

/** Turns a switch on or off. */
MIOPEN_EXPORT miopenStatus_t miopenSetDebugFlag(miopenDebugFlag_t flag, bool value);

/** Reads a switch back. */
MIOPEN_EXPORT miopenStatus_t miopenGetDebugFlag(miopenDebugFlag_t flag, bool* value);

#endif

#ifdef __cplusplus
}
#endif
