// Im2col on a CPU: copies part of a correlation's input into a small dense matrix of floats, with
// zeros for the padding. After that the multiply knows nothing of layout, type, stride or
// direction.
//
// An element's offset and coordinates are sums of a part from its m and a part from its k. The copy
// goes along M or along K, whichever is denser in memory, a run at a time: a run is consecutive
// indices that differ only in their fastest coordinate. Each index of the other side is a row of
// the copy.
#pragma once

#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/vectors.cl"

// How the rows, or K, move through the input.
typedef struct {
    const IndexShape* indices;
    index_t outer_stride;
    int steps[SPATIAL_AXES];
    int origin[SPATIAL_AXES];
} Walk;

FUNCTION Walk walk_of_rows(const Correlation* shape, const IndexShape* rows) {
    const Axis* axes = shape->axes;
    const Walk walk = {rows,
                       shape->input.outer,
                       {axes[0].stride, axes[1].stride, axes[2].stride},
                       {-axes[0].padding, -axes[1].padding, -axes[2].padding}};
    return walk;
}

FUNCTION Walk walk_of_k(const Correlation* shape, const IndexShape* k) {
    const Axis* axes = shape->axes;
    const Walk walk = {
        k, shape->input.inner, {axes[0].dilation, axes[1].dilation, axes[2].dilation}, {0, 0, 0}};
    return walk;
}

// These two are what the fastest coordinate adds to the last coordinate, and to the offset.
FUNCTION int column_step(const Walk* walk) {
    return has_fast_outer(walk->indices) ? 0 : walk->steps[2];
}

FUNCTION index_t run_stride(const Correlation* shape, const Walk* walk) {
    return has_fast_outer(walk->indices) ? walk->outer_stride
                                         : walk->steps[2] * shape->input.spatial[2];
}

// What one row or one k adds to an element's offset and coordinates.
typedef struct {
    index_t offset;
    int coordinates[SPATIAL_AXES];
    int run_length;
} Part;

FUNCTION Part part_of(const Correlation* shape, const Walk* walk, int index) {
    const IndexShape* indices = walk->indices;
    const Position at = decompose(index, indices);
    Part part;
    part.offset = at.outer * walk->outer_stride;
    FOR_EACH_SPATIAL_AXIS(axis) {
        part.coordinates[axis] = walk->origin[axis] + at.spatial[axis] * walk->steps[axis];
        part.offset += part.coordinates[axis] * shape->input.spatial[axis];
    }
    part.run_length = rest_of_run(indices, at);
    return part;
}

// With few channels, decomposing every index would cost as much as the multiply.
FUNCTION void list_parts(Part* parts, const Correlation* shape, const Walk* walk, Range range) {
    const int step = column_step(walk);
    const index_t stride = run_stride(shape, walk);
    for (int i = 0; i < range.count;) {
        const Part start = part_of(shape, walk, range.first + i);
        const int length = min(start.run_length, range.count - i);
        NO_UNROLL
        for (int along = 0; along < length; ++along, ++i) {
            const int* at = start.coordinates;
            const Part part = {start.offset + along * stride,
                               {at[0], at[1], at[2] + along * step},
                               start.run_length - along};
            parts[i] = part;
        }
    }
}

FUNCTION void copy_four(float* to, global const void* input, index_t from) {
    float values[4];
    UNROLL
    for (int i = 0; i < 4; ++i) values[i] = load_element(TYPE, input, from + i);
    vstore4(vload4(0, values), 0, to);
}

// A run's last vector overlaps the one before it.
FUNCTION void copy_run(float* to, global const void* input, index_t from, index_t stride,
                       int count) {
    if (stride != 1 || count < 4) {
        NO_UNROLL
        for (int i = 0; i < count; ++i) to[i] = load_element(TYPE, input, from + i * stride);
        return;
    }
    if (count < WIDTH) {
        UNROLL
        for (int i = 0; i < WIDTH; i += 4) {
            const int start = min(i, count - 4);
            copy_four(to + start, input, from + start);
        }
        return;
    }
    const long last = count - WIDTH;
#pragma unroll 2
    for (long i = 0; i < last; i += WIDTH)
        ((LooseVector*)(to + i))->lanes = load_vector(input, from + i);
    ((LooseVector*)(to + last))->lanes = load_vector(input, from + last);
}

