// Depthwise convolution of at most 3x3 taps on a CPU, for tensors with their channels last. So few
// taps cannot repay a copy of the input. It is read in place, by passes over a rectangle of outputs
// with one vector of channels, whose weights or their gradients stay in registers.
//
// A box's rows and columns are cut into segments, whose outputs all meet the input through the same
// taps. That takes care of the padding and of a strided data gradient's phases, and leaves no test
// in a pass.
//
// Defined by the solver: IS_WGRAD.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/common/correlation.cl"
#include "kernels_cl/cpu/convolution/boxes.cl"
#include "kernels_cl/cpu/convolution/depthwise.h"
#include "kernels_cl/cpu/gemm/blocking.h"

#define MAX_TAPS (MAX_SIDE * MAX_SIDE)
#define MAX_VECTORS (MAX_CHANNELS / WIDTH)

// The taps along one axis through which an output meets the input, and where they do.
typedef struct {
    int count;
    int taps[MAX_SIDE];
    int coordinates[MAX_SIDE];
} Window;

// The input's dilation is 1 or 2.
FUNCTION Window window_of(Axis axis, int output) {
    const int shift = axis.input_dilation - 1;
    Window window = {0};
    NO_UNROLL
    for (int tap = 0; tap < axis.taps; ++tap) {
        const int coordinate = coordinate_of(axis, output, tap);
        if ((coordinate & shift) != 0 || !is_within(coordinate >> shift, axis.input)) continue;
        window.taps[window.count] = tap;
        window.coordinates[window.count++] = coordinate >> shift;
    }
    return window;
}

// Outputs of one phase, and the first one's window.
typedef struct {
    Range outputs;
    Window window;
} Segment;

// One side of a box.
typedef struct {
    int first_output;
    int count;
    Segment segments[MAX_BOX_PIXELS];
} Side;

STAGE void cut_side(Side* side, const Axis* axis, int first, int extent) {
    if (side->first_output == first) return;
    side->first_output = first;
    side->count = 0;
    for (int phase = 0; phase < axis->input_dilation; ++phase) {
        Segment* last = 0;
        NO_UNROLL
        for (int output = first + phase; output < first + extent; output += axis->input_dilation) {
            const Window window = window_of(*axis, output);
            if (!last || last->window.count != window.count ||
                last->window.taps[0] != window.taps[0]) {
                last = &side->segments[side->count++];
                *last = (Segment){{output, 0}, window};
            }
            ++last->outputs.count;
        }
    }
}

// How a pass moves through a tensor, in bytes.
typedef struct {
    long across;
    long down;
    long ahead;  // To the box below.
} Moves;

// An item's tensors and channels. Its last vector may overlap the one before it.
typedef struct {
    const Correlation* shape;
    global const void* input;
    global const void* gradients;  // Of the output, in a weight gradient.
    Range vectors;
    Moves in_input;
    Moves in_output;
    FoldedEpilogue epilogue;
    bool stores_sums;                       // Whether the epilogue changes nothing.
    Vector filters[MAX_VECTORS][MAX_TAPS];  // The weights, or the sums of their gradient.
    ScaleBias scales[MAX_VECTORS];
} Item;

FUNCTION int channel_of(const Item* item, int vector) {
    return min((item->vectors.first + vector) * WIDTH, item->shape->groups - WIDTH);
}

// A segment of rows by one of columns. Offsets are those of its first output, and of the first
// channel.
typedef struct {
    int rows;  // Of its window, as are the columns.
    int columns;
    int height;
    int width;
    index_t output;
    index_t input;  // At the window's first tap.
    index_t row_step;
    index_t column_step;
    int taps[MAX_SIDE][MAX_SIDE];
} Pass;

// `rows` and `columns` should be constants, here and in all that follows.
// clang-format off
#define FOR_EACH_TAP(row, column, rows, columns)                 \
    UNROLL for (int row = 0; row < MAX_SIDE; ++row)              \
        UNROLL for (int column = 0; column < MAX_SIDE; ++column) \
            if (row < (rows) && column < (columns))
// clang-format on

