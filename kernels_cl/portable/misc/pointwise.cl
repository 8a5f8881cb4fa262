// The functions of pointwise.h. A thread makes REPEATS vectors of outputs, and starts all their
// loads before it uses any.
//
// Defined by the solver, besides what streams.cl needs: REPEATS; and if TUNED, then OPERATION.
#include "kernels_cl/portable/misc/pointwise.h"
#include "kernels_cl/portable/misc/soft_margin.cl"
#include "kernels_cl/portable/misc/streams.cl"

typedef struct {
    Vector a;
    Vector b;
    Vector c;
} Inputs;

FUNCTION int operation_of(const Pointwise* job) {
    return FIXED_OR(OPERATION, job->operation);
}

FUNCTION Inputs load_inputs(const Pointwise* job, Offsets at, GLOBAL const void* a,
                            GLOBAL const void* b, GLOBAL const void* c) {
    const Streams* streams = &job->streams;
    Inputs inputs = {{{0}}, {{0}}, {{0}}};
    if (operation_of(job) >= OP_ADD) inputs.b = load_stream(streams, POINTWISE_B, b, &at);
    if (operation_of(job) >= OP_WHERE) inputs.c = load_stream(streams, POINTWISE_C, c, &at);
    if (operation_of(job) == OP_GATHER) {
        const long index = integer_of(stream_type(streams, POINTWISE_B),
                                      stream_bits(streams, POINTWISE_B, &inputs.b, 0));
        if (index < -job->slices || index >= job->slices) return inputs;
        at.in[POINTWISE_A] +=
            (index_t)(index < 0 ? index + job->slices : index) * (index_t)job->slice_stride;
    }
    inputs.a = load_stream(streams, POINTWISE_A, a, &at);
    return inputs;
}

FUNCTION real calculate(const Pointwise* job, real a, real b, real c) {
    switch (operation_of(job)) {
        case OP_ABS: return fabs(a);
        case OP_NEG: return -a;
        case OP_SIGN: return a > 0 ? (real)1 : a < 0 ? (real)-1 : a;
        case OP_FLOOR: return floor(a);
        case OP_CEIL: return ceil(a);
        case OP_ROUND: return rint(a);
        case OP_RECIPROCAL: return 1 / a;
        case OP_SQRT: return sqrt(a);
        case OP_EXP: return exp(a);
        case OP_LOG: return log(a);
        case OP_SIN: return sin(a);
        case OP_COS: return cos(a);
        case OP_ERF: return erf(a);
        case OP_ADD: return a + b;
        case OP_SUB: return a - b;
        case OP_MUL: return a * b;
        case OP_DIV: return a / b;
        case OP_POW: return pow(a, b);
        case OP_MIN: return a < b || a != a ? a : b;
        case OP_MAX: return a > b || a != a ? a : b;
        case OP_PRELU: return a < 0 ? a * b : a;
        case OP_GLU: return a * logistic(b);
        case OP_GLU_GRADIENT: return c * logistic(b);
        case OP_SOFT_MARGIN: return soft_margin(a, b);
        default: return soft_margin_slope(a, b) * c * (1 / (real)job->divisor);
    }
}

FUNCTION ulong evaluate(const Pointwise* job, const Inputs* inputs, int lane) {
    const Streams* streams = &job->streams;
    const int type = stream_type(streams, POINTWISE_OUTPUT);
    const ulong first = stream_bits(streams, POINTWISE_A, &inputs->a, lane);
    const real a = stream_real(streams, POINTWISE_A, &inputs->a, lane);
    const real b = stream_real(streams, POINTWISE_B, &inputs->b, lane);
    const real c = stream_real(streams, POINTWISE_C, &inputs->c, lane);
    switch (operation_of(job)) {
        case OP_CAST: return cast_bits(stream_type(streams, POINTWISE_A), type, first);
        case OP_GATHER: return first;
        case OP_WHERE:
            return first != 0 ? stream_bits(streams, POINTWISE_B, &inputs->b, lane)
                              : stream_bits(streams, POINTWISE_C, &inputs->c, lane);
        case OP_EQUAL: return a == b;
        case OP_LESS: return a < b;
        case OP_LESS_OR_EQUAL: return a <= b;
        default: return bits_of_real(type, calculate(job, a, b, c));
    }
}

FUNCTION Vector gate_gradient(const Streams* streams, const Inputs* inputs) {
    Vector gradient = {{0}};
    FOR_EACH_LANE(lane) {
        const real a = stream_real(streams, POINTWISE_A, &inputs->a, lane);
        const real b = stream_real(streams, POINTWISE_B, &inputs->b, lane);
        const real c = stream_real(streams, POINTWISE_C, &inputs->c, lane);
        put_real(streams, POINTWISE_SECOND_OUTPUT, &gradient, lane,
                 logistic(b) * logistic(-b) * a * c);
    }
    return gradient;
}

FUNCTION void store_outputs(const Pointwise* job, Offsets at, const Inputs* inputs,
                            GLOBAL void* output, GLOBAL void* second_output) {
    const Streams* streams = &job->streams;
    Vector results = {{0}};
    FOR_EACH_LANE(lane) {
        put_in_lane(stream_type(streams, POINTWISE_OUTPUT), &results, lane,
                    evaluate(job, inputs, lane));
    }
    store_stream(streams, POINTWISE_OUTPUT, output, &at, &results);
    if (operation_of(job) != OP_GLU_GRADIENT) return;
    const Vector gradient = gate_gradient(streams, inputs);
    store_stream(streams, POINTWISE_SECOND_OUTPUT, second_output, &at, &gradient);
}

#define FOR_EACH_REPEAT(repeat, first, count)        \
    UNROLL                                           \
    for (int repeat = 0; repeat < REPEATS; ++repeat) \
        if ((first) + repeat * THREADS < (count))

KERNEL(THREADS)
evaluate_pointwise(const Pointwise job, BUFFER(void, output), BUFFER(const void, a),
                   BUFFER(const void, b), BUFFER(const void, c), BUFFER(void, second_output)) {
    const index_t first = group_in_grid() * (THREADS * REPEATS) + local_id();
    const index_t count = (index_t)job.streams.walk.count;
    Offsets at[REPEATS];
    Inputs inputs[REPEATS];
    FOR_EACH_REPEAT(repeat, first, count) {
        at[repeat] = locate_streams(&job.streams, first + repeat * THREADS);
        inputs[repeat] = load_inputs(&job, at[repeat], START_OF(a), START_OF(b), START_OF(c));
    }
    FOR_EACH_REPEAT(repeat, first, count) {
        store_outputs(&job, at[repeat], &inputs[repeat], START_OF(output), START_OF(second_output));
    }
}
