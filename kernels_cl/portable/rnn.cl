// A recurrent network's steps, and the copies to and from the library's own layout.
//
// In reverse each sequence starts from its own end, so after any number of steps the same sequences
// are still running in both directions.
//
// Defined by the solver: THREADS, WIDE_INDEX, RAGGED; and TYPE and CELL, unless they are arguments.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/rnn.h"
#include "kernels_cl/portable/rnn_cells.cl"

// The next functions say where the vectors of a batch lie among the library's rows (RnnBatch).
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

#define FOR_OWN_COLUMNS(column, job) \
    for (int column = local_id(); column < (job).width; column += THREADS)

// Where a vector starts in a buffer with padding.
FUNCTION index_t padded_offset(const SequenceMove* job, int step, int sample) {
    const int vector = job->layout == SEQUENCES_BY_SAMPLE ? sample * job->batch.steps + step
                                                          : step * job->batch.batch + sample;
    return (index_t)vector * job->width;
}

// A group takes one row.
KERNEL(THREADS)
move_sequences(const SequenceMove job, BUFFER(const int, table), BUFFER(void, outside),
               BUFFER(void, inside)) {
    GLOBAL void* outside = START_OF(outside);
    GLOBAL void* inside = START_OF(inside);
    const RnnBatch batch = job.batch;
    const int row = (int)group_in_grid();
    const int place = row < batch.rows ? place_of_row(batch, START_OF(table), row) : SPARE_ROW;
    if (place == SPARE_ROW) return;
    const index_t inner = (index_t)job.inside + (index_t)row * job.width;
    const index_t outer = job.layout == SEQUENCES_PACKED
                              ? (index_t)row * job.width
                              : padded_offset(&job, place / batch.batch, place % batch.batch);
    FOR_OWN_COLUMNS(column, job) {
        if (job.is_inward) {
            store_element(batch.type, inside, inner + column,
                          load_element(batch.type, outside, outer + column));
        } else {
            store_element(batch.type, outside, outer + column,
                          load_element(batch.type, inside, inner + column));
        }
    }
}

// A group takes one step of one sequence.
KERNEL(THREADS)
fill_padding(const SequenceMove job, const float padding, BUFFER(const int, table),
             BUFFER(void, outside)) {
    const int step = (int)(group_in_grid() / job.batch.batch);
    const int rank = (int)(group_in_grid() % job.batch.batch);
    GLOBAL const int* table = START_OF(table);
    if (step >= job.batch.steps || step < length_of(job.batch, table, rank)) return;
    const index_t outer = padded_offset(&job, step, sample_of(job.batch, table, rank));
    FOR_OWN_COLUMNS(column, job)
    store_element(job.batch.type, START_OF(outside), outer + column, padding);
}

// A group takes one row, counting from the last.
KERNEL(THREADS)
clear_spare_rows(const SequenceMove job, BUFFER(const int, table), BUFFER(void, inside)) {
    const int row = job.batch.rows - 1 - (int)group_in_grid();
    if (row < 0 || place_of_row(job.batch, START_OF(table), row) != SPARE_ROW) return;
    const index_t inner = (index_t)job.inside + (index_t)row * job.width;
    FOR_OWN_COLUMNS(column, job) store_element(job.batch.type, START_OF(inside), inner + column, 0);
}

// What the calling thread takes, in a grid with a thread for each unit of some ranks.
typedef struct {
    int direction;
    int rank;
    int column;
} Unit;

FUNCTION Unit own_unit(int units) {
    const index_t place = group_in_grid() * THREADS + local_id();
    const int rank = (int)(place / units);
    const Unit unit = {group_id(2), rank, (int)(place - (index_t)rank * units)};
    return unit;
}

FUNCTION index_t state_offset(const StateMove* job, StateView view, GLOBAL const int* table,
                              Unit unit) {
    const RnnBatch batch = job->batch;
    int vector = unit.direction * batch.batch;
    if (view.order == STATE_BY_SAMPLE) {
        vector += sample_of(batch, table, unit.rank);
    } else if (view.order == STATE_BY_RANK) {
        vector += unit.rank;
    } else {
        const int done = view.order == STATE_INITIAL ? 0 : batch.steps;
        vector = in_history(batch, unit.direction,
                            row_of(batch, table, unit.rank, unit.direction, done));
    }
    return (index_t)view.origin + (index_t)vector * job->units + unit.column;
}

FUNCTION float load_state(const StateMove* job, StateView view, GLOBAL const int* table,
                          GLOBAL const void* buffer, Unit unit) {
    if (view.origin == RNN_ABSENT) return 0;
    return load_element(view.type, buffer, state_offset(job, view, table, unit));
}

KERNEL(THREADS)
move_states(const StateMove job, BUFFER(const int, table), BUFFER(const void, source),
            BUFFER(const void, addend), BUFFER(void, target)) {
    GLOBAL const int* table = START_OF(table);
    const Unit unit = own_unit(job.units);
    if (unit.rank >= job.batch.batch) return;
    float state = load_state(&job, job.source, table, START_OF(source), unit);
    if (length_of(job.batch, table, unit.rank) > 0)
        state += load_state(&job, job.addend, table, START_OF(addend), unit);
    store_element(job.target.type, START_OF(target), state_offset(&job, job.target, table, unit),
                  state);
}

