// Shared by host and kernels: a step of Adam.
#pragma once

#include "kernels_cl/portable/misc/streams.h"

// The streams. A tensor's input and output lie alike, and so share one.
#define ADAM_PARAMETER 0
#define ADAM_MEAN 1         // The first moment.
#define ADAM_SQUARE 2       // The second moment.
#define ADAM_MOST_SQUARE 3  // AMSGrad's largest second moment.
#define ADAM_GRADIENT 4
#define ADAM_HALF 5  // The parameters in fp16.

// Where the weight decay acts.
#define DECAY_IN_GRADIENT 0    // Adam.
#define DECAY_BEFORE_UPDATE 1  // PyTorch's AdamW.
#define DECAY_AFTER_UPDATE 2   // The AdamW of Transformers, which also corrects the bias otherwise.

#define NO_TENSOR (-1)

typedef struct {
    real rate;
    real beta1;
    real beta2;
    real decay;
    real epsilon;
    real step;       // Unless a tensor holds it.
    real step_size;  // Only with DECAY_AFTER_UPDATE, and negative if it is to be computed.
} Hyperparameters;

typedef struct {
    int decay;
    int corrects_bias;
    int maximizes;
    int reads_step;
    int writes_step;
    int scale_type;      // Or NO_TENSOR.
    int found_inf_type;  // Or NO_TENSOR.
    int unused;
} AdamPreparation;

// What the preparation leaves for the update.
typedef struct {
    real step_size;
    real root_factor;  // Of the second moment's root.
    real gradient_factor;
    real skips;  // 1 if the step changes nothing.
} AdamFactors;

typedef struct {
    Streams streams;
    int decay;
    int is_amsgrad;
    int writes_half;
    int unused;
} AdamUpdate;
