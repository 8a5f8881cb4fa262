// Depthwise convolution on a CPU, and any whose groups are too narrow to fill a vector. Each lane
// has a group of its own. An item gathers a patch of the input into such vectors, whatever the
// layout, and both the outputs and the taps are then lists of places in that patch.
//
// A single group with very few filters comes as WIDTH groups, each with a part of the channels.
//
// Defined by the solver: IS_WGRAD.
#include "kernels_cl/cpu/gemm/epilogue.cl"
// After the choice of Value.
#include "kernels_cl/cpu/convolution/group_lanes.h"
#include "kernels_cl/cpu/convolution/vector_patch.cl"
#include "kernels_cl/cpu/gemm/blocking.h"

// Places in the patch. A list of sums has room to be filled up to whole strips.
typedef struct {
    const index_t* places;
    int count;
} Places;

// Repeats the last place up to the end of a strip, and gives the count with those.
FUNCTION int fill_strip(index_t* places, int count) {
    NO_UNROLL
    for (; count % STRIP != 0; ++count) places[count] = places[count - 1];
    return count;
}

// Out of line, so that the loop over the terms has all the general registers for its pointers.
STAGE void multiply_strips(Vector* sums, const Vector* patch, Places of_sums, Places of_terms,
                           const Vector* factors, bool adds) {
    const index_t* last_term = of_terms.places + of_terms.count;
    const index_t* last_sum = of_sums.places + of_sums.count;
    NO_UNROLL
    for (const index_t* places = of_sums.places; places < last_sum;
         places += STRIP, sums += STRIP) {
        const Vector* starts[STRIP];
        Vector strip[STRIP];
        UNROLL
        for (int i = 0; i < STRIP; ++i) {
            starts[i] = patch + places[i];
            strip[i] = 0;
        }
        const Vector* factor = factors;
        NO_UNROLL
        for (const index_t* term = of_terms.places; term < last_term; ++term, ++factor) {
            UNROLL
            for (int i = 0; i < STRIP; ++i) strip[i] += *factor * starts[i][*term];
        }
        UNROLL
        for (int i = 0; adds && i < STRIP; ++i) strip[i] += sums[i];
        UNROLL
        for (int i = 0; i < STRIP; ++i) sums[i] = strip[i];
    }
}

// Sum i is that over the terms j of `factors[j] * patch[of_sums[i] + of_terms[j]]`. The sums are
// outputs and the terms taps, or in a weight gradient the other way round.
FUNCTION void correlate(Vector* sums, const Vector* patch, Places of_sums, Places of_terms,
                        const Vector* factors, bool adds) {
    enum { CHUNK = MAX_CHAIN / CHUNK_ADDITIONS };
    NO_UNROLL
    for (int done = 0; done == 0 || done < of_terms.count; done += CHUNK) {
        const Places chunk = {of_terms.places + done, min((int)CHUNK, of_terms.count - done)};
        multiply_strips(sums, patch, of_sums, chunk, factors + done, adds || done > 0);
    }
}

// The item's vectors of groups, which the grid's second axis divides.
FUNCTION Range own_vectors(const Correlation* shape) {
    return own_range(1, (shape->groups - 1) / WIDTH + 1);
}

// Aims a list at one vector of groups, and at one channel or filter of each.
FUNCTION VectorList in_groups(VectorList list, const Correlation* shape, const View* view,
                              int vector, index_t within_group) {
    list.origin = vector * WIDTH * view->group + within_group;
    list.lane_stride = view->group;
    list.lanes = min(WIDTH, shape->groups - vector * WIDTH);
    return list;
}

FUNCTION void locate_inputs(VectorPatch* patch, const Correlation* shape, const GroupLanes* layout,
                            const Box* outputs) {
    Box box = *outputs;
    FOR_EACH_SPATIAL_AXIS(i) {
        const Axis axis = shape->axes[i];
        box.first[1 + i] =
            layout->first_inputs[i] + box.first[1 + i] / axis.input_dilation * axis.stride;
        box.extents[1 + i] = layout->patch_extents[i];
    }
    locate_patch(patch, shape, &box, layout->patch_steps, shape->channels * layout->channel_step);
}

FUNCTION void gather_inputs(VectorPatch* patch, const Correlation* shape, const GroupLanes* layout,
                            global const void* input, int vector) {
    NO_UNROLL
    for (int channel = 0; channel < shape->channels; ++channel) {
        const VectorList list = in_groups((VectorList){patch->inside, patch->slots}, shape,
                                          &shape->input, vector, channel * shape->input.inner);
        gather_into_slots(patch->vectors + channel * layout->channel_step, input, &list);
    }
}

