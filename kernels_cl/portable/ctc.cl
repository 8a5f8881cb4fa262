// The CTC loss by the forward-backward algorithm, on logarithms of probabilities.
//
// An arrival is the probability of reaching a state at some step, from the start or from the end,
// without that step's own label. So the two arrivals multiply to the derivative of the likelihood
// by that label's probability, and nothing is ever divided by a probability that may be 0.
//
// Defined by the solver: THREADS, WIDE_INDEX.
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/ctc.h"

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

FUNCTION GLOBAL float* normalizer_of(const Sample* sample, int step) {
    return (GLOBAL float*)(sample->workspace + sample->job->normalizers_at) +
           (long)step * sample->job->batch + sample->index;
}

FUNCTION float log_probability(const Sample* sample, int step, int label) {
    return input_at(sample, step, label) -
           (sample->job->takes_logits ? *normalizer_of(sample, step) : 0);
}

FUNCTION GLOBAL CtcLogarithm* arrivals_of(const Sample* sample, int from, int step) {
    const Ctc* job = sample->job;
    return (GLOBAL CtcLogarithm*)(sample->workspace + job->arrivals_at) +
           (((long)from * job->batch + sample->index) * job->steps + step) * job->most_states;
}

FUNCTION GLOBAL CtcLogarithm* likelihood_of(const Sample* sample) {
    return (GLOBAL CtcLogarithm*)(sample->workspace + sample->job->likelihoods_at) + sample->index;
}

FUNCTION float add_logarithms(float first, float second) {
    const float larger = first > second ? first : second;
    const float smaller = first > second ? second : first;
    return smaller == -INFINITY ? larger : larger + log1p(exp(smaller - larger));
}

KERNEL(THREADS) find_normalizers(const Ctc job, GLOBAL const void* input, GLOBAL char* workspace) {
    LOCAL_STORAGE float shared[THREADS];
    const index_t row = min(group_in_grid(), (index_t)job.steps * job.batch - 1);
    const int step = (int)(row / job.batch);
    const Sample sample = sample_at(&job, (int)(row % job.batch), input, workspace);
    float largest = -FLT_MAX;
    for (int label = local_id(); label < job.classes; label += THREADS) {
        largest = fmax(largest, input_at(&sample, step, label));
    }
    float sum = 0;
    for (int label = local_id(); label < job.classes; label += THREADS) {
        sum += exp(input_at(&sample, step, label) - largest);
    }
    shared[local_id()] = largest + log(sum);
    for (int distance = THREADS / 2; distance > 0; distance /= 2) {
        group_barrier();
        if (local_id() < distance) {
            shared[local_id()] = add_logarithms(shared[local_id()], shared[local_id() + distance]);
        }
    }
    if (local_id() == 0) *normalizer_of(&sample, step) = shared[0];
}

FUNCTION CtcLogarithm one_if(bool is_certain) {
    const CtcLogarithm result = {is_certain ? 0 : -INFINITY, 0};
    return result;
}

// The product of two probabilities, the second given by a plain logarithm.
FUNCTION CtcLogarithm product_of(CtcLogarithm first, float second) {
    const float sum = first.rest + second;
    const float whole = rint(sum);
    const CtcLogarithm result = {first.whole + whole, sum == -INFINITY ? 0 : sum - whole};
    return result;
}

FUNCTION CtcLogarithm sum_of(CtcLogarithm first, CtcLogarithm second) {
    if (second.whole == -INFINITY) return first;
    const float lead = (first.whole - second.whole) + (first.rest - second.rest);
    return product_of(lead > 0 ? first : second, log1p(exp(-fabs(lead))));
}

// With the step's own label.
FUNCTION CtcLogarithm departure(const Sample* sample, int from, int step, int state) {
    if (state < 0 || state >= sample->lengths.states) return one_if(false);
    return product_of(arrivals_of(sample, from, step)[state],
                      log_probability(sample, step, sample->states[state].label));
}

