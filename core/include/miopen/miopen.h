/** @file
 * The header that MIOpen's clients include: the whole API, and the header of the backend, whose
 * types they expect to come with it. Its guard is a macro that clients may test. */
#ifndef MIOPEN_GUARD_MIOPEN_H_
#define MIOPEN_GUARD_MIOPEN_H_

#include <miopen/config.h>

#if MIOPEN_BACKEND_OPENCL
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#ifndef CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#endif
#include <CL/cl.h>
#endif
#else
#include <hip/hip_runtime_api.h>
#endif

#include <miopen/api.h>

#define MIOPEN_API_VERSION_REDUCE_TENSOR 1

#endif
