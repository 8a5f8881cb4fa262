// Shared by host and kernels: tensors seen as rows, each of which a team of threads reduces.
#pragma once

#include "kernels_cl/common/walk.h"

// One of the two walks goes a vector at a time along its innermost axis.
typedef struct {
    SplitWalk walk;
    WalkSize rows;                  // Along the kept axes.
    WalkSize elements;              // Along the reduced ones.
    long lane_steps[WALK_TENSORS];  // From one lane of a vector to the next.
    int team_size;                  // A power of two, as is member_step.
    int member_step;                // How far apart a team's threads are in their group.
    int type;
    int unused;
} Rows;

// output = alpha * result + beta * output
typedef struct {
    real alpha;
    real beta;
} Blend;
