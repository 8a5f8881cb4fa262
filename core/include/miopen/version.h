/** @file
 * The version of MIOpen's API that Tandem implements. Build scripts parse this file as text, so
 * the numbers must stay literal. */
#pragma once

#define MIOPEN_VERSION_MAJOR 3
#define MIOPEN_VERSION_MINOR 6
#define MIOPEN_VERSION_PATCH 0
#define MIOPEN_VERSION_TWEAK 0
