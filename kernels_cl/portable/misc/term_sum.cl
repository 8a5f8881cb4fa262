// PReLU's gradients and the margin losses, each in one pass over its inputs (term_sum.h).
//
// Defined by the solver, besides what rows.cl needs: COMPUTE_IN_DOUBLE; and if TUNED, then TERM.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/rows.cl"
#include "kernels_cl/portable/misc/soft_margin.cl"
#include "kernels_cl/portable/misc/term_sum.h"

typedef struct {
    real sum;
} Partial;

FUNCTION Partial merge(int kind, Partial own, Partial other) {
    own.sum += other.sum;
    return own;
}

#include "kernels_cl/common/team.cl"

// What all the terms of a row share.
typedef struct {
    real slope;   // PReLU's weight.
    real factor;  // Of the sum.
    real margin;
    real target_score;
    index_t target;
} Row;

FUNCTION int term_kind(const TermSum* job) {
    return FIXED_OR(TERM, job->term);
}

FUNCTION bool is_hinge(const TermSum* job) {
    return term_kind(job) >= TERM_HINGE;
}

FUNCTION index_t row_offset(const Member* self, int row, int tensor) {
    return self->row.in[tensor] + row * (index_t)self->shape->lane_steps[tensor];
}

FUNCTION Row open_row(const TermSum* job, const Member* self, int row, real margin,
                      GLOBAL const void* input, GLOBAL const void* row_input,
                      GLOBAL const void* class_weights) {
    const int type = type_of(self);
    const index_t own = row_offset(self, row, SUM_ROW_INPUT);
    Row opened = {0, 1 / (real)job->divisor, margin, 0, 0};
    if (term_kind(job) == TERM_PRELU) opened.slope = load_element(type, row_input, own);
    if (!is_hinge(job)) return opened;

    const long target = ((GLOBAL const long*)row_input)[own];
    if (target < 0 || target >= job->classes) {
        opened.factor = NAN;
        return opened;
    }
    opened.target = (index_t)target;
    const index_t score =
        row_offset(self, row, SUM_INPUT) + opened.target * (index_t)job->class_stride;
    opened.target_score = load_element(type, input, score);
    if (job->weight_stride >= 0) {
        opened.factor *=
            load_element(type, class_weights, opened.target * (index_t)job->weight_stride);
    }
    return opened;
}

FUNCTION real term_of(const TermSum* job, const Row* row, real x, real second, index_t own_class) {
    if (term_kind(job) == TERM_PRELU) return x > 0 ? 0 : x * second;
    if (term_kind(job) == TERM_SOFT_MARGIN) return soft_margin(x, second);
    const real hinge =
        own_class == row->target ? 0 : at_least(x - row->target_score + row->margin, 0);
    return term_kind(job) == TERM_HINGE ? hinge : hinge * hinge;
}

// Each chunk is a block of the long sums.
FUNCTION void add_chunk(const TermSum* job, const Member* self, index_t chunk, const Row* rows,
                        GLOBAL const void* input, GLOBAL const void* second_input,
                        GLOBAL void* gradient, LongSum* sums) {
    const Chunk inputs = load_chunk(self, chunk, SUM_INPUT, input);
    const Chunk seconds =
        is_hinge(job) ? inputs : load_chunk(self, chunk, SUM_SECOND_INPUT, second_input);
    real blocks[TEAM_ROWS] = {0};
    FOR_EACH_VECTOR(vector, self, chunk) {
        const index_t first_class = offset_of(self, chunk, vector, SUM_CLASS);
        real gradients[LANES];
        FOR_EACH_LANE(lane) {
            const Row* row = &rows[ROW_OF(lane)];
            const real x = value_in(self, &inputs, vector, lane);
            const real second = value_in(self, &seconds, vector, lane);
            blocks[ROW_OF(lane)] +=
                term_of(job, row, x, second, first_class + (VECTORS_ACROSS ? 0 : lane));
            gradients[lane] = x > 0 ? second : row->slope * second;
        }
        if (term_kind(job) == TERM_PRELU && job->stores_gradient) {
            store_lanes(type_of(self), true, gradient, offset_of(self, chunk, vector, SUM_GRADIENT),
                        1, gradients);
        }
    }
    FOR_EACH_TEAM_ROW(row) long_sum_add(&sums[row], blocks[row]);
}

KERNEL(THREADS)
sum_terms(const TermSum job, const real margin, BUFFER(const void, input),
          BUFFER(const void, second_input), BUFFER(void, gradient), BUFFER(const void, row_input),
          BUFFER(const void, class_weights), BUFFER(void, result)) {
    TEAM_STORAGE(shared);
    const index_t part = group_id(2);
    Member self = join_team(&job.shape, team_in(&job.shape, group_in_grid()));
    const bool has_row = self.end > 0;
    const index_t begin = part * (index_t)job.part_vectors;
    self.end = min(self.end, begin + (index_t)job.part_vectors);

    const LongSum nothing = {0, 0};
    Row rows[TEAM_ROWS];
    LongSum sums[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) {
        rows[row] = open_row(&job, &self, row, margin, START_OF(input), START_OF(row_input),
                             START_OF(class_weights));
        sums[row] = nothing;
    }
    FOR_EACH_CHUNK(chunk, &self, begin) {
        add_chunk(&job, &self, chunk, rows, START_OF(input), START_OF(second_input),
                  START_OF(gradient), sums);
    }

    Partial partials[TEAM_ROWS];
    FOR_EACH_TEAM_ROW(row) partials[row].sum = long_sum_total(sums[row]);
    merge_team(0, &job.shape, shared, partials);
    if (!job.stores_sums || !has_row || self.index > 0) return;
    FOR_EACH_TEAM_ROW(row) {
        store_element(job.result_type, START_OF(result),
                      row_offset(&self, row, SUM_RESULT) + part * (index_t)job.part_stride,
                      partials[row].sum * rows[row].factor);
    }
}