// Where a unit lies in each kind of array at one step. In an array with gates, the place is that of
// the first gate.
typedef struct {
    Unit unit;
    int steps_left;  // Of its sequence, this one included.
    int row;
    index_t in_gates;
    index_t in_output;
    index_t in_states;
    index_t in_gemm_output;
    index_t before;  // In the histories.
    index_t after;
    index_t in_biases;
} Places;

FUNCTION Places places_of(const RnnStep* job, GLOBAL const int* table, Unit unit) {
    const RnnBatch batch = job->batch;
    const index_t gate_units = (index_t)job->gate_count * job->units;
    const int row = row_of(batch, table, unit.rank, unit.direction, job->done);
    const int next_row = row_of(batch, table, unit.rank, unit.direction, job->done + 1);
    const index_t vector = (index_t)row * job->directions + unit.direction;
    const index_t state = (index_t)unit.direction * batch.batch + unit.rank;

    Places at;
    at.unit = unit;
    at.steps_left = length_of(batch, table, unit.rank) - job->done;
    at.row = row;
    at.in_gates = vector * gate_units + unit.column;
    at.in_output = vector * job->units + unit.column;
    at.in_states = state * job->units + unit.column;
    at.in_gemm_output = state * gate_units + unit.column;
    at.before = (index_t)in_history(batch, unit.direction, row) * job->units + unit.column;
    at.after = (index_t)in_history(batch, unit.direction, next_row) * job->units + unit.column;
    at.in_biases = unit.direction * gate_units + unit.column;
    return at;
}

#define FOR_EACH_GATE(gate, job)                  \
    UNROLL                                        \
    for (int gate = 0; gate < MOST_GATES; ++gate) \
        if (gate < (job)->gate_count)

FUNCTION State load_history(const RnnStep* job, GLOBAL const void* reserve, index_t place) {
    State state = {load_element(job->batch.type, reserve, (index_t)job->hidden + place), 0};
    if (job->cell >= CELL_LSTM) state.memory = ((GLOBAL const float*)reserve)[job->memory + place];
    return state;
}

FUNCTION float half_dot_product(GLOBAL const void* first, index_t first_start,
                                GLOBAL const void* second, index_t second_start, int length) {
    LongSum sum = {0, 0};
    NO_UNROLL
    for (int term = 0; term < length; ++term) {
        long_sum_add(&sum, load_element(TYPE_F16, first, first_start + term) *
                               load_element(TYPE_F16, second, second_start + term));
    }
    return long_sum_total(sum);
}

// A GEMM's output past fp16's range was stored as an infinity, though the other GEMM or a bias may
// cancel it. Such an output is computed again in fp32.
FUNCTION void recompute_overflows(const RnnStep* job, const Places* at, GLOBAL const void* reserve,
                                  GLOBAL const void* weights, GateInputs* inputs) {
    FOR_EACH_GATE(gate, job) {
        const index_t weight_row = at->in_biases + (index_t)gate * job->units;
        if (fabs(inputs->input[gate]) == INFINITY && job->input_weights != RNN_ABSENT) {
            inputs->input[gate] = half_dot_product(
                reserve, (index_t)job->input + (index_t)at->row * job->input_width, weights,
                (index_t)job->input_weights + weight_row * job->input_width, job->input_width);
        }
        if (fabs(inputs->recurrent[gate]) == INFINITY) {
            inputs->recurrent[gate] = half_dot_product(
                reserve, (index_t)job->hidden + at->before - at->unit.column, weights,
                (index_t)job->recurrent_weights + weight_row * job->units, job->units);
        }
    }
}

FUNCTION GateInputs load_gate_inputs(const RnnStep* job, const Places* at,
                                     GLOBAL const void* workspace, GLOBAL const void* reserve,
                                     GLOBAL const void* weights) {
    const int type = job->batch.type;
    const index_t in_input = (index_t)job->input + (index_t)at->row * job->units + at->unit.column;
    GateInputs inputs = {{0}};
    GateInputs biases = {{0}};
    float magnitude = 0;
    FOR_EACH_GATE(gate, job) {
        const index_t shift = (index_t)gate * job->units;
        inputs.input[gate] = load_element(type, reserve,
                                          job->input_weights == RNN_ABSENT
                                              ? in_input
                                              : (index_t)job->gates + at->in_gates + shift);
        inputs.recurrent[gate] =
            load_element(type, workspace, (index_t)job->gemm_output + at->in_gemm_output + shift);
        magnitude += fabs(inputs.input[gate]) + fabs(inputs.recurrent[gate]);
        if (job->biases == RNN_ABSENT) continue;
        const index_t bias = (index_t)job->biases + at->in_biases + shift;
        biases.input[gate] = load_element(type, weights, bias);
        biases.recurrent[gate] = load_element(
            type, weights, bias + (index_t)job->directions * job->gate_count * job->units);
    }
    if (type == TYPE_F16 && magnitude == INFINITY)
        recompute_overflows(job, at, reserve, weights, &inputs);
    FOR_EACH_GATE(gate, job) {
        inputs.input[gate] += biases.input[gate];
        inputs.recurrent[gate] += biases.recurrent[gate];
    }
    return inputs;
}

