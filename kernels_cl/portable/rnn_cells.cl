// The four cells of a recurrent network and their derivatives, for one unit of one sequence.
#pragma once

#include "kernels_cl/portable/rnn.h"

#define MOST_GATES 4

#define LSTM_INPUT 0
#define LSTM_FORGET 1
#define LSTM_OUTPUT 2
#define LSTM_CANDIDATE 3

#define GRU_UPDATE 0
#define GRU_RESET 1
#define GRU_CANDIDATE 2

typedef struct {
    float hidden;
    float memory;  // An LSTM's cell, or the recurrent part of a GRU's candidate.
} State;

// The pre-activations: what reaches the gates from the input and from the earlier state. Backward,
// their gradients.
typedef struct {
    float input[MOST_GATES];
    float recurrent[MOST_GATES];
} GateInputs;

FUNCTION float logistic(float value) {
    return 1 / (1 + exp(-value));
}

// Some drivers' tanh stops just short of 1. A saturated gate would then keep a slope, which a large
// input multiplies into the weights' gradient.
FUNCTION float squash(float value) {
    const float rounds_to_one = 9.1f;
    return fabs(value) > rounds_to_one ? copysign(1.0f, value) : tanh(value);
}

// Leaves the activations in `gates`.
FUNCTION State run_cell(int cell, const GateInputs* inputs, State before, float* gates) {
    UNROLL
    for (int gate = 0; gate < MOST_GATES; ++gate)
        gates[gate] = inputs->input[gate] + inputs->recurrent[gate];
    State after = {0, 0};
    if (cell == CELL_LSTM) {
        UNROLL
        for (int gate = 0; gate < LSTM_CANDIDATE; ++gate) gates[gate] = logistic(gates[gate]);
        gates[LSTM_CANDIDATE] = squash(gates[LSTM_CANDIDATE]);
        after.memory =
            gates[LSTM_FORGET] * before.memory + gates[LSTM_INPUT] * gates[LSTM_CANDIDATE];
        after.hidden = gates[LSTM_OUTPUT] * squash(after.memory);
    } else if (cell == CELL_GRU) {
        gates[GRU_UPDATE] = logistic(gates[GRU_UPDATE]);
        gates[GRU_RESET] = logistic(gates[GRU_RESET]);
        after.memory = inputs->recurrent[GRU_CANDIDATE];
        gates[GRU_CANDIDATE] =
            squash(inputs->input[GRU_CANDIDATE] + gates[GRU_RESET] * after.memory);
        after.hidden =
            gates[GRU_CANDIDATE] + gates[GRU_UPDATE] * (before.hidden - gates[GRU_CANDIDATE]);
    } else {
        after.hidden = gates[0] = cell == CELL_TANH ? squash(gates[0])
                                  : gates[0] < 0    ? 0
                                                    : gates[0];
    }
    return after;
}

// Takes the gradient of the later state, and gives that of the earlier one apart from what passes
// through the recurrent matrices.
FUNCTION State differentiate_cell(int cell, const float* gates, State before, State after,
                                  State gradient, GateInputs* inputs) {
    float* slopes = inputs->input;
    State bypass = {0, 0};
    if (cell == CELL_LSTM) {
        const float squashed = squash(after.memory);
        const float by_cell =
            gradient.memory + gradient.hidden * gates[LSTM_OUTPUT] * (1 - squashed * squashed);
        slopes[LSTM_INPUT] = by_cell * gates[LSTM_CANDIDATE];
        slopes[LSTM_FORGET] = by_cell * before.memory;
        slopes[LSTM_OUTPUT] = gradient.hidden * squashed;
        UNROLL
        for (int gate = 0; gate < LSTM_CANDIDATE; ++gate)
            slopes[gate] *= gates[gate] * (1 - gates[gate]);
        slopes[LSTM_CANDIDATE] =
            by_cell * gates[LSTM_INPUT] * (1 - gates[LSTM_CANDIDATE] * gates[LSTM_CANDIDATE]);
        bypass.memory = by_cell * gates[LSTM_FORGET];
    } else if (cell == CELL_GRU) {
        const float update = gates[GRU_UPDATE];
        const float reset = gates[GRU_RESET];
        const float candidate = gates[GRU_CANDIDATE];
        slopes[GRU_CANDIDATE] = gradient.hidden * (1 - update) * (1 - candidate * candidate);
        slopes[GRU_UPDATE] = gradient.hidden * (before.hidden - candidate) * update * (1 - update);
        slopes[GRU_RESET] = slopes[GRU_CANDIDATE] * after.memory * reset * (1 - reset);
        bypass.hidden = gradient.hidden * update;
    } else {
        slopes[0] = cell == CELL_TANH ? gradient.hidden * (1 - gates[0] * gates[0])
                    : gates[0] > 0    ? gradient.hidden
                                      : 0;
    }
    UNROLL
    for (int gate = 0; gate < MOST_GATES; ++gate) inputs->recurrent[gate] = slopes[gate];
    if (cell == CELL_GRU) inputs->recurrent[GRU_CANDIDATE] *= gates[GRU_RESET];
    return bypass;
}
