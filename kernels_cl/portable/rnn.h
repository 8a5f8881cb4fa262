// Shared by host and kernels: the work of a recurrent network between its GEMMs.
//
// Inside the library, a row is one step of one sequence, and rows lie step by step with no padding.
// A sequence's rank is its place among them from the longest, so those that reach a step are always
// the first ranks. Offsets count elements of the array's own type.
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

// If the batch is ragged, the workspace starts with a table of ints (rnn.cl): each row's
// step * batch + sample, each rank's sample, each rank's length, and each step's first row.
typedef struct {
    int steps;
    int batch;
    int rows;  // The last few of a ragged batch may be spare.
    int type;
} RnnBatch;

// One of the library's matrices, and how the caller's copy of it lies, if there is one.
typedef struct {
    RnnBatch batch;
    long inside;  // Where the library's copy starts.
    int width;
    int layout;
    int is_inward;
    int unused;
} SequenceMove;

// Which vector of an array a sequence's state is.
#define STATE_BY_SAMPLE 0
#define STATE_BY_RANK 1
#define STATE_INITIAL 2  // In a history.
#define STATE_FINAL 3

typedef struct {
    long origin;  // Or RNN_ABSENT, which reads as zeros.
    int order;    // One of the STATE_ values.
    int type;
} StateView;

// target = source + addend, for the states of one layer. A sequence of no steps has no addend.
typedef struct {
    RnnBatch batch;
    StateView source;
    StateView addend;
    StateView target;
    int units;
    int unused;
} StateMove;

// One step of one layer, in each direction.
typedef struct {
    RnnBatch batch;
    // In the reserve space:
    long input;  // [row][input_width]
    long gates;  // [row][direction][gate][unit]: the input GEMM's output, and then the activations.
    long hidden;  // A history, [direction][rows + batch][unit]: each row's earlier state, and then
                  // each rank's final one.
    long memory;  // A history in floats: an LSTM's cells, or a GRU's recurrent candidates.
    long output;  // [row][direction][unit]
    // In the workspace:
    long gemm_output;  // Of the step's GEMM: [direction][rank], [gate] if forward, [unit].
    // In reverse, ragged sequences are at different steps, so their rows are no matrix. They copy
    // the next GEMM's operand here: [direction][rank], [gate] if backward, [unit].
    long staged;
    long output_gradients;
    long gate_gradients;
    long recurrent_gradients;  // The same array, except in a GRU.
    long carried;  // [hidden, cell][direction][rank][unit] floats: what bypasses the matrices.
    // In the weights:
    long input_weights;  // [direction][gate][unit][input_width], or RNN_ABSENT if they are skipped.
    long recurrent_weights;  // [direction][gate][unit][unit]
    long biases;             // [input, recurrent][direction][gate][unit], or RNN_ABSENT.
    int done;                // How many steps come before this one in the forward pass.
    int running;             // How many ranks take part in its GEMMs.
    int input_width;
    int units;
    int directions;
    int gate_count;
    int cell;
    int unused;
} RnnStep;
