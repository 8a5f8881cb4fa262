// A recurrent network's steps, and the copies to and from the library's own layout.
//
// A sequence that has ended, or in reverse has not begun, takes part in every product, but its
// state and its state's gradient pass through such a step unchanged. So the launches depend on the
// longest length alone.
//
// Defined by the solver: THREADS, WIDE_INDEX; and TYPE and CELL, unless they are arguments.
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/rnn_cells.cl"

FUNCTION bool is_within(RnnBatch batch, GLOBAL const int* table, int step, int sample) {
    return !batch.is_ragged || step < table[sample];
}

// A group takes one row.
KERNEL(THREADS)
move_sequences(const SequenceMove job, const float padding, GLOBAL const int* table,
               GLOBAL void* outside, GLOBAL void* inside) {
    const RnnBatch batch = job.batch;
    const index_t row = group_in_grid();
    const int step = (int)(row / batch.batch);
    const int sample = (int)(row % batch.batch);
    if (step >= batch.steps) return;
    const bool exists = is_within(batch, table, step, sample);
    index_t outer_row =
        job.layout == SEQUENCES_BY_SAMPLE ? (index_t)sample * batch.steps + step : row;
    if (job.layout == SEQUENCES_PACKED && batch.is_ragged)
        outer_row = table[batch.batch + step] + sample;

    for (int column = local_id(); column < job.width; column += THREADS) {
        const index_t outer = outer_row * job.width + column;
        const index_t inner = (index_t)job.inside + row * job.width + column;
        if (job.is_inward) {
            store_element(batch.type, inside, inner,
                          exists ? load_element(batch.type, outside, outer) : 0);
        } else if (exists || job.layout != SEQUENCES_PACKED) {
            store_element(batch.type, outside, outer,
                          exists ? load_element(batch.type, inside, inner) : padding);
        }
    }
}

FUNCTION index_t state_offset(StateView view, index_t place) {
    return (index_t)(view.origin + group_id(2) * view.direction_stride) + place;
}

FUNCTION float load_state(StateView view, GLOBAL const void* buffer, index_t place) {
    return view.origin == RNN_ABSENT ? 0
                                     : load_element(view.type, buffer, state_offset(view, place));
}

KERNEL(THREADS)
move_states(const StateMove job, GLOBAL const void* source, GLOBAL const void* addend,
            GLOBAL void* target) {
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.count) return;
    store_element(job.target.type, target, state_offset(job.target, place),
                  load_state(job.source, source, place) + load_state(job.addend, addend, place));
}

// Where the calling thread's unit lies in each kind of array.
typedef struct {
    bool exists;
    bool is_within;
    index_t in_input;
    index_t in_gates;
    index_t in_output;
    index_t in_states;
    index_t before;  // In the histories.
    index_t after;
    index_t in_products;
    index_t in_biases;
} Unit;