// An alignment stays in its state, moves on, or skips a blank between two different labels.
FUNCTION CtcLogarithm arrival(const Sample* sample, int from, int earlier_step, int state) {
    const int back = from == FROM_START ? -1 : 1;
    const int skipped = state + 2 * back;
    const bool may_skip = state % 2 == 1 && skipped >= 0 && skipped < sample->lengths.states &&
                          sample->states[skipped].label != sample->states[state].label;
    const CtcLogarithm near = sum_of(departure(sample, from, earlier_step, state),
                                     departure(sample, from, earlier_step, state + back));
    return may_skip ? sum_of(near, departure(sample, from, earlier_step, skipped)) : near;
}

// A group takes one sample, from one of its ends.
KERNEL(THREADS)
align_labels(const Ctc job, GLOBAL const void* input, GLOBAL char* workspace, GLOBAL void* losses) {
    const Sample sample = sample_at(&job, group_id(0), input, workspace);
    const int from = group_id(1);
    const int last_step = sample.lengths.steps - 1;
    const int last_state = sample.lengths.states - 1;
    for (int done = 0; done <= last_step; ++done) {
        const int step = from == FROM_START ? done : last_step - done;
        for (int state = local_id(); state <= last_state; state += THREADS) {
            const bool may_begin = (from == FROM_START ? state : last_state - state) < 2;
            arrivals_of(&sample, from, step)[state] =
                done > 0 ? arrival(&sample, from, from == FROM_START ? step - 1 : step + 1, state)
                         : one_if(may_begin);
        }
        group_global_barrier();
    }
    if (from == FROM_START && local_id() == 0) {
        const CtcLogarithm likelihood =
            last_step < 0 ? one_if(true) : arrival(&sample, from, last_step, last_state);
        *likelihood_of(&sample) = likelihood;
        store_element(job.type, losses, sample.index, -(likelihood.whole + likelihood.rest));
    }
}

// One thread sums all the states of a label, in their order, so there are no atomics.
FUNCTION float gradient_of(const Sample* sample, int step, int first_state) {
    const bool takes_logits = sample->job->takes_logits;
    const float own =
        takes_logits ? log_probability(sample, step, sample->states[first_state].label) : 0;
    float gradient = takes_logits ? exp(own) : 0;
    const CtcLogarithm likelihood = *likelihood_of(sample);
    for (int state = first_state; state != CTC_NO_STATE; state = sample->states[state].next_alike) {
        const CtcLogarithm before = arrivals_of(sample, FROM_START, step)[state];
        const CtcLogarithm after = arrivals_of(sample, FROM_END, step)[state];
        gradient -= exp((before.whole + after.whole - likelihood.whole) + own +
                        (before.rest + after.rest - likelihood.rest));
    }
    return gradient;
}

// A group takes one step of one sample: first as if no class were a label, and then the labels.
KERNEL(THREADS)
differentiate_loss(const Ctc job, GLOBAL const void* input, GLOBAL char* workspace,
                   GLOBAL void* gradients) {
    const bool has_row = group_in_grid() < (index_t)job.steps * job.batch;
    const int step = (int)(group_in_grid() / job.batch);
    const Sample sample = sample_at(&job, (int)(group_in_grid() % job.batch), input, workspace);
    const bool is_heard = step < sample.lengths.steps;
    for (int label = local_id(); has_row && label < job.classes; label += THREADS) {
        store_element(
            job.type, gradients, offset_in(job.gradient_strides, &sample, step, label),
            is_heard && job.takes_logits ? exp(log_probability(&sample, step, label)) : 0);
    }
    group_global_barrier();
    for (int state = local_id(); is_heard && state < sample.lengths.states; state += THREADS) {
        if (!sample.states[state].is_first) continue;
        store_element(job.type, gradients,
                      offset_in(job.gradient_strides, &sample, step, sample.states[state].label),
                      gradient_of(&sample, step, state));
    }
}
