// The CTC loss by the forward-backward algorithm, on logarithms of probabilities.
//
// An arrival (alpha or beta, in the literature) is the probability of reaching a state at some
// step, from the start or from the end, without that step's own label. So the two arrivals multiply
// to the derivative of the likelihood by that label's probability, and nothing is ever divided by a
// probability that may be 0.
//
// A softmax's sum divides every alignment alike. It is left out of the arrivals, where its rounding
// would add up over the steps, and joins the loss at the end.
//
// Defined by the solver: THREADS, WIDE_INDEX.
#include "kernels_cl/common/long_sum.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/ctc.h"

// Probabilities are held as logarithms of twice a float's precision.
FUNCTION CtcLogarithm one_if(bool is_certain) {
    const CtcLogarithm result = {is_certain ? 0 : -INFINITY, 0};
    return result;
}

// The logarithm first + second, exactly, by Knuth's two-sum.
FUNCTION CtcLogarithm exact_sum(float first, float second) {
    const float sum = first + second;
    const float taken = sum - first;
    const float error = (first - (sum - taken)) + (second - taken);
    const CtcLogarithm result = {sum, sum == -INFINITY ? 0 : error};
    return result;
}

// An impossible alignment stays so even beside a NaN, since it is no term of the likelihood.
FUNCTION CtcLogarithm product_of(CtcLogarithm first, CtcLogarithm second) {
    const CtcLogarithm sum = exact_sum(first.high, second.high);
    const float low = sum.low + (first.low + second.low);
    const float high = sum.high + low;
    const CtcLogarithm result = {high, low - (high - sum.high)};
    const bool is_zero = first.high == -INFINITY || second.high == -INFINITY || high == -INFINITY;
    return is_zero ? one_if(false) : result;
}

// The plain logarithm of first / second.
FUNCTION float log_ratio(CtcLogarithm first, CtcLogarithm second) {
    return (first.high - second.high) + (first.low - second.low);
}

// The result's low part may exceed half a unit of its high one, until it is next multiplied.
FUNCTION CtcLogarithm sum_of(CtcLogarithm first, CtcLogarithm second) {
    if (second.high == -INFINITY) return first;
    const float lead = log_ratio(first, second);
    const CtcLogarithm larger = lead > 0 ? first : second;
    CtcLogarithm sum = exact_sum(larger.high, log1p(exp(-fabs(lead))));
    sum.low += larger.low;
    return sum;
}

// Like group_barrier(), for writes to global memory. HIP's barrier covers those already.
#ifdef __OPENCL_VERSION__
#define group_global_barrier() barrier(CLK_GLOBAL_MEM_FENCE)
#else
#define group_global_barrier() group_barrier()
#endif

#define FROM_START 0
#define FROM_END 1

// What a group knows of its sample.
typedef struct {
    const Ctc* job;
    int index;
    CtcSample lengths;
    GLOBAL const void* input;
    GLOBAL char* workspace;
    GLOBAL const CtcState* states;
} Sample;

FUNCTION Sample sample_at(const Ctc* job, int index, GLOBAL const void* input,
                          GLOBAL char* workspace) {
    const Sample sample = {
        job,
        index,
        ((GLOBAL const CtcSample*)workspace)[index],
        input,
        workspace,
        (GLOBAL const CtcState*)(workspace + job->states_at) + (long)index * job->most_states};
    return sample;
}

FUNCTION index_t offset_in(const long* strides, const Sample* sample, int step, int label) {
    return step * (index_t)strides[0] + sample->index * (index_t)strides[1] +
           label * (index_t)strides[2];
}

FUNCTION float input_at(const Sample* sample, int step, int label) {
    return load_element(sample->job->type, sample->input,
                        offset_in(sample->job->input_strides, sample, step, label));
}

FUNCTION GLOBAL CtcNormalizer* normalizer_at(const Sample* sample, int step) {
    return (GLOBAL CtcNormalizer*)(sample->workspace + sample->job->normalizers_at) +
           (long)step * sample->job->batch + sample->index;
}

FUNCTION CtcNormalizer normalizer_of(const Sample* sample, int step) {
    CtcNormalizer normalizer = {0, 0};
    if (sample->job->takes_logits) normalizer = *normalizer_at(sample, step);
    return normalizer;
}

FUNCTION float probability_of(const Sample* sample, int step, int label) {
    const CtcNormalizer normalizer = normalizer_of(sample, step);
    return exp(input_at(sample, step, label) - normalizer.largest - normalizer.log_sum);
}

// The probability of a state's label, as yet not divided by the softmax's sum.
FUNCTION CtcLogarithm emission(const Sample* sample, int step, int state) {
    return exact_sum(input_at(sample, step, sample->states[state].label),
                     -normalizer_of(sample, step).largest);
}

