// Every element-wise operation: filling, scaling, combining two tensors, activations and their
// gradients, and batch-norm inference.
//
// A thread makes REPEATS vectors of LANES outputs. The thread starts all their loads before it uses
// any, which keeps memory busy, and prepares batch norm's parameters once for all of them.
#include "kernels_cl/common/activation.cl"
#include "kernels_cl/common/elementwise.h"
#include "kernels_cl/common/factors.cl"
#include "kernels_cl/common/walk.cl"

#define OUTPUT 0
#define MAX_TENSORS 6
#define MAX_STREAMS 3  // Inputs that are read anew for each vector.

// The rest of elementwise::Scalars on the host.
typedef struct {
    real epsilon;
    real activation_alpha;
    real activation_beta;
    real activation_gamma;
} Parameters;

typedef struct {
    Variant variant;
    Factors factors;
    real epsilon;
    Activation activation;
    GLOBAL const void* buffers[MAX_TENSORS];
} Operation;

FUNCTION int type_of(const Variant* variant, int tensor) {
    return variant->types >> TYPE_BITS * tensor & ((1 << TYPE_BITS) - 1);
}

FUNCTION bool broadcasts(const Operation* operation, int tensor) {
    return (operation->variant.broadcasts >> tensor & 1) != 0;
}

FUNCTION Vector load_input(const Operation* operation, int tensor, index_t offset) {
    return load_vector(type_of(&operation->variant, tensor),
                       broadcasts(operation, tensor) ? 1 : LANES, operation->buffers[tensor],
                       offset);
}

FUNCTION number input_lane(const Operation* operation, int tensor, const Vector* vector, int lane) {
    return number_lane(type_of(&operation->variant, tensor), vector,
                       broadcasts(operation, tensor) ? 0 : lane);
}

FUNCTION int stream_count(int formula) {
    if (formula == FORMULA_FILL) return 0;
    if (formula == FORMULA_GRADIENT) return 3;
    return formula >= FORMULA_ADD && formula <= FORMULA_MAXIMUM ? 2 : 1;
}

enum { SCALE = 2, BIAS, MEAN, SPREAD };  // Batch norm's parameters, among the tensors.

FUNCTION real inverse_of(const Operation* operation, real spread) {
    return operation->variant.formula == FORMULA_NORMALIZE
               ? rsqrt(fabs(spread) + operation->epsilon)
               : spread;
}

FUNCTION void load_normalizations(const Operation* operation, const Offsets* at,
                                  Normalization* normalizations) {
    const Vector scale = load_input(operation, SCALE, at->in[SCALE]);
    const Vector bias = load_input(operation, BIAS, at->in[BIAS]);
    const Vector mean = load_input(operation, MEAN, at->in[MEAN]);
    const Vector spread = load_input(operation, SPREAD, at->in[SPREAD]);
    FOR_EACH_LANE(lane) {
        const real inverse = inverse_of(operation, input_lane(operation, SPREAD, &spread, lane));
        normalizations[lane].mean = input_lane(operation, MEAN, &mean, lane);
        normalizations[lane].gain = input_lane(operation, SCALE, &scale, lane) * inverse;
        normalizations[lane].shift = input_lane(operation, BIAS, &bias, lane);
    }
}

// The minimum and the maximum let a NaN through from either side.
FUNCTION number combine(int formula, number a, number b) {
    switch (formula) {
        case FORMULA_ADD: return plus(a, b);
        case FORMULA_MULTIPLY: return times(a, b);
        case FORMULA_MINIMUM: return a < b || a != a ? a : b;
        case FORMULA_MAXIMUM: return a > b || a != a ? a : b;
        default: return a;
    }
}

FUNCTION number evaluate(const Operation* operation, const Vector* streams,
                         const Normalization* normalizations, int lane) {
    const int formula = operation->variant.formula;
    const number a = input_lane(operation, 1, &streams[0], lane);
    const number b = input_lane(operation, 2, &streams[1], lane);
    const number combined =
        combine(formula, times(operation->factors.first, a), times(operation->factors.second, b));
#if COMPUTE_IN_INTEGERS
    return combined;
#else
    if (formula == FORMULA_GRADIENT) {
        const real y = input_lane(operation, 3, &streams[2], lane);
        return activation_gradient(operation->activation, b, y, a);
    }
    return activate(operation->activation,
                    formula >= FORMULA_NORMALIZE ? normalized(normalizations[lane], a) : combined);
#endif
}

