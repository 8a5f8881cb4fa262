// All that a kernel built for the stand-in and the stand-in itself know of each other. It includes
// no header, because every kernel's build would pay for that.
#pragma once

namespace stand_in {

struct Index {
    unsigned x, y, z;
};

enum class MatrixUnit { mfma, wmma_rdna3, wmma_rdna4, dpas };

/// The sums are floats, or for int8 integers. The flushing types read subnormals as zeros.
enum class OperandType { f16, bf16, flushing_f16, flushing_bf16, f32, tf32, int8 };

/// One lane's part of a matrix instruction.
struct MatrixOperands {
    MatrixUnit unit;
    OperandType type;
    unsigned a_bytes;
    const void* a;
    const void* b;
    void* sums;
};

/// What a statement of inline PTX binds to one of its operands.
struct Variable {
    void* address;
    unsigned bytes;
};

/// The GPU, as the thread that is running sees it.
struct Machine {
    Index thread, group, group_size, group_count;
    unsigned wave_width;
    void* dynamic_local;

    void (*barrier)();
    unsigned long (*shuffle)(unsigned long value, unsigned source_lane);
    void (*multiply)(MatrixOperands operands);
    unsigned (*local_address)(const void* pointer);
    const void* (*parse)(const char* inline_ptx);
    void (*execute)(const void* statement, const Variable* variables);
};

/// A kernel, exported under its name followed by "_entry".
struct Entry {
    void (*run)(const Machine* machine, void** arguments);
    const unsigned* argument_sizes;  ///< Ends with 0.
    char* local_begin;               ///< The local memory of the program's kernels.
    char* local_end;
};

}  // namespace stand_in
