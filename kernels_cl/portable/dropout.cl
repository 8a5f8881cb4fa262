// Dropout, from a counter-based generator (Philox 4x32-10). Any thread can compute any draw, so
// there is no state to load for each of them, and the mask does not depend on how the work is
// shared out.
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX; and if TUNED, then TYPE, RANK,
// VECTORISED (the lanes are neighbours in the input and output too), GATHERED, READS_MASK and
// WRITES_MASK.
#include "kernels_cl/common/philox.cl"
#include "kernels_cl/common/vectors.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/dropout.h"

// `first` is a multiple of LANES.
FUNCTION void draw_mask(const Dropout* job, Generator generator, ulong first, index_t* mask) {
    uint4 words;
    FOR_EACH_LANE(lane) {
        if (lane % 4 == 0) words = draw_four(generator, (first + lane) / 4);
        const int word = LANES >= 4 ? lane % 4 : (int)(first + lane) & 3;
        // Comparing `word` with each number would make a switch on two bits, which Oclgrind gets
        // wrong.
        const uint2 pair =
            (word & 2) != 0 ? make_uint2(words.z, words.w) : make_uint2(words.x, words.y);
        const uint draw = (word & 1) != 0 ? pair.y : pair.x;
        mask[lane] = draw >> 1 >= job->least_kept;
    }
}

FUNCTION ulong number_of_draw(const Dropout* job, GLOBAL const int* source_rows, index_t offset) {
    const ulong draw = job->first_draw + offset;
    if (!FIXED_OR(GATHERED, job->gathered_width > 0)) return draw;
    const index_t row = offset / (index_t)job->gathered_width;
    return draw + (source_rows[row] - row) * job->gathered_width;
}

KERNEL(THREADS)
drop_out(const Dropout job, BUFFER(const void, input), BUFFER(void, output), BUFFER(void, masks),
         BUFFER(const Generator, generator), BUFFER(const int, source_rows)) {
    GLOBAL const Generator* generator = START_OF(generator);
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= job.vectors.count) return;
    const Offsets at = locate(&job.vectors, FIXED_OR(RANK, job.vectors.rank), place);
    const int type = FIXED_OR(TYPE, job.type);
    const bool is_vector = FIXED_OR(VECTORISED, false);
    float values[LANES];
    load_lanes(type, is_vector, START_OF(input), at.in[DROPOUT_INPUT], (index_t)job.input_step,
               values);

    index_t mask[LANES];
    if (FIXED_OR(READS_MASK, job.reads_mask)) {
        load_integers(1, true, START_OF(masks), at.in[DROPOUT_MASK], 1, mask);
    } else {
        // Where nothing is dropped, the caller need not have made a generator.
        Generator state = {{0}};
        if (job.least_kept > 0) state = *generator;
        draw_mask(&job, state, number_of_draw(&job, START_OF(source_rows), at.in[DROPOUT_MASK]),
                  mask);
    }
    FOR_EACH_LANE(lane) values[lane] = mask[lane] ? values[lane] * job.scale : 0;
    store_lanes(type, is_vector, START_OF(output), at.in[DROPOUT_OUTPUT], (index_t)job.output_step,
                values);
    if (FIXED_OR(WRITES_MASK, job.writes_mask)) {
        store_integers(1, true, START_OF(masks), at.in[DROPOUT_MASK], 1, mask);
    }
}

KERNEL(1) advance_generator(BUFFER(Generator, generator)) {
    GLOBAL Generator* generator = START_OF(generator);
    if (++generator->round[0] == 0) ++generator->round[1];
}
