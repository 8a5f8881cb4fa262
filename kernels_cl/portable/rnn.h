// Shared by host and kernels: the work of a recurrent network between its matrix products.
//
// Inside the library, sequences lie step by step with room for the whole batch, whatever their
// lengths. A row is one step of one sequence. Offsets count elements of the array's own type.
#pragma once

// The values of miopenRNNMode_t.
#define CELL_RELU 0
#define CELL_TANH 1
#define CELL_LSTM 2
#define CELL_GRU 3

// The values of miopenRNNBaseLayout_t.
#define SEQUENCES_PACKED 1
#define SEQUENCES_BY_STEP 2
#define SEQUENCES_BY_SAMPLE 3

#define RNN_ABSENT (-1)

// If it is ragged, the workspace starts with an int for each sequence, its length, and then one for
// each step: how many vectors of packed sequences come before it.
typedef struct {
    int steps;
    int batch;
    int is_ragged;
    int type;
} RnnBatch;

typedef struct {
    RnnBatch batch;
    long inside;  // Where the library's copy starts.
    int width;
    int layout;
    int is_inward;
} SequenceMove;

typedef struct {
    long origin;  // Or RNN_ABSENT, which reads as zeros.
    long direction_stride;
    int type;
} StateView;

// target = source + addend, for the states of one layer.
typedef struct {
    StateView source;
    StateView addend;
    StateView target;
    long count;  // Of one direction.
} StateMove;

// One step of one layer, in each direction.
typedef struct {
    RnnBatch batch;
    // In the reserve space:
    long input;   // [row][unit], if it reaches the gates as it is; else RNN_ABSENT.
    long gates;   // [row][direction][gate][unit]: the input's product, and then the activations.
    long hidden;  // [direction][step + 1][sample][unit], so with the initial state.
    long memory;  // The same in floats: an LSTM's cells, or a GRU's recurrent candidates.
    long output;  // [row][direction][unit]
    // In the workspace:
    long products;  // Of the recurrent matrices: [direction][sample], [gate] if forward, [unit].
    long output_gradients;
    long gate_gradients;
    long recurrent_gradients;  // The same array, except in a GRU.
    long carried;  // [hidden, cell][direction][sample][unit] floats: what bypasses the matrices.
    // In the weights:
    long biases;  // [input, recurrent][direction][gate][unit], or RNN_ABSENT.
    int done;     // How many steps came before in this pass.
    int units;
    int directions;
    int gate_count;
    int cell;
} RnnStep;