// The taps, phase after phase. Only a strided data gradient has several phases, and these share
// one patch and one box of outputs, so that the outputs are stored in order.
typedef struct {
    int phases;
    Offsets in_filter;
    int starts[MAX_PHASES + 1];
    index_t places[MAX_K + STRIP];
    index_t offsets[MAX_K + LIST_SLACK];  // In the weights.
} Taps;

FUNCTION Position phase_of(const Correlation* shape, int number) {
    Position phase = {0, 0, 0, {0, 0, 0}};
    FOR_EACH_SPATIAL_AXIS(i) {
        phase.spatial[i] = number % shape->axes[i].input_dilation;
        number /= shape->axes[i].input_dilation;
    }
    return phase;
}

// The taps along one axis that land on an element of the input in a phase.
typedef struct {
    int first;
    int step;
    int count;
} LandingTaps;

FUNCTION LandingTaps landing_taps(Axis axis, int phase) {
    if (axis.input_dilation == 1) return (LandingTaps){0, 1, axis.taps};
    LandingTaps taps = {0, 0, 0};
    NO_UNROLL
    for (int tap = 0; tap < axis.taps; ++tap) {
        if (coordinate_of(axis, phase, tap) % axis.input_dilation != 0) continue;
        if (taps.count == 0) taps.first = tap;
        if (taps.count == 1) taps.step = tap - taps.first;
        ++taps.count;
    }
    return taps;
}

// `filter` has a filter's channels as its `inner`.
STAGE void list_taps(Taps* taps, const Correlation* shape, const GroupLanes* layout,
                     const View* filter) {
    const Axis* axes = shape->axes;
    taps->phases = axes[0].input_dilation * axes[1].input_dilation * axes[2].input_dilation;
    taps->starts[0] = 0;
    NO_UNROLL
    for (int number = 0; number < taps->phases; ++number) {
        const Position phase = phase_of(shape, number);
        Box box = {.extents = {shape->channels}};
        Steps in_patch = {{layout->channel_step}};
        Steps in_filter = steps_in(filter, filter->inner);
        index_t place = 0;
        index_t offset = filter->offset;
        NO_UNROLL
        for (int i = 0; i < SPATIAL_AXES; ++i) {
            const LandingTaps landing = landing_taps(axes[i], phase.spatial[i]);
            const int first = coordinate_of(axes[i], phase.spatial[i], landing.first);
            const index_t step = layout->patch_steps[1 + i];
            box.extents[1 + i] = landing.count;
            place += (first / axes[i].input_dilation - layout->first_inputs[i]) * step;
            in_patch.of[1 + i] = landing.step * axes[i].dilation / axes[i].input_dilation * step;
            offset += landing.first * in_filter.of[1 + i];
            in_filter.of[1 + i] *= landing.step;
        }
        const int start = taps->starts[number];
        list_offsets(taps->places + start, &box, place, in_patch.of);
        const Offsets own = list_offsets(taps->offsets + start, &box, offset, in_filter.of);
        taps->starts[number + 1] = start + own.count;
        taps->in_filter = (Offsets){taps->offsets, start + own.count, number == 0 ? own.run : 1};
    }
}

#define MAX_SUMS (MAX_BOX_OUTPUTS + MAX_PHASES * STRIP)

// A box's outputs. Their places and their sums go phase after phase, each in whole strips.
typedef struct {
    Offsets in_tensor;
    int starts[MAX_PHASES + 1];
    index_t places[MAX_SUMS];
    index_t offsets[MAX_BOX_OUTPUTS + LIST_SLACK];  // In the tensor, in the box's own order.
    index_t slots[MAX_BOX_OUTPUTS + LIST_SLACK];    // Among the sums, in that order.
} BoxOutputs;

