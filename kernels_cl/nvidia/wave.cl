// The lanes of a wave.
#pragma once

FUNCTION int lane() {
    return (int)((uint)local_id() % WAVE_WIDTH);
}

FUNCTION int value_of_lane(int value, int source) {
    int result;
    asm volatile("shfl.sync.idx.b32 %0, %1, %2, 31, -1;" : "=r"(result) : "r"(value), "r"(source));
    return result;
}

// A bit for each lane.
FUNCTION uint ballot(bool is_set) {
    uint bits;
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 1; vote.sync.ballot.b32 %0, p, -1; }"
                 : "=r"(bits)
                 : "r"((uint)is_set));
    return bits;
}
