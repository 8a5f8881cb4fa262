// Vectorised access to Streams (streams.h).
//
// Defined by the solver: THREADS, LANES, TUNED, WIDE_INDEX, COMPUTE_IN_DOUBLE; and if TUNED, then
// RANK, TYPES and BROADCASTS.
#pragma once

#include "kernels_cl/common/element_bits.cl"
#include "kernels_cl/common/walk.cl"
#include "kernels_cl/portable/misc/streams.h"

FUNCTION int stream_type(const Streams* streams, int tensor) {
    return FIXED_OR(TYPES, streams->types) >> STREAM_TYPE_BITS * tensor &
           ((1 << STREAM_TYPE_BITS) - 1);
}

FUNCTION bool broadcasts(const Streams* streams, int tensor) {
    return (FIXED_OR(BROADCASTS, streams->broadcasts) >> tensor & 1) != 0;
}

FUNCTION Offsets locate_streams(const Streams* streams, index_t place) {
    return locate(&streams->walk, FIXED_OR(RANK, streams->walk.rank), place);
}

FUNCTION Vector load_stream(const Streams* streams, int tensor, GLOBAL const void* base,
                            const Offsets* at) {
    return load_vector(stream_type(streams, tensor), broadcasts(streams, tensor) ? 1 : LANES, base,
                       at->in[tensor]);
}

FUNCTION void store_stream(const Streams* streams, int tensor, GLOBAL void* base, const Offsets* at,
                           const Vector* vector) {
    store_vector(stream_type(streams, tensor), LANES, base, at->in[tensor], vector);
}

FUNCTION ulong stream_bits(const Streams* streams, int tensor, const Vector* vector, int lane) {
    return bits_in_lane(stream_type(streams, tensor), vector,
                        broadcasts(streams, tensor) ? 0 : lane);
}

FUNCTION real stream_real(const Streams* streams, int tensor, const Vector* vector, int lane) {
    return real_of(stream_type(streams, tensor), stream_bits(streams, tensor, vector, lane));
}

// The lane must hold zeros.
FUNCTION void put_real(const Streams* streams, int tensor, Vector* vector, int lane, real value) {
    const int type = stream_type(streams, tensor);
    put_in_lane(type, vector, lane, bits_of_real(type, value));
}