STAGE void list_outputs(BoxOutputs* outputs, const Correlation* shape, const GroupLanes* layout,
                        const Box* box, int phases) {
    const View* view = &shape->epilogue.output;
    outputs->in_tensor =
        list_in_tensor(outputs->offsets, box, view->offset, steps_in(view, view->outer));
    const int* extents = box->extents;
    const Steps dense = {
        {extents[1] * extents[2] * extents[3], extents[2] * extents[3], extents[3], 1}};
    outputs->starts[0] = 0;
    NO_UNROLL
    for (int number = 0; number < phases; ++number) {
        const Position phase = phase_of(shape, number);
        Box own = *box;
        Steps in_patch = {{layout->patch_steps[0]}};
        Steps in_box = dense;
        index_t first = 0;
        FOR_EACH_SPATIAL_AXIS(i) {
            const int step = shape->axes[i].input_dilation;
            own.extents[1 + i] = (extents[1 + i] - phase.spatial[i] + step - 1) / step;
            in_patch.of[1 + i] = shape->axes[i].stride * layout->patch_steps[1 + i];
            first += phase.spatial[i] * dense.of[1 + i];
            in_box.of[1 + i] *= step;
        }
        const int start = outputs->starts[number];
        const int count = volume_of(&own);
        list_offsets(outputs->places + start, &own, 0, in_patch.of);
        outputs->starts[number + 1] = start + fill_strip(outputs->places + start, count);
        if (phases == 1) break;
        index_t elements[MAX_BOX_OUTPUTS + LIST_SLACK];
        list_offsets(elements, &own, first, in_box.of);
        NO_UNROLL
        for (int i = 0; i < count; ++i) outputs->slots[elements[i]] = start + i;
    }
}

FUNCTION VectorList sums_of(const BoxOutputs* outputs, int phases) {
    return (VectorList){outputs->in_tensor, phases > 1 ? outputs->slots : 0, 1};
}

// For each of the item's vectors of groups, and in that for each filter.
typedef struct {
    Vector weights[MAX_WEIGHTS];
    ScaleBias scales[MAX_SCALES];
} Filters;

STAGE void load_filters(Filters* filters, const Correlation* shape, const Epilogue* epilogue,
                        global const void* weights, const Taps* taps, Range vectors,
                        bool adds_lanes) {
    const int k = taps->starts[taps->phases];
    NO_UNROLL
    for (int i = 0; i < vectors.count * shape->filters; ++i) {
        const int vector = vectors.first + i / shape->filters;
        const int filter = i % shape->filters;
        const VectorList list = in_groups((VectorList){taps->in_filter, 0, 1}, shape,
                                          &shape->weights, vector, filter * shape->weights.outer);
        gather_vectors(filters->weights + i * k, weights, &list);
        if (!adds_lanes)
            load_scale_bias(&filters->scales[i], epilogue, vector * WIDTH, 1, filter, 0,
                            list.lanes);
    }
    if (adds_lanes) load_scale_bias(filters->scales, epilogue, 0, 0, 0, 1, shape->filters);
}

FUNCTION void correlate_phases(Vector* sums, const VectorPatch* patch, const BoxOutputs* outputs,
                               const Taps* taps, const Vector* weights) {
    for (int phase = 0; phase < taps->phases; ++phase) {
        const int output = outputs->starts[phase];
        const int tap = taps->starts[phase];
        correlate(sums + output, patch->vectors,
                  (Places){outputs->places + output, outputs->starts[phase + 1] - output},
                  (Places){taps->places + tap, taps->starts[phase + 1] - tap}, weights + tap,
                  false);
    }
}

FUNCTION void store_outputs(const FoldedEpilogue* epilogue, const ScaleBias* scales, Vector* sums,
                            VectorList list) {
    if (list.slots) {
        scatter_from_slots(epilogue, scales, sums, &list);
    } else {
        scatter_vectors(epilogue, scales, sums, &list);
    }
}

// Adds up each sum's lanes, into one lane of its total.
STAGE void add_lanes(Vector* totals, int lane, const Vector* sums, int count) {
    NO_UNROLL
    for (int i = 0; i < count; ++i) {
        const float4 fours[] = FOURS_OF(sums[i]);
        float4 sum = fours[0];
        UNROLL
        for (int part = 1; part < WIDTH / 4; ++part) sum += fours[part];
        ((float*)(totals + i))[lane] = (sum.x + sum.z) + (sum.y + sum.w);
    }
}

