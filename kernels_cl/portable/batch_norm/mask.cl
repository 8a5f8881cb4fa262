// Makes a ReLU's mask from its result, for the kernels whose vectors are not a whole byte of it.
#include "kernels_cl/common/elements.cl"
#include "kernels_cl/common/walk.cl"

KERNEL(THREADS) make_mask(const long elements, BUFFER(const void, y), BUFFER(uchar, mask)) {
    const long byte = (long)group_in_grid() * THREADS + local_id();
    if (8 * byte >= elements) return;
    await_earlier_kernels();
    uint bits = 0;
    for (int bit = 0; bit < 8 && 8 * byte + bit < elements; ++bit)
        bits |= (uint)(load_element(TYPE, START_OF(y), 8 * byte + bit) != 0) << bit;
    ((GLOBAL uchar*)START_OF(mask))[byte] = (uchar)bits;
}
