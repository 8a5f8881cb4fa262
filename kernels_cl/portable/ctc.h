// Shared by host and kernels: a CTC loss. A sample's states are its labels with a blank before,
// between and after them, and an alignment passes through them in order.
#pragma once

#define CTC_NO_STATE (-1)

typedef struct {
    int steps;
    int states;
} CtcSample;

typedef struct {
    int label;
    int is_first;    // Of the sample's states with this label.
    int next_alike;  // The next of them, or CTC_NO_STATE.
} CtcState;

// A long alignment's logarithm reaches the thousands, where a float has three decimals left. So a
// second float holds what rounding has left out of the first.
typedef struct {
    float high;
    float low;
} CtcLogarithm;

// Of one step's softmax: a log probability is logit - largest - log_sum.
typedef struct {
    float largest;
    float log_sum;
} CtcNormalizer;

typedef struct {
    long input_strides[3];  // Of time, batch and class.
    long gradient_strides[3];
    // Where the workspace's arrays start, in bytes. The samples come first.
    long states_at;       // CtcState[batch][most_states]
    long normalizers_at;  // CtcNormalizer[steps][batch]
    long arrivals_at;     // CtcLogarithm[2][batch][steps][most_states]
    long departures_at;   // CtcLogarithm[2][batch][2][most_states]
    long likelihoods_at;  // CtcLogarithm[batch]
    int steps;
    int batch;
    int classes;
    int most_states;
    int type;
    int takes_logits;
} Ctc;