#if !IS_WGRAD
// The grid's first axis divides the boxes, and its second the groups.
CPU_KERNEL convolve_groups(const Correlation shape, const GroupLanes layout,
                           BUFFER(const void, input), BUFFER(const void, weights),
                           EPILOGUE_PARAMETERS) {
    const Epilogue epilogue = EPILOGUE_OF(&shape.epilogue);
    const FoldedEpilogue folded = fold(&epilogue, true);
    const View* view = &shape.epilogue.output;
    const Range vectors = own_vectors(&shape);
    Taps taps;
    list_taps(&taps, &shape, &layout, &shape.weights);
    Filters filters;
    load_filters(&filters, &shape, &epilogue, START_OF(weights), &taps, vectors, layout.adds_lanes);

    VectorPatch patch;
    BoxOutputs outputs;
    Vector sums[MAX_SUMS];
    Vector totals[MAX_SUMS];
    if (layout.adds_lanes) clear_vectors(totals, MAX_SUMS);
    const Range boxes = own_range(0, count_of(&layout.outputs));
    for (int number = boxes.first; number < boxes.first + boxes.count; ++number) {
        const Box box = box_of(&layout.outputs, number);
        locate_inputs(&patch, &shape, &layout, &box);
        list_outputs(&outputs, &shape, &layout, &box, taps.phases);
        VectorList list = sums_of(&outputs, taps.phases);
        for (int i = 0, vector = vectors.first; vector < vectors.first + vectors.count; ++vector) {
            gather_inputs(&patch, &shape, &layout, START_OF(input), vector);
            for (int filter = 0; filter < shape.filters; ++filter, ++i) {
                correlate_phases(sums, &patch, &outputs, &taps, filters.weights + i * layout.k);
                if (layout.adds_lanes) {
                    add_lanes(totals, filter, sums, outputs.starts[taps.phases]);
                } else {
                    store_outputs(&folded, &filters.scales[i], sums,
                                  in_groups(list, &shape, view, vector, filter * view->inner));
                }
            }
        }
        list.lane_stride = view->inner;
        list.lanes = shape.filters;
        if (layout.adds_lanes) store_outputs(&folded, filters.scales, totals, list);
    }
}
#else
// `shape` is that of the forward pass, and `result` has the weights' gradient or partial sums of
// it. The grid's first axis divides the boxes, which are the splits of K, and its second the
// groups.
CPU_KERNEL convolve_groups_wgrad(const Correlation shape, const GroupLanes layout,
                                 const EpilogueLayout result, BUFFER(const void, x),
                                 BUFFER(const void, dy), EPILOGUE_PARAMETERS) {
    const Epilogue whole = EPILOGUE_OF(&result);
    const Epilogue epilogue = epilogue_of_split(whole, group_id(0), group_count(0),
                                                (index_t)shape.groups * shape.filters * layout.k);
    const View* view = &shape.epilogue.output;
    const Range vectors = own_vectors(&shape);
    View filter_view = result.output;
    filter_view.inner = result.output.outer;
    Taps taps;
    list_taps(&taps, &shape, &layout, &filter_view);
    const Places of_taps = {taps.places, fill_strip(taps.places, layout.k)};
    Vector sums[MAX_WEIGHTS];
    PROMOTER(promoter, sums);
    promoter.count = vectors.count * shape.filters * of_taps.count;
    clear_vectors(sums, promoter.count);

    VectorPatch patch;
    BoxOutputs outputs;
    Vector gradients[MAX_BOX_OUTPUTS];
    const Range boxes = own_range(0, count_of(&layout.outputs));
    for (int number = boxes.first; number < boxes.first + boxes.count; ++number) {
        const Box box = box_of(&layout.outputs, number);
        locate_inputs(&patch, &shape, &layout, &box);
        list_outputs(&outputs, &shape, &layout, &box, 1);
        promote_before(&promoter, CHUNK_ADDITIONS * CHUNK_ADDITIONS);
        for (int i = 0, vector = vectors.first; vector < vectors.first + vectors.count; ++vector) {
            gather_inputs(&patch, &shape, &layout, START_OF(x), vector);
            for (int filter = 0; filter < shape.filters; ++filter, ++i) {
                const VectorList list =
                    in_groups(sums_of(&outputs, 1), &shape, view, vector, filter * view->inner);
                gather_vectors(gradients, START_OF(dy), &list);
                correlate(sums + i * of_taps.count, patch.vectors, of_taps,
                          (Places){outputs.places, outputs.in_tensor.count}, gradients, true);
            }
        }
    }
    restore_totals(&promoter);

    const FoldedEpilogue folded = fold(&epilogue, true);
    const ScaleBias scales = scale_bias_of(&epilogue, 0, 0);
    for (int i = 0; i < vectors.count * shape.filters; ++i) {
        const VectorList list =
            in_groups((VectorList){taps.in_filter, 0, 1}, &shape, &result.output,
                      vectors.first + i / shape.filters, i % shape.filters * result.output.inner);
        scatter_vectors(&folded, &scales, sums + i * of_taps.count, &list);
    }
}
#endif