FUNCTION GLOBAL CtcLogarithm* arrivals_of(const Sample* sample, int from, int step) {
    const Ctc* job = sample->job;
    return (GLOBAL CtcLogarithm*)(sample->workspace + job->arrivals_at) +
           (((long)from * job->batch + sample->index) * job->steps + step) * job->most_states;
}

FUNCTION GLOBAL CtcLogarithm* likelihood_of(const Sample* sample) {
    return (GLOBAL CtcLogarithm*)(sample->workspace + sample->job->likelihoods_at) + sample->index;
}

#define GROUP_SUM 0
#define GROUP_MAXIMUM 1

// An all-reduce, in which every thread of the group must take part.
FUNCTION float reduce_group(int kind, float value, LOCAL float* shared) {
    for (int distance = 1; distance < THREADS; distance *= 2) {
        shared[local_id()] = value;
        group_barrier();
        const float other = shared[local_id() ^ distance];
        value = kind == GROUP_SUM ? value + other : fmax(value, other);
        group_barrier();
    }
    return value;
}

// A thread adds 32 terms plainly between carries.
#define BLOCK_CLASSES (32 * THREADS)

// The terms that are 1 are counted apart, so that a nearly certain class keeps its tiny loss.
KERNEL(THREADS)
find_normalizers(const Ctc job, BUFFER(const void, input), BUFFER(char, workspace)) {
    LOCAL_STORAGE float shared[THREADS];
    const index_t row = min(group_in_grid(), (index_t)job.steps * job.batch - 1);
    const int step = (int)(row / job.batch);
    const Sample sample =
        sample_at(&job, (int)(row % job.batch), START_OF(input), START_OF(workspace));
    float largest = -INFINITY;
    for (int label = local_id(); label < job.classes; label += THREADS) {
        largest = fmax(largest, input_at(&sample, step, label));
    }
    largest = reduce_group(GROUP_MAXIMUM, largest, shared);
    int ones = 0;
    LongSum others = {0, 0};
    for (int start = local_id(); start < job.classes; start += BLOCK_CLASSES) {
        for (int label = start; label < min(start + BLOCK_CLASSES, job.classes); label += THREADS) {
            const float exponent = input_at(&sample, step, label) - largest;
            const int is_one = exponent == 0;
            ones += is_one;
            long_sum_defer(&others, exp(exponent) - is_one);
        }
        long_sum_carry(&others);
    }
    const float further_ones = reduce_group(GROUP_SUM, (float)ones, shared) - 1;
    const float excess = further_ones + reduce_group(GROUP_SUM, long_sum_total(others), shared);
    // A NaN in the sum must reach every class, as it does in the softmax.
    const CtcNormalizer normalizer = {excess == excess ? largest : excess, log1p(excess)};
    if (local_id() == 0) *normalizer_at(&sample, step) = normalizer;
}

// A departure is an arrival with its step's own label. Only those of two steps are kept.
FUNCTION GLOBAL CtcLogarithm* departures_of(const Sample* sample, int from, int step) {
    const Ctc* job = sample->job;
    return (GLOBAL CtcLogarithm*)(sample->workspace + job->departures_at) +
           (((long)from * job->batch + sample->index) * 2 + step % 2) * job->most_states;
}

// An alignment stays in its state, moves on, or skips a blank between two different labels.
FUNCTION CtcLogarithm arrival(const Sample* sample, int from, int earlier_step, int state) {
    GLOBAL const CtcLogarithm* departures = departures_of(sample, from, earlier_step);
    const int back = from == FROM_START ? -1 : 1;
    const int skipped = state + 2 * back;
    if ((uint)(state + back) >= (uint)sample->lengths.states) return departures[state];
    const bool may_skip = state % 2 == 1 && (uint)skipped < (uint)sample->lengths.states &&
                          sample->states[skipped].label != sample->states[state].label;
    const CtcLogarithm near = sum_of(departures[state], departures[state + back]);
    return may_skip ? sum_of(near, departures[skipped]) : near;
}

