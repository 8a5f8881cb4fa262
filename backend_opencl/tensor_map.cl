// Writes a tensor map from its recipe, all but the address. OpenCL has no call that makes one, so
// it is written on the device, with the instruction that PTX offers for editing maps.
//
// The words after the map are for the kernel that uses it (open_tensor_map in the prelude): notes
// of the address that the map points at, at first none.

#define REPLACE(field, operands) \
    "//sm_90a tensormap.replace.tile." field ".global.b1024." operands ";"

// The instruction takes axes, types and modes only as literals, hence these macros.
#define SET_LITERAL(field, literal, value) \
    if (value == literal) asm volatile(REPLACE(field, "b32 [%0], " #literal)::"l"(map) : "memory")

#define SET_AXIS(field, axis, value) \
    asm volatile(REPLACE(field, "b32 [%0], " #axis ", %1")::"l"(map), "r"(value) : "memory")

#define SET_EXTENTS(axis)                          \
    SET_AXIS("global_dim", axis, lengths.s##axis); \
    SET_AXIS("box_dim", axis, box.s##axis);        \
    SET_AXIS("element_stride", axis, steps.s##axis)

#define SET_STRIDE(axis)                                                        \
    asm volatile(REPLACE("global_stride", "b64 [%0], " #axis ", %1")::"l"(map), \
                 "l"(strides.s##axis)                                           \
                 : "memory")

kernel void write_tensor_map(global ulong* words, int rank, int type, int swizzle, uint8 lengths,
                             ulong8 strides, uint8 box, uint8 steps) {
    for (int word = 0; word < 256; ++word) words[word] = 0;
    const ulong map = (ulong)words;

    asm volatile(REPLACE("rank", "b32 [%0], %1")::"l"(map), "r"(rank - 1) : "memory");
    SET_EXTENTS(0);
    SET_EXTENTS(1);
    SET_EXTENTS(2);
    SET_EXTENTS(3);
    SET_EXTENTS(4);
    SET_STRIDE(0);
    SET_STRIDE(1);
    SET_STRIDE(2);
    SET_STRIDE(3);
    SET_LITERAL("elemtype", 6, type);
    SET_LITERAL("elemtype", 10, type);
    SET_LITERAL("elemtype", 11, type);
    SET_LITERAL("swizzle_mode", 1, swizzle);
    SET_LITERAL("swizzle_mode", 2, swizzle);
    SET_LITERAL("swizzle_mode", 3, swizzle);
    asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}
