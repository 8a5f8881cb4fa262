// Batch norm's passes over the data, on a CPU.
//
// A group has a block of features and a part of their samples, and reads it as lines of
// neighbouring elements. With channels last (ACROSS) a line is one sample of every feature of the
// block, and each lane of each vector has a feature of its own. With channels first the block is
// one feature, and all lanes work on its samples.
#pragma once

#include "kernels_cl/cpu/vectors.cl"
// It must come second, since the first chooses the type of an index.
#include "kernels_cl/common/batch_norm/features.cl"

#define BLOCK_LANES (ACROSS ? MAX_CPU_SEATS : WIDTH)

// A lane adds up this many samples at most, which keeps its rounding errors small.
#define CHUNK (ACROSS ? 1024 : 1024 * WIDTH)

#define PASS_MOMENTS 0
#define PASS_SUMS 1
#define PASS_NORMALIZE 2
#define PASS_DIFFERENTIATE 3

typedef union {
    Vector vectors[BLOCK_LANES / WIDTH];
    float lanes[BLOCK_LANES];
} Lanes;

typedef struct {
    index_t first_feature;
    int features;
    int part;
    index_t origin;  // Of the first feature in the data.
    index_t begin;   // The part's samples.
    index_t end;

    Lanes mean;  // Or the pivot, while the moments are taken.
    Lanes gain;
    Lanes shift;
    Lanes first;  // The two sums, and then the level and the slope that come of them.
    Lanes second;
} Block;

FUNCTION void open_block(const BatchNorm* shape, Block* block) {
    const index_t seats = 1 << shape->column_bits;
    block->first_feature = group_in_grid() * seats;
    block->features = (int)min(seats, shape->features.count - block->first_feature);
    block->part = group_id(2);
    block->origin = locate_feature(shape, block->first_feature).in[NORM_X];
    block->begin = block->part * shape->part_length;
    block->end = min(block->begin + shape->part_length, shape->samples.count);
}

FUNCTION void set_seat(Lanes* values, int seat, float value) {
    if (ACROSS) {
        values->lanes[seat] = value;
    } else {
        values->vectors[0] = value;
    }
}

FUNCTION float seat_total(const Lanes* values, int seat) {
    if (ACROSS) return values->lanes[seat];
    float total = 0;
    for (int lane = 0; lane < WIDTH; ++lane) total += values->lanes[lane];
    return total;
}

// The one activation here is the clamp.
FUNCTION Vector clamped(Activation activation, Vector z) {
    if (activation.mode == ACTIVATION_IDENTITY) return z;
    const Vector capped = z > activation.beta ? (Vector)activation.beta : z;
    return capped < activation.alpha ? (Vector)activation.alpha : capped;
}

FUNCTION Vector clamped_gradient(Activation activation, Vector z, Vector dy) {
    if (activation.mode == ACTIVATION_IDENTITY) return dy;
    return z > activation.alpha && z <= activation.beta ? dy : (Vector)0;
}

FUNCTION void visit_vector(int pass, const Job* job, Block* block, int column, index_t offset,
                           int count) {
    const Vector mean = block->mean.vectors[column];
    const Vector distance = load_some(job->x, offset, count, mean) - mean;
    Vector* first = &block->first.vectors[column];
    Vector* second = &block->second.vectors[column];
    if (pass == PASS_MOMENTS) {
        *first += distance;
        *second += distance * distance;
        return;
    }
    const Vector gain = block->gain.vectors[column];
    const Vector z = distance * gain + block->shift.vectors[column];
    if (pass == PASS_NORMALIZE) {
        store_some(job->output, offset, count, clamped(activation_of(job), z));
        return;
    }
    const Vector dy = clamped_gradient(activation_of(job), z, load_some(job->dy, offset, count, 0));
    if (pass == PASS_SUMS) {
        *first += dy;
        *second += dy * distance;
    } else {
        store_some(job->output, offset, count, gain * dy - (*first + *second * distance));
    }
}

FUNCTION index_t offset_of(const Job* job, const Block* block, index_t sample) {
    return block->origin + locate(&job->shape->samples, ACROSS ? 1 : 2, sample).in[NORM_X];
}

FUNCTION void sweep(int pass, const Job* job, Block* block, index_t begin, index_t end) {
    const index_t run = job->shape->samples.axes[0].length;
    for (index_t sample = begin; sample < end;) {
        const index_t offset = offset_of(job, block, sample);
        const int length = ACROSS ? block->features : (int)min(run - sample % run, end - sample);
        int done = 0;
        for (; done + WIDTH <= length; done += WIDTH) {
            visit_vector(pass, job, block, ACROSS ? done / WIDTH : 0, offset + done, WIDTH);
        }
        if (done < length) {
            visit_vector(pass, job, block, ACROSS ? done / WIDTH : 0, offset + done, length - done);
        }
        sample += ACROSS ? 1 : length;
    }
}

// It takes the chunks last to first, and so starts with what the caches still hold.
FUNCTION void write_outputs(int pass, const Job* job, Block* block) {
    for (index_t end = block->end; end > block->begin; end -= CHUNK) {
        sweep(pass, job, block, max(end - CHUNK, block->begin), end);
    }
}