FUNCTION global char* moved(global const void* base, long bytes) {
    return (global char*)base + bytes;
}

FUNCTION Vector load_tap(global const char* window, const Pass* pass, int row, int column) {
    return load_vector(window, row * pass->row_step + column * pass->column_step);
}

// Passes at a pixel's stride defeat the processor's own prefetching, so each output fetches the
// last tap of its like in the next box.
FUNCTION long distance_ahead(const Item* item, const Pass* pass, int rows, int columns) {
    const index_t last_tap = (rows - 1) * pass->row_step + (columns - 1) * pass->column_step;
    return last_tap * BYTES_OF(TYPE) + item->in_input.ahead;
}

FUNCTION Vector sum_of_window(Vector weights[MAX_SIDE][MAX_SIDE], global const char* window,
                              const Pass* pass, int rows, int columns) {
    Vector of_rows[MAX_SIDE] = {0};
    FOR_EACH_TAP(row, column, rows, columns)
    of_rows[row] += weights[row][column] * load_tap(window, pass, row, column);
    if (rows > 1) of_rows[0] += of_rows[1];
    if (rows > 2) of_rows[0] += of_rows[2];
    return of_rows[0];
}

// An epilogue that is not plain would take the weights' registers, so it has a loop of its own.
STAGE void store_sums(const Item* item, const Pass* pass, int vector, const Vector* sums) {
    const FoldedEpilogue epilogue = item->epilogue;
    const ScaleBias scales = item->scales[vector];
    NO_UNROLL
    for (int y = 0; y < pass->height; ++y) {
        NO_UNROLL
        for (int x = 0; x < pass->width; ++x) {
            const long bytes = y * item->in_output.down + x * item->in_output.across;
            store_folded(epilogue, pass->output + channel_of(item, vector) + bytes / BYTES_OF(TYPE),
                         *sums++, scales, WIDTH);
        }
    }
}

FUNCTION void convolve_pass(const Item* item, const Pass* given, int rows, int columns) {
    const Pass pass = *given;
    FoldedEpilogue epilogue = item->epilogue;
    epilogue.blends = epilogue.has_residual = false;
    const bool is_direct = TYPE == TYPE_F32 && is_plain(item->epilogue);
    const bool applies = is_direct && !item->stores_sums;
    const Moves from = item->in_input;
    const Moves to =
        is_direct ? item->in_output : (Moves){sizeof(Vector), pass.width * sizeof(Vector)};
    const long ahead = distance_ahead(item, &pass, rows, columns);
    Vector sums[MAX_BOX_PIXELS];
    NO_UNROLL
    for (int vector = 0; vector < item->vectors.count; ++vector) {
        const index_t channel = channel_of(item, vector);
        Vector weights[MAX_SIDE][MAX_SIDE];
        FOR_EACH_TAP(row, column, rows, columns)
        weights[row][column] = item->filters[vector][pass.taps[row][column]];
        global const char* inputs = moved(item->input, (pass.input + channel) * BYTES_OF(TYPE));
        char* outputs = is_direct
                            ? (char*)((float*)as_private(epilogue.output) + pass.output + channel)
                            : (char*)sums;
        NO_UNROLL
        for (int y = pass.height; y > 0; --y, inputs += from.down, outputs += to.down) {
            global const char* window = inputs;
            char* output = outputs;
            NO_UNROLL
            for (int x = pass.width; x > 0; --x, window += from.across, output += to.across) {
                const Vector sum = sum_of_window(weights, window, &pass, rows, columns);
                ((LooseVector*)output)->lanes =
                    applies ? apply_folded(epilogue, item->scales[vector], sum, 0, 0) : sum;
                PREFETCH(output, to.ahead, 2);
                PREFETCH(window, ahead, 2);
            }
        }
        if (!is_direct) store_sums(item, given, vector, sums);
    }
}

