// Threads that multiply blocks of a tile are seated in Z order: the even bits of their number give
// one coordinate, and the odd bits the other. Any four neighbours then read only two vectors of
// each operand, which NVIDIA's local memory serves in half the time of four.
#pragma once

// Of a number below 256.
FUNCTION int even_bits(int number) {
    return (number & 1) | (number >> 1 & 2) | (number >> 2 & 4) | (number >> 3 & 8);
}

FUNCTION int odd_bits(int number) {
    return even_bits(number >> 1);
}