// Copies a run whose elements lie `step` columns and `stride` elements apart, some in the padding.
OUT_OF_LINE void copy_padded_run(float* to, const Axis* axes, global const void* input, Part at,
                                 int step, index_t stride) {
    const int count = at.run_length;
    const int column = at.coordinates[2];
    const bool row_exists = is_within(at.coordinates[0], axes[0].input) &&
                            is_within(at.coordinates[1], axes[1].input) &&
                            (step != 0 || is_within(column, axes[2].input));
    int begin = 0;
    int end = row_exists ? count : 0;
    while (begin < end && !is_within(column + begin * step, axes[2].input)) ++begin;
    while (begin < end && !is_within(column + (end - 1) * step, axes[2].input)) --end;
    for (int i = 0; i < count; ++i) to[i] = 0;
    copy_run(to + begin, input, at.offset + begin * stride, stride, end - begin);
}

// One run, which is copied for each of some rows.
typedef struct {
    global const void* input;
    const Axis* axes;
    Part start;
    int step;        // In the last coordinate.
    index_t stride;  // In the input.
    float* to;       // In the first row.
    int pitch;
    const Part* rows;
} Copy;

FUNCTION Part start_in_row(const Copy* copy, int row) {
    Part start = copy->start;
    start.offset += copy->rows[row].offset;
    FOR_EACH_SPATIAL_AXIS(axis) {
        start.coordinates[axis] += copy->rows[row].coordinates[axis];
    }
    return start;
}

// Whether the run starts in the input, with `columns` more of the input's row after that.
FUNCTION bool is_inside(const Copy* copy, int row, int columns) {
    const Part start = start_in_row(copy, row);
    return is_within(start.coordinates[0], copy->axes[0].input) &&
           is_within(start.coordinates[1], copy->axes[1].input) &&
           is_within(start.coordinates[2], max(copy->axes[2].input - columns, 0));
}

FUNCTION void copy_row(const Copy* copy, int row) {
    const Part start = start_in_row(copy, row);
    float* to = copy->to + row * copy->pitch;
    if (is_inside(copy, row, (start.run_length - 1) * copy->step)) {
        copy_run(to, copy->input, start.offset, copy->stride, start.run_length);
    } else {
        copy_padded_run(to, copy->axes, copy->input, start, copy->step, copy->stride);
    }
}

FUNCTION void copy_each_row(const Copy* copy, int count) {
    const int length = copy->start.run_length;
    const int fetched = copy->stride == 1 && length >= CACHE_LINE_ELEMENTS ? length : 0;
    for (int row = 0; row < count; ++row) {
        const index_t later = start_in_row(copy, min(row + LINES_AHEAD, count - 1)).offset;
        NO_UNROLL
        for (int i = 0; i < fetched; i += CACHE_LINE_ELEMENTS) fetch_ahead(copy->input, later + i);
        copy_row(copy, row);
    }
}

FUNCTION int whole_vectors(int length) {
    return (length + WIDTH - 1) / WIDTH * WIDTH;
}

// The next run overwrites what is too much.
FUNCTION void copy_whole_vectors(const Copy* copy, int first_row, int end_row) {
    for (int i = 0; i < copy->start.run_length; i += WIDTH) {
#pragma unroll 4
        for (int row = first_row; row < end_row; ++row) {
            ((LooseVector*)(copy->to + row * copy->pitch + i))->lanes =
                load_vector(copy->input, start_in_row(copy, row).offset + i);
        }
    }
}

// For a short run along a dense row, as a first layer has, the checks would cost more than the
// copy. Rows that lie between two which are inside the input need none.
FUNCTION void copy_short_rows(const Copy* copy, int count) {
    const int columns = whole_vectors(copy->start.run_length) - 1;
    for (int row = 0; row < count;) {
        if (!is_inside(copy, row, columns)) {
            copy_row(copy, row++);
            continue;
        }
        int end = min(row + copy->rows[row].run_length, count);
        while (!is_inside(copy, end - 1, columns)) --end;
        copy_whole_vectors(copy, row, end);
        row = end;
    }
}

// Fills a row of `matrix` for each of `rows`, with the elements for `range` of `walk`.
FUNCTION void gather(float* matrix, int pitch, const Correlation* shape, global const void* input,
                     index_t origin, const Part* rows, int row_count, const Walk* walk,
                     Range range) {
    for (int done = 0; done < range.count;) {
        Part start = part_of(shape, walk, range.first + done);
        start.offset += origin;
        start.run_length = min(start.run_length, range.count - done);
        const Copy copy = {
            input,         shape->axes, start, column_step(walk), run_stride(shape, walk),
            matrix + done, pitch,       rows};
        const bool is_short = start.run_length <= 2 * CACHE_LINE_ELEMENTS &&
                              done + whole_vectors(start.run_length) <= pitch;
        if (is_short && copy.step == 1 && copy.stride == 1) {
            copy_short_rows(&copy, row_count);
        } else {
            copy_each_row(&copy, row_count);
        }
        done += start.run_length;
    }
}