FUNCTION void add_gradients_of_pass(Item* item, const Pass* given, int rows, int columns) {
    const Pass pass = *given;
    const Moves in_x = item->in_input;
    const Moves in_dy = item->in_output;
    const long ahead = distance_ahead(item, &pass, rows, columns);
    NO_UNROLL
    for (int vector = 0; rows > 0 && vector < item->vectors.count; ++vector) {
        const index_t channel = channel_of(item, vector);
        Vector sums[MAX_SIDE][MAX_SIDE] = {0};
        global const char* inputs = moved(item->input, (pass.input + channel) * BYTES_OF(TYPE));
        global const char* outputs =
            moved(item->gradients, (pass.output + channel) * BYTES_OF(TYPE));
        NO_UNROLL
        for (int y = pass.height; y > 0; --y, inputs += in_x.down, outputs += in_dy.down) {
            global const char* window = inputs;
            global const char* output = outputs;
            NO_UNROLL
            for (int x = pass.width; x > 0; --x, window += in_x.across, output += in_dy.across) {
                const Vector gradient = load_vector(output, 0);
                FOR_EACH_TAP(row, column, rows, columns)
                sums[row][column] += gradient * load_tap(window, &pass, row, column);
                PREFETCH(output, in_dy.ahead, 2);
                PREFETCH(window, ahead, 2);
            }
        }
        FOR_EACH_TAP(row, column, rows, columns)
        item->filters[vector][pass.taps[row][column]] += sums[row][column];
    }
}

#if IS_WGRAD
#define run_pass_of add_gradients_of_pass
#else
#define run_pass_of convolve_pass
#endif

// Gives a pass its size as constants.
STAGE void run_pass(Item* item, const Pass* pass) {
    if (pass->rows == 0 || pass->columns == 0) run_pass_of(item, pass, 0, 0);
    FOR_EACH_TAP(row, column, MAX_SIDE, MAX_SIDE) {
        if (pass->rows == row + 1 && pass->columns == column + 1)
            run_pass_of(item, pass, row + 1, column + 1);
    }
}

FUNCTION Pass pass_over(const Correlation* shape, const Box* box, const Window* layers,
                        const Segment* down, const Segment* across) {
    const Window* rows = &down->window;
    const Window* columns = &across->window;
    const Position output = {
        0, box->first[0], 0, {box->first[1], down->outputs.first, across->outputs.first}};
    const Position input = {
        0,
        box->first[0],
        0,
        {layers->coordinates[0], rows->coordinates[0], columns->coordinates[0]}};
    const index_t* strides = shape->input.spatial;
    Pass pass = {.rows = layers->count * rows->count,
                 .columns = columns->count,
                 .height = down->outputs.count,
                 .width = across->outputs.count,
                 .output = offset_in(&shape->epilogue.output, output),
                 .input = offset_in(&shape->input, input),
                 .row_step = (rows->coordinates[1] - rows->coordinates[0]) * strides[1],
                 .column_step = (columns->coordinates[1] - columns->coordinates[0]) * strides[2]};
    FOR_EACH_TAP(row, column, MAX_SIDE, MAX_SIDE)
    pass.taps[row][column] = rows->taps[row] * shape->axes[2].taps + columns->taps[column];
    return pass;
}

// The grid's first axis divides the boxes, each of which lies in one plane.
STAGE void run_own_boxes(Item* item, const Boxes* boxes, Promoter* promoter) {
    const Axis* axes = item->shape->axes;
    Side rows;
    Side columns;
    rows.first_output = columns.first_output = -1;
    const Range own = own_range(0, count_of(boxes));
    for (int number = own.first; number < own.first + own.count; ++number) {
        const Box box = box_of(boxes, number);
        const Window layers = window_of(axes[0], box.first[1]);
        cut_side(&rows, &axes[1], box.first[2], box.extents[2]);
        cut_side(&columns, &axes[2], box.first[3], box.extents[3]);
        if (IS_WGRAD) promote_before(promoter, CHUNK_ADDITIONS * rows.count * columns.count);
        NO_UNROLL
        for (int i = 0; i < rows.count * columns.count; ++i) {
            const Pass pass =
                pass_over(item->shape, &box, &layers, &rows.segments[i / columns.count],
                          &columns.segments[i % columns.count]);
            run_pass(item, &pass);
        }
    }
}

