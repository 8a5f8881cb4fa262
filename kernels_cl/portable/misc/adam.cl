// Adam and AdamW. One thread first works out what all elements share, and advances the step. The
// update's threads could not do that themselves, since some would read the step after it changed.
//
// Defined by the solver: what streams.cl needs.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/portable/misc/adam.h"
#include "kernels_cl/portable/misc/streams.cl"

// 1 - beta^step, without the cancellation.
FUNCTION real bias_correction(real beta, real step) {
    return -expm1(step * log(beta));
}

KERNEL(THREADS)
prepare_adam(const AdamPreparation job, const Hyperparameters given, BUFFER(const int, step_in),
             BUFFER(int, step_out), BUFFER(const void, scale), BUFFER(const void, found_inf),
             BUFFER(AdamFactors, factors)) {
    if (local_id() > 0) return;
    const bool skips = job.found_inf_type != NO_TENSOR &&
                       load_element(job.found_inf_type, START_OF(found_inf), 0) != 0;
    real step = given.step;
    if (job.reads_step) {
        const int before = load_integer(TYPE_I32, START_OF(step_in), 0);
        const int after = (int)((uint)before + 1);
        if (job.writes_step) store_integer(TYPE_I32, START_OF(step_out), 0, skips ? before : after);
        step = (real)after;
    }

    const real first = job.corrects_bias ? bias_correction(given.beta1, step) : 1;
    const real second = job.corrects_bias ? sqrt(bias_correction(given.beta2, step)) : 1;
    GLOBAL AdamFactors* factors = START_OF(factors);
    if (job.decay == DECAY_AFTER_UPDATE) {
        factors->step_size = given.step_size >= 0 ? given.step_size : given.rate * second / first;
        factors->root_factor = 1;
    } else {
        factors->step_size = given.rate / first;
        factors->root_factor = 1 / second;
    }
    const real scale =
        job.scale_type != NO_TENSOR ? load_element(job.scale_type, START_OF(scale), 0) : 1;
    factors->gradient_factor = (job.maximizes ? -1 : 1) / scale;
    factors->skips = skips ? 1 : 0;
}

typedef struct {
    real parameter;
    real mean;
    real square;
    real most_square;
} State;

FUNCTION State advance(const AdamUpdate* job, const Hyperparameters* given,
                       const AdamFactors* factors, State state, real gradient) {
    const real shrinkage = given->rate * given->decay;
    gradient *= factors->gradient_factor;
    if (job->decay == DECAY_IN_GRADIENT) gradient += given->decay * state.parameter;
    if (job->decay == DECAY_BEFORE_UPDATE) state.parameter -= shrinkage * state.parameter;
    state.mean = given->beta1 * state.mean + (1 - given->beta1) * gradient;
    state.square = given->beta2 * state.square + (1 - given->beta2) * gradient * gradient;
    // A NaN gets through from either side.
    if (state.square > state.most_square || state.square != state.square)
        state.most_square = state.square;
    const real root = sqrt(job->is_amsgrad ? state.most_square : state.square);
    state.parameter -=
        factors->step_size * (state.mean / (root * factors->root_factor + given->epsilon));
    if (job->decay == DECAY_AFTER_UPDATE) state.parameter -= shrinkage * state.parameter;
    return state;
}

typedef struct {
    Vector parameter;
    Vector mean;
    Vector square;
    Vector most_square;
} States;

FUNCTION States advance_vector(const AdamUpdate* job, const Hyperparameters* given,
                               const AdamFactors* factors, const States* old,
                               const Vector* gradient) {
    const Streams* streams = &job->streams;
    States next = {{{0}}, {{0}}, {{0}}, {{0}}};
    FOR_EACH_LANE(lane) {
        State state = {stream_real(streams, ADAM_PARAMETER, &old->parameter, lane),
                       stream_real(streams, ADAM_MEAN, &old->mean, lane),
                       stream_real(streams, ADAM_SQUARE, &old->square, lane),
                       stream_real(streams, ADAM_MOST_SQUARE, &old->most_square, lane)};
        if (factors->skips == 0) {
            state = advance(job, given, factors, state,
                            stream_real(streams, ADAM_GRADIENT, gradient, lane));
        }
        put_real(streams, ADAM_PARAMETER, &next.parameter, lane, state.parameter);
        put_real(streams, ADAM_MEAN, &next.mean, lane, state.mean);
        put_real(streams, ADAM_SQUARE, &next.square, lane, state.square);
        put_real(streams, ADAM_MOST_SQUARE, &next.most_square, lane, state.most_square);
    }
    return next;
}

KERNEL(THREADS)
update_adam(const AdamUpdate job, const Hyperparameters given, BUFFER(const AdamFactors, factors),
            BUFFER(const void, gradient), BUFFER(void, rounded), BUFFER(const void, parameter),
            BUFFER(void, parameter_out), BUFFER(const void, mean), BUFFER(void, mean_out),
            BUFFER(const void, square), BUFFER(void, square_out), BUFFER(const void, most_square),
            BUFFER(void, most_square_out)) {
    const Streams* streams = &job.streams;
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= streams->walk.count) return;
    const Offsets at = locate_streams(streams, place);
    const AdamFactors factors = *(GLOBAL const AdamFactors*)START_OF(factors);
    const Vector gradient = load_stream(streams, ADAM_GRADIENT, START_OF(gradient), &at);
    States old = {load_stream(streams, ADAM_PARAMETER, START_OF(parameter), &at),
                  load_stream(streams, ADAM_MEAN, START_OF(mean), &at),
                  load_stream(streams, ADAM_SQUARE, START_OF(square), &at),
                  {{0}}};
    if (job.is_amsgrad)
        old.most_square = load_stream(streams, ADAM_MOST_SQUARE, START_OF(most_square), &at);

    const States next = advance_vector(&job, &given, &factors, &old, &gradient);
    store_stream(streams, ADAM_PARAMETER, START_OF(parameter_out), &at, &next.parameter);
    store_stream(streams, ADAM_MEAN, START_OF(mean_out), &at, &next.mean);
    store_stream(streams, ADAM_SQUARE, START_OF(square_out), &at, &next.square);
    if (job.is_amsgrad)
        store_stream(streams, ADAM_MOST_SQUARE, START_OF(most_square_out), &at, &next.most_square);
    if (!job.writes_half) return;
    Vector rounded = {{0}};
    FOR_EACH_LANE(lane) {
        put_real(streams, ADAM_HALF, &rounded, lane,
                 stream_real(streams, ADAM_PARAMETER, &next.parameter, lane));
    }
    store_stream(streams, ADAM_HALF, START_OF(rounded), &at, &rounded);
}
