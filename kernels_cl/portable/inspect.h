// What the host and inspect.cl share.
#pragma once

typedef struct {
    long lengths[8];
    long strides[8];
    long count;
    int rank;
    int type;
} InspectedTensor;

// The summary of one thread's elements. All but the counts are over the finite ones.
typedef struct {
    float lowest;
    float highest;
    float sum;
    float squares;
    float squared_error;  // Against the other tensor. Infinite if only one of a pair is finite.
    int nans;
    int infinities;
} PartialSummary;
