// Shared by host and kernels: the state of the random number generator.
#pragma once

// What the caller's states buffer holds. Callers may save it, so the form is fixed.
typedef struct {
    unsigned seed[2];
    unsigned round[2];  // How often the generator has advanced, the low half first.
} Generator;
