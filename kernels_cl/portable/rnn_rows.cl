// Where the vectors of a batch of sequences lie among the library's rows (RnnBatch in rnn.h).
#pragma once

#include "kernels_cl/portable/rnn.h"

#define SPARE_ROW (-1)

// The row's step * batch + sample, or SPARE_ROW.
FUNCTION int place_of_row(RnnBatch batch, GLOBAL const int* table, int row) {
    return RAGGED ? table[row] : row;
}

// The caller's number for a sequence.
FUNCTION int sample_of(RnnBatch batch, GLOBAL const int* table, int rank) {
    return RAGGED ? table[batch.rows + rank] : rank;
}

FUNCTION int length_of(RnnBatch batch, GLOBAL const int* table, int rank) {
    return RAGGED ? table[batch.rows + batch.batch + rank] : batch.steps;
}

// The row that a sequence takes after `done` steps. Past its end, that is the row which its final
// state has in the histories.
FUNCTION int row_of(RnnBatch batch, GLOBAL const int* table, int rank, int direction, int done) {
    const int length = length_of(batch, table, rank);
    if (done >= length) return batch.rows + rank;
    const int step = direction == 0 ? done : length - 1 - done;
    return rank + (RAGGED ? table[batch.rows + 2 * batch.batch + step] : step * batch.batch);
}

// Where a row starts in a history, in vectors.
FUNCTION int in_history(RnnBatch batch, int direction, int row) {
    return direction * (batch.rows + batch.batch) + row;
}