// A segment's outputs lie the input's dilation apart, and their windows the stride.
FUNCTION Moves moves_in(const View* view, int down, int across, long ahead) {
    const long bytes = BYTES_OF(TYPE);
    return (Moves){across * view->spatial[2] * bytes, down * view->spatial[1] * bytes,
                   ahead * view->spatial[1] * bytes};
}

// The grid's second axis divides the channels.
FUNCTION void open_item(Item* item, const Correlation* shape, const Boxes* boxes,
                        global const void* input) {
    const Axis rows = shape->axes[1];
    const Axis columns = shape->axes[2];
    const int height = boxes->extents[2];
    item->shape = shape;
    item->input = input;
    item->vectors = own_range(1, (shape->groups - 1) / WIDTH + 1);
    item->in_input = moves_in(&shape->input, rows.stride, columns.stride,
                              (long)height * rows.stride / rows.input_dilation);
    item->in_output =
        moves_in(&shape->epilogue.output, rows.input_dilation, columns.input_dilation, height);
}

// Lists a filter's taps, in a tensor of weights or of their gradients.
FUNCTION VectorList taps_in(const View* view, const Correlation* shape, index_t* offsets) {
    const int columns = shape->axes[2].taps;
    const int count = shape->axes[1].taps * columns;
    bool is_run = true;
    NO_UNROLL
    for (int tap = 0; tap < count; ++tap) {
        offsets[tap] =
            view->offset + tap / columns * view->spatial[1] + tap % columns * view->spatial[2];
        is_run &= offsets[tap] == offsets[0] + tap;
    }
    return (VectorList){{offsets, count, is_run ? count : 1}, 0, 1, 0, view->group, WIDTH};
}

#if !IS_WGRAD
CPU_KERNEL convolve_depthwise(const Correlation shape, const Boxes boxes, BUFFER(const void, input),
                              BUFFER(const void, weights), EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    Item item;
    open_item(&item, &shape, &boxes, START_OF(input));
    item.epilogue = fold(&epilogue, true);
    item.stores_sums = changes_nothing(&epilogue);
    index_t offsets[MAX_TAPS];
    VectorList taps = taps_in(&shape.weights, &shape, offsets);
    for (int vector = 0; vector < item.vectors.count; ++vector) {
        taps.origin = channel_of(&item, vector) * taps.lane_stride;
        gather_vectors(item.filters[vector], START_OF(weights), &taps);
        load_scale_bias(&item.scales[vector], &epilogue, channel_of(&item, vector), 1, 0, 0, WIDTH);
    }
    run_own_boxes(&item, &boxes, 0);
}
#else
// `shape` is that of the forward pass, and `result` has the weights' gradient or, if the grid's
// first axis splits K, partial sums of it.
CPU_KERNEL depthwise_wgrad(const Correlation shape, const Boxes boxes, const EpilogueLayout result,
                           BUFFER(const void, x), BUFFER(const void, dy), EPILOGUE_PARAMETERS) {
    Item item;
    open_item(&item, &shape, &boxes, START_OF(x));
    item.gradients = START_OF(dy);
    PROMOTER(promoter, item.filters);
    promoter.count = item.vectors.count * MAX_TAPS;
    clear_vectors(promoter.accumulators, promoter.count);
    run_own_boxes(&item, &boxes, &promoter);
    restore_totals(&promoter);

    index_t offsets[MAX_TAPS];
    VectorList taps = taps_in(&result.output, &shape, offsets);
    const Epilogue whole = EPILOGUE_OF(&result);
    const Epilogue epilogue = epilogue_of_split(whole, group_id(0), group_count(0),
                                                (index_t)shape.groups * taps.in_tensor.count);
    const FoldedEpilogue folded = fold(&epilogue, true);
    const ScaleBias scales = scale_bias_of(&epilogue, 0, 0);
    for (int vector = 0; vector < item.vectors.count; ++vector) {
        taps.origin = channel_of(&item, vector) * taps.lane_stride;
        scatter_vectors(&folded, &scales, item.filters[vector], &taps);
    }
}
#endif
