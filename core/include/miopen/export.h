/** @file
 * Marks the functions that the shared library exports. */
#pragma once

#define MIOPEN_EXPORT __attribute__((visibility("default")))