// Where a program fixes the type and the cell, the branches on them fold away, and loads start
// together.
FUNCTION RnnStep specialized(RnnStep job) {
#ifdef TYPE
    job.batch.type = TYPE;
    job.cell = CELL;
    job.gate_count = CELL == CELL_LSTM ? 4 : CELL == CELL_GRU ? 3 : 1;
#endif
    return job;
}

KERNEL(THREADS)
step_forward(const RnnStep given, BUFFER(void, workspace), BUFFER(void, reserve),
             BUFFER(const void, weights)) {
    GLOBAL void* workspace = START_OF(workspace);
    GLOBAL void* reserve = START_OF(reserve);
    await_earlier_kernels();
    const RnnStep job = specialized(given);
    const int type = job.batch.type;
    const Unit unit = own_unit(job.units);
    if (unit.rank >= job.running) return;
    const Places at = places_of(&job, (GLOBAL const int*)workspace, unit);
    if (at.steps_left <= 0) return;

    const State before = load_history(&job, reserve, at.before);
    const GateInputs inputs = load_gate_inputs(&job, &at, workspace, reserve, START_OF(weights));
    float gates[MOST_GATES];
    const State state = run_cell(job.cell, &inputs, before, gates);
    FOR_EACH_GATE(gate, &job) {
        store_element(type, reserve, (index_t)job.gates + at.in_gates + gate * job.units,
                      gates[gate]);
    }
    store_element(type, reserve, (index_t)job.hidden + at.after, state.hidden);
    store_element(type, reserve, (index_t)job.output + at.in_output, state.hidden);
    if (job.cell >= CELL_LSTM) ((GLOBAL float*)reserve)[job.memory + at.after] = state.memory;
    if (RAGGED) store_element(type, workspace, (index_t)job.staged + at.in_states, state.hidden);
}

// Gives the gradients of a unit's pre-activations, and leaves what bypasses the matrices in
// `carried`.
FUNCTION GateInputs differentiate_unit(const RnnStep* job, const Places* at, GLOBAL void* workspace,
                                       GLOBAL const void* reserve) {
    const int type = job->batch.type;
    GLOBAL float* by_hidden = (GLOBAL float*)workspace + job->carried + at->in_states;
    GLOBAL float* by_cell = by_hidden + (index_t)job->directions * job->batch.batch * job->units;
    State gradient = {*by_hidden, job->cell == CELL_LSTM ? *by_cell : 0};
    if (at->steps_left > 1)
        gradient.hidden += load_element(type, workspace, (index_t)job->gemm_output + at->in_states);
    gradient.hidden +=
        load_element(type, workspace, (index_t)job->output_gradients + at->in_output);

    float gates[MOST_GATES] = {0};
    FOR_EACH_GATE(gate, job) {
        gates[gate] =
            load_element(type, reserve, (index_t)job->gates + at->in_gates + gate * job->units);
    }
    GateInputs inputs = {{0}};
    gradient = differentiate_cell(job->cell, gates, load_history(job, reserve, at->before),
                                  load_history(job, reserve, at->after), gradient, &inputs);
    *by_hidden = gradient.hidden;
    if (job->cell == CELL_LSTM) *by_cell = gradient.memory;
    return inputs;
}

KERNEL(THREADS)
step_backward(const RnnStep given, BUFFER(void, workspace), BUFFER(const void, reserve)) {
    GLOBAL void* workspace = START_OF(workspace);
    await_earlier_kernels();
    const RnnStep job = specialized(given);
    const int type = job.batch.type;
    const Unit unit = own_unit(job.units);
    if (unit.rank >= job.running) return;
    const Places at = places_of(&job, (GLOBAL const int*)workspace, unit);
    const bool has_step = at.steps_left > 0;

    GateInputs inputs = {{0}};
    if (has_step) inputs = differentiate_unit(&job, &at, workspace, START_OF(reserve));
    FOR_EACH_GATE(gate, &job) {
        const index_t shift = (index_t)gate * job.units;
        if (RAGGED) {
            store_element(type, workspace, (index_t)job.staged + at.in_gemm_output + shift,
                          inputs.recurrent[gate]);
        }
        if (!has_step) continue;
        store_element(type, workspace, (index_t)job.gate_gradients + at.in_gates + shift,
                      inputs.input[gate]);
        if (job.cell == CELL_GRU) {
            store_element(type, workspace, (index_t)job.recurrent_gradients + at.in_gates + shift,
                          inputs.recurrent[gate]);
        }
    }
}
