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

// A long alignment's logarithm reaches the thousands, where a float has three decimals left. Its
// whole part is exact, so kept apart it leaves all of a float's digits to the rest.
typedef struct {
    float whole;
    float rest;
} CtcLogarithm;

typedef struct {
    long input_strides[3];  // Of time, batch and class.
    long gradient_strides[3];
    // Where the workspace's arrays start, in bytes. The samples come first.
    long states_at;       // CtcState[batch][most_states]
    long normalizers_at;  // float[steps][batch]: what a logit exceeds its log probability by.
    long arrivals_at;     // CtcLogarithm[2][batch][steps][most_states]
    long likelihoods_at;  // CtcLogarithm[batch]
    int steps;
    int batch;
    int classes;
    int most_states;
    int type;
    int takes_logits;
} Ctc;