// A group takes one sample, from one of its ends.
KERNEL(THREADS)
align_labels(const Ctc job, BUFFER(const void, input), BUFFER(char, workspace),
             BUFFER(void, losses)) {
    const Sample sample = sample_at(&job, group_id(0), START_OF(input), START_OF(workspace));
    const int from = group_id(1);
    const int last_step = sample.lengths.steps - 1;
    const int last_state = sample.lengths.states - 1;
    LongSum log_sums = {0, 0};
    for (int done = 0; done <= last_step; ++done) {
        const int step = from == FROM_START ? done : last_step - done;
        long_sum_add(&log_sums, normalizer_of(&sample, step).log_sum);
        for (int state = local_id(); state <= last_state; state += THREADS) {
            const bool may_begin = (from == FROM_START ? state : last_state - state) < 2;
            const CtcLogarithm label = emission(&sample, step, state);
            const CtcLogarithm arrived =
                done > 0 ? arrival(&sample, from, from == FROM_START ? step - 1 : step + 1, state)
                         : one_if(may_begin);
            arrivals_of(&sample, from, step)[state] = arrived;
            departures_of(&sample, from, step)[state] = product_of(arrived, label);
        }
        group_global_barrier();
    }
    if (from == FROM_START && local_id() == 0) {
        const CtcLogarithm likelihood =
            last_step < 0 ? one_if(true) : arrival(&sample, from, last_step, last_state);
        *likelihood_of(&sample) = likelihood;
        store_element(job.type, START_OF(losses), sample.index,
                      (log_sums.rounded - likelihood.high) + (log_sums.remainder - likelihood.low));
    }
}

// Each state's term of the gradient at one step takes the place of its arrival from the end.
typedef union {
    CtcLogarithm arrival;
    struct {
        float posterior;  // The fraction of the likelihood that passes through the state.
        float slope;      // The posterior's derivative by its label's probability.
    } logarithms;
    float term;
} StateGradient;

FUNCTION GLOBAL StateGradient* state_gradients_of(const Sample* sample, int step) {
    return (GLOBAL StateGradient*)arrivals_of(sample, FROM_END, step);
}

// Stores the terms, and returns what to divide them by. The posteriors of a step add up to 1 but
// for the rounding of all the other steps, so dividing by their sum keeps that from growing with
// the input.
FUNCTION float find_terms(const Sample* sample, int step, int states, LOCAL float* shared) {
    GLOBAL StateGradient* gradients = state_gradients_of(sample, step);
    const CtcLogarithm likelihood = *likelihood_of(sample);
    float largest = -INFINITY;
    for (int state = local_id(); state < states; state += THREADS) {
        const CtcLogarithm slope =
            product_of(arrivals_of(sample, FROM_START, step)[state], gradients[state].arrival);
        const float posterior =
            log_ratio(product_of(slope, emission(sample, step, state)), likelihood);
        gradients[state].logarithms.posterior = posterior;
        gradients[state].logarithms.slope = log_ratio(slope, likelihood);
        largest = fmax(largest, posterior);
    }
    largest = reduce_group(GROUP_MAXIMUM, largest, shared);
    LongSum sum = {0, 0};
    for (int state = local_id(); state < states; state += THREADS) {
        const float posterior = exp(gradients[state].logarithms.posterior - largest);
        long_sum_add(&sum, posterior);
        gradients[state].term = sample->job->takes_logits
                                    ? posterior
                                    : exp(gradients[state].logarithms.slope - largest);
    }
    return reduce_group(GROUP_SUM, long_sum_total(sum), shared);
}

// One thread sums all the states of a label, in their order, so there are no atomics.
FUNCTION float gradient_of(const Sample* sample, int step, int first_state, float divisor) {
    LongSum sum = {0, 0};
    for (int state = first_state; state != CTC_NO_STATE; state = sample->states[state].next_alike)
        long_sum_add(&sum, state_gradients_of(sample, step)[state].term);
    const int label = sample->states[first_state].label;
    return (sample->job->takes_logits ? probability_of(sample, step, label) : 0) -
           long_sum_total(sum) / divisor;
}

// A group takes one step of one sample: first as if no class were a label, and then the labels.
KERNEL(THREADS)
differentiate_loss(const Ctc job, BUFFER(const void, input), BUFFER(char, workspace),
                   BUFFER(void, gradients)) {
    LOCAL_STORAGE float shared[THREADS];
    const bool has_row = group_in_grid() < (index_t)job.steps * job.batch;
    const int step = (int)(group_in_grid() / job.batch);
    const Sample sample =
        sample_at(&job, (int)(group_in_grid() % job.batch), START_OF(input), START_OF(workspace));
    const bool is_in_input = step < sample.lengths.steps;
    for (int label = local_id(); has_row && label < job.classes; label += THREADS) {
        store_element(job.type, START_OF(gradients),
                      offset_in(job.gradient_strides, &sample, step, label),
                      is_in_input && job.takes_logits ? probability_of(&sample, step, label) : 0);
    }
    const int states = is_in_input ? sample.lengths.states : 0;
    const float divisor = find_terms(&sample, step, states, shared);
    group_global_barrier();
    for (int state = local_id(); state < states; state += THREADS) {
        if (!sample.states[state].is_first) continue;
        store_element(job.type, START_OF(gradients),
                      offset_in(job.gradient_strides, &sample, step, sample.states[state].label),
                      gradient_of(&sample, step, state, divisor));
    }
}