FUNCTION Unit find_unit(const RnnStep* job, bool is_backward, GLOBAL const int* table) {
    const RnnBatch batch = job->batch;
    const int direction = group_id(2);
    const index_t place = group_in_grid() * THREADS + local_id();
    const index_t plane = (index_t)batch.batch * job->units;
    const int sample = (int)(place / job->units);
    const int column = (int)(place - (index_t)sample * job->units);
    const int step = (direction == 1) != is_backward ? batch.steps - 1 - job->done : job->done;
    const index_t row = (index_t)step * batch.batch + sample;
    const index_t history = ((index_t)direction * (batch.steps + 1) + step) * plane + place;
    const index_t gate_units = (index_t)job->gate_count * job->units;

    Unit unit;
    unit.exists = place < plane;
    unit.is_within = unit.exists && is_within(batch, table, step, sample);
    unit.in_input = row * job->units + column;
    unit.in_gates = (row * job->directions + direction) * gate_units + column;
    unit.in_output = (row * job->directions + direction) * job->units + column;
    unit.in_states = direction * plane + place;
    unit.before = history + direction * plane;
    unit.after = history + (1 - direction) * plane;
    unit.in_products = ((index_t)direction * batch.batch + sample) * gate_units + column;
    unit.in_biases = direction * gate_units + column;
    return unit;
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

FUNCTION Sums load_sums(const RnnStep* job, const Unit* unit, GLOBAL const void* workspace,
                        GLOBAL const void* reserve, GLOBAL const void* weights) {
    const int type = job->batch.type;
    Sums sums = {{0}};
    FOR_EACH_GATE(gate, job) {
        const index_t shift = (index_t)gate * job->units;
        sums.input[gate] =
            load_element(type, reserve,
                         job->input != RNN_ABSENT ? (index_t)job->input + unit->in_input
                                                  : (index_t)job->gates + unit->in_gates + shift);
        sums.recurrent[gate] =
            load_element(type, workspace, (index_t)job->products + unit->in_products + shift);
        if (job->biases == RNN_ABSENT) continue;
        const index_t bias = (index_t)job->biases + unit->in_biases + shift;
        sums.input[gate] += load_element(type, weights, bias);
        sums.recurrent[gate] += load_element(
            type, weights, bias + (index_t)job->directions * job->gate_count * job->units);
    }
    return sums;
}

// Where a program fixes them, the branches on type and cell fold away, and loads start together.
FUNCTION RnnStep specialized(RnnStep job) {
#ifdef TYPE
    job.batch.type = TYPE;
    job.cell = CELL;
    job.gate_count = CELL == CELL_LSTM ? 4 : CELL == CELL_GRU ? 3 : 1;
#endif
    return job;
}

KERNEL(THREADS)
step_forward(const RnnStep given, GLOBAL const void* workspace, GLOBAL void* reserve,
             GLOBAL const void* weights) {
    await_earlier_kernels();
    const RnnStep job = specialized(given);
    const int type = job.batch.type;
    const Unit unit = find_unit(&job, false, (GLOBAL const int*)workspace);
    if (!unit.exists) return;
    State state = load_history(&job, reserve, unit.before);
    if (unit.is_within) {
        const Sums sums = load_sums(&job, &unit, workspace, reserve, weights);
        float gates[MOST_GATES];
        state = run_cell(job.cell, &sums, state, gates);
        FOR_EACH_GATE(gate, &job) {
            store_element(type, reserve, (index_t)job.gates + unit.in_gates + gate * job.units,
                          gates[gate]);
        }
    }
    store_element(type, reserve, (index_t)job.hidden + unit.after, state.hidden);
    store_element(type, reserve, (index_t)job.output + unit.in_output,
                  unit.is_within ? state.hidden : 0);
    if (job.cell >= CELL_LSTM) ((GLOBAL float*)reserve)[job.memory + unit.after] = state.memory;
}

KERNEL(THREADS)
step_backward(const RnnStep given, GLOBAL void* workspace, GLOBAL const void* reserve) {
    await_earlier_kernels();
    const RnnStep job = specialized(given);
    const int type = job.batch.type;
    const Unit unit = find_unit(&job, true, (GLOBAL const int*)workspace);
    if (!unit.exists) return;
    GLOBAL float* by_hidden = (GLOBAL float*)workspace + job.carried + unit.in_states;
    GLOBAL float* by_cell = by_hidden + (index_t)job.directions * job.batch.batch * job.units;
    State gradient = {*by_hidden, job.cell == CELL_LSTM ? *by_cell : 0};
    if (job.done > 0)
        gradient.hidden += load_element(type, workspace, (index_t)job.products + unit.in_states);

    Sums sums = {{0}};
    if (unit.is_within) {
        float gates[MOST_GATES] = {0};
        FOR_EACH_GATE(gate, &job) {
            gates[gate] =
                load_element(type, reserve, (index_t)job.gates + unit.in_gates + gate * job.units);
        }
        gradient.hidden +=
            load_element(type, workspace, (index_t)job.output_gradients + unit.in_output);
        gradient = differentiate_cell(job.cell, gates, load_history(&job, reserve, unit.before),
                                      load_history(&job, reserve, unit.after), gradient, &sums);
    }
    *by_hidden = gradient.hidden;
    if (job.cell == CELL_LSTM) *by_cell = gradient.memory;
    FOR_EACH_GATE(gate, &job) {
        const index_t place = unit.in_gates + gate * job.units;
        store_element(type, workspace, (index_t)job.gate_gradients + place, sums.input[gate]);
        if (job.cell == CELL_GRU) {
            store_element(type, workspace, (index_t)job.recurrent_gradients + place,
                          sums.recurrent[gate]);
        }
    }
}
