// Copies part of a correlation's input into a small dense matrix of floats, with zeros for the
// padding. After that the multiply knows nothing of layout, type, stride or direction.
//
// One function copies runs along the rows or along K, whichever is denser in memory. The
// numbers of the other side are the matrix's lines.
#pragma once

#include "kernels_cl/cpu/convolution/walk.cl"

FUNCTION void copy_four(float* to, global const void* input, index_t from) {
    float values[4];
    UNROLL
    for (int i = 0; i < 4; ++i) values[i] = load_element(TYPE, input, from + i);
    vstore4(vload4(0, values), 0, to);
}

// The last of the pieces in which a run is copied overlaps the one before it.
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

// One run of numbers, which is copied for each of some lines.
typedef struct {
    global const void* input;
    const Axis* axes;
    Part start;
    int step;        // In the last coordinate.
    index_t stride;  // In the input.
    float* to;       // In the first line.
    int pitch;
    const Part* lines;
} Copy;

FUNCTION Part start_in_line(const Copy* copy, int line) {
    Part start = copy->start;
    start.offset += copy->lines[line].offset;
    UNROLL
    for (int axis = 0; axis < SPATIAL_AXES; ++axis) {
        start.coordinates[axis] += copy->lines[line].coordinates[axis];
    }
    return start;
}

// Whether the run starts in the input, with `columns` more of the input's row after that.
FUNCTION bool is_inside(const Copy* copy, int line, int columns) {
    const Part start = start_in_line(copy, line);
    return is_within(start.coordinates[0], copy->axes[0].input) &&
           is_within(start.coordinates[1], copy->axes[1].input) &&
           is_within(start.coordinates[2], max(copy->axes[2].input - columns, 0));
}

FUNCTION void copy_line(const Copy* copy, int line) {
    const Part start = start_in_line(copy, line);
    float* to = copy->to + line * copy->pitch;
    if (is_inside(copy, line, (start.run_length - 1) * copy->step)) {
        copy_run(to, copy->input, start.offset, copy->stride, start.run_length);
    } else {
        copy_padded_run(to, copy->axes, copy->input, start, copy->step, copy->stride);
    }
}

FUNCTION void copy_lines(const Copy* copy, int count) {
    const int length = copy->start.run_length;
    const int fetched = copy->stride == 1 && length >= CACHE_LINE_ELEMENTS ? length : 0;
    for (int line = 0; line < count; ++line) {
        const index_t later = start_in_line(copy, min(line + LINES_AHEAD, count - 1)).offset;
        NO_UNROLL
        for (int i = 0; i < fetched; i += CACHE_LINE_ELEMENTS) fetch_ahead(copy->input, later + i);
        copy_line(copy, line);
    }
}

FUNCTION int whole_vectors(int length) {
    return (length + WIDTH - 1) / WIDTH * WIDTH;
}

// The next run overwrites what is too much.
FUNCTION void copy_whole_vectors(const Copy* copy, int first_line, int end_line) {
    for (int i = 0; i < copy->start.run_length; i += WIDTH) {
#pragma unroll 4
        for (int line = first_line; line < end_line; ++line) {
            ((LooseVector*)(copy->to + line * copy->pitch + i))->lanes =
                load_vector(copy->input, start_in_line(copy, line).offset + i);
        }
    }
}

// For a short run along a dense row, as a first layer has, the checks would cost more than the
// copy. Lines that lie between two which are inside the input need none.
FUNCTION void copy_short_lines(const Copy* copy, int count) {
    const int columns = whole_vectors(copy->start.run_length) - 1;
    for (int line = 0; line < count;) {
        if (!is_inside(copy, line, columns)) {
            copy_line(copy, line++);
            continue;
        }
        int end = min(line + copy->lines[line].run_length, count);
        while (!is_inside(copy, end - 1, columns)) --end;
        copy_whole_vectors(copy, line, end);
        line = end;
    }
}

// Fills a line of `matrix` for each of `lines`, with the elements for `range` of `walk`.
FUNCTION void gather(float* matrix, int pitch, const Correlation* shape, global const void* input,
                     index_t origin, const Part* lines, int line_count, const Walk* walk,
                     Range range) {
    for (int done = 0; done < range.count;) {
        Part start = part_of(shape, walk, range.first + done);
        start.offset += origin;
        start.run_length = min(start.run_length, range.count - done);
        const Copy copy = {
            input,         shape->axes, start, column_step(walk), run_stride(shape, walk),
            matrix + done, pitch,       lines};
        const bool is_short = start.run_length <= 2 * CACHE_LINE_ELEMENTS &&
                              done + whole_vectors(start.run_length) <= pitch;
        if (is_short && copy.step == 1 && copy.stride == 1) {
            copy_short_lines(&copy, line_count);
        } else {
            copy_lines(&copy, line_count);
        }
        done += start.run_length;
    }
}
