// The phases of a strided convolution's data gradient, which share one launch. Outputs a stride
// apart meet the same taps, also a stride apart. Any other correlation has one phase.
#pragma once

#include "kernels_cl/common/correlation.cl"

typedef struct {
    int first_output;
    int first_input;  // Where that output's first tap reads.
    int first_tap;
    int taps;
} PhaseAxis;

typedef struct {
    PhaseAxis axes[SPATIAL_AXES];
} Phase;

// Where the input is spaced out, the dilation is 1 or -1.
FUNCTION PhaseAxis phase_along(Axis axis, int first_tap) {
    PhaseAxis phase = {0, -axis.padding, 0, axis.taps};
    if (axis.input_dilation == 1) return phase;
    const int reach = first_tap * axis.dilation - axis.padding;
    phase.first_output = (axis.input_dilation - reach % axis.input_dilation) % axis.input_dilation;
    phase.first_input = (phase.first_output + reach) / axis.input_dilation;
    phase.first_tap = first_tap;
    phase.taps = (axis.taps - first_tap + axis.input_dilation - 1) / axis.input_dilation;
    return phase;
}

// Phases are numbered by their first taps, so those with the most taps come first.
FUNCTION Phase phase_at(const Correlation* shape, int index) {
    Phase phase;
    UNROLL
    for (int axis = SPATIAL_AXES - 1; axis >= 0; --axis) {
        const int input_dilation = shape->axes[axis].input_dilation;
        int first_tap = 0;
        if (input_dilation > 1) {
            first_tap = index % input_dilation;
            index /= input_dilation;
        }
        phase.axes[axis] = phase_along(shape->axes[axis], first_tap);
    }
    return phase;
}
