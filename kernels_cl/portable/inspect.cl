// Fills and summarises tensors of any type, for the tuner and the numerics checks. On the host,
// either would take far longer than the kernels that are being checked.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/portable/inspect.h"

typedef struct {
    long first;
    long end;
    long step;
} Range;

FUNCTION long thread_index() {
    return (long)group_id(0) * GROUP_SIZE + local_id();
}

// A GPU's threads take neighbouring elements; a CPU's take a stretch each.
FUNCTION Range own_range(long count) {
    const long threads = (long)group_count(0) * GROUP_SIZE;
    const long stretch = (count + threads - 1) / threads;
    Range range;
    range.first = DEVICE_IS_GPU ? thread_index() : thread_index() * stretch;
    range.end = DEVICE_IS_GPU || range.first + stretch > count ? count : range.first + stretch;
    range.step = DEVICE_IS_GPU ? threads : 1;
    return range;
}

// In [0, 1).
FUNCTION float uniform(long index, int seed) {
    ulong bits = ((ulong)index + ((ulong)seed << 40)) * 0x9e3779b97f4a7c15ul;
    bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93ul;
    return (float)(uint)(bits >> 48) / 65536.0f;
}

FUNCTION bool is_finite(real value) {
    return value - value == 0;
}

KERNEL(GROUP_SIZE)
fill(BUFFER(void, data), InspectedTensor tensor, int seed, float lowest, float width) {
    const Range range = own_range(tensor.count);
    for (long index = range.first; index < range.end; index += range.step) {
        store_element(tensor.type, START_OF(data), index, lowest + width * uniform(index, seed));
    }
}

KERNEL(GROUP_SIZE)
summarise(BUFFER(const void, data), BUFFER(const void, other), InspectedTensor tensor,
          BUFFER(PartialSummary, summaries)) {
    GLOBAL PartialSummary* summaries = START_OF(summaries);
    PartialSummary summary = {INFINITY, -INFINITY, 0, 0, 0, 0, 0};
    const Range range = own_range(tensor.count);
    for (long index = range.first; index < range.end; index += range.step) {
        long offset = 0;
        long rest = index;
        for (int axis = tensor.rank - 1; axis > 0; --axis) {
            offset += rest % tensor.lengths[axis] * tensor.strides[axis];
            rest /= tensor.lengths[axis];
        }
        offset += rest * tensor.strides[0];

        const real value = load_element(tensor.type, START_OF(data), offset);
        const real rival = load_element(tensor.type, START_OF(other), offset);
        if (is_finite(value) != is_finite(rival)) {
            summary.squared_error = INFINITY;
        } else if (is_finite(value)) {
            summary.squared_error += (float)((value - rival) * (value - rival));
        }
        if (value != value) {
            ++summary.nans;
        } else if (!is_finite(value)) {
            ++summary.infinities;
        } else {
            summary.lowest = fmin(summary.lowest, (float)value);
            summary.highest = fmax(summary.highest, (float)value);
            summary.sum += (float)value;
            summary.squares += (float)(value * value);
        }
    }
    summaries[thread_index()] = summary;
}