FUNCTION void store_output(const Operation* operation, index_t offset, const Vector* streams,
                           const Normalization* normalizations) {
    const int type = type_of(&operation->variant, OUTPUT);
    GLOBAL void* output = (GLOBAL void*)operation->buffers[OUTPUT];
#if COMPUTE_IN_INTEGERS
    if (operation->variant.formula == FORMULA_FILL) {
        Vector pattern;
        UNROLL
        for (int word = 0; word < VECTOR_WORDS; ++word) {
            pattern.words[word] = word % 2 ? operation->factors.second : operation->factors.first;
        }
        store_vector(type, LANES, output, offset, &pattern);
        return;
    }
#endif
    number values[LANES];
    FOR_EACH_LANE(lane) values[lane] = evaluate(operation, streams, normalizations, lane);
    store_blended(type, output, offset, values, operation->variant.blends, operation->factors.old);
}

FUNCTION void map_place(const Operation* operation, const Sweep* sweep, index_t place) {
    const Variant* variant = &operation->variant;
    const Offsets at = locate(&sweep->walk, variant->rank, place);
    const index_t places_left = (index_t)sweep->walk.count - place;

    Vector streams[REPEATS][MAX_STREAMS] = {{{{0}}}};
    UNROLL
    for (int repeat = 0; repeat < REPEATS; ++repeat) {
        if (repeat * (long)sweep->span >= places_left) continue;
        UNROLL
        for (int tensor = 1; tensor <= MAX_STREAMS; ++tensor) {
            if (tensor > stream_count(variant->formula)) continue;
            streams[repeat][tensor - 1] = load_input(
                operation, tensor, at.in[tensor] + repeat * (index_t)sweep->span_strides[tensor]);
        }
    }
    Normalization normalizations[LANES];
    if (variant->formula >= FORMULA_NORMALIZE) load_normalizations(operation, &at, normalizations);
    UNROLL
    for (int repeat = 0; repeat < REPEATS; ++repeat) {
        if (repeat * (long)sweep->span >= places_left) continue;
        store_output(operation, at.in[OUTPUT] + repeat * (index_t)sweep->span_strides[OUTPUT],
                     streams[repeat], normalizations);
    }
}

#ifdef SAVES_ESTIMATES
#define SAVED_PARAMETERS \
    , const long features, BUFFER(void, saved_mean), BUFFER(void, saved_inverse)

FUNCTION void save_estimate(const Operation* operation, index_t feature, GLOBAL void* saved_mean,
                            GLOBAL void* saved_inverse) {
    const int mean_type = type_of(&operation->variant, MEAN);
    const int spread_type = type_of(&operation->variant, SPREAD);
    const real mean = load_element(mean_type, operation->buffers[MEAN], feature);
    const real spread = load_element(spread_type, operation->buffers[SPREAD], feature);
    store_element(mean_type, saved_mean, feature, mean);
    store_element(spread_type, saved_inverse, feature, inverse_of(operation, spread));
}
#else
#define SAVED_PARAMETERS
#endif

KERNEL(THREADS)
map_elements(const Sweep sweep, const Variant given, const Factors factors,
             const Parameters parameters, BUFFER(void, output), BUFFER(const void, first),
             BUFFER(const void, second), BUFFER(const void, third), BUFFER(const void, fourth),
             BUFFER(const void, fifth) SAVED_PARAMETERS) {
#ifdef FORMULA
    const Variant variant = {FORMULA, ACTIVATION, BLENDS, TYPES, BROADCASTS, RANK};
#else
    const Variant variant = given;
#endif
    const Operation operation = {
        variant,
        factors,
        parameters.epsilon,
        make_activation(variant.activation, type_of(&variant, OUTPUT), parameters.activation_alpha,
                        parameters.activation_beta, parameters.activation_gamma),
        {START_OF(output), START_OF(first), START_OF(second), START_OF(third), START_OF(fourth),
         START_OF(fifth)}};
    const index_t place = group_in_grid() * THREADS + local_id();
    if (place >= sweep.span) return;
    map_place(&operation, &sweep, place);
#ifdef SAVES_ESTIMATES
    for (long feature = place; feature < features; feature += sweep.span)
        save_estimate(&operation, feature, START_OF(saved_mean), START_OF(saved_inverse));
#endif
}
