// Keeps a GPU busy for a while, so that the host can queue a whole batch of launches behind it.

// Each step needs the one before. The state never becomes zero, but no compiler can know that.
KERNEL(1) delay(BUFFER(uint, unused), int steps) {
    GLOBAL uint* unused = START_OF(unused);
    uint state = (uint)steps | 1u;
    NO_UNROLL
    for (int step = 0; step < steps; ++step) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    if (state == 0) *unused = state;
}
