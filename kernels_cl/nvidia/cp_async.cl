// Copies from global to local memory that pass through no register, from Ampere on.
#pragma once

#define CP_ASYNC(caches, bytes)                                                     \
    asm volatile("{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async." caches \
                 ".shared.global.L2::128B [%0], [%1], " #bytes ", absent; }"        \
                 :                                                                  \
                 : "r"(destination), "l"((ulong)source), "r"((uint)exists)          \
                 : "memory")

// Copies 16 or 8 bytes, or else fills them with zeros. Only 16 bytes can bypass L1. The copy takes
// no cache policy: with one, some of the assemblers of CUDA 13 emit an illegal instruction.
FUNCTION void cp_async(uint destination, GLOBAL const void* source, int bytes, bool exists) {
    if (bytes == 16) {
        CP_ASYNC("cg", 16);
    } else {
        CP_ASYNC("ca", 8);
    }
}

FUNCTION void await_copies() {
    asm volatile("cp.async.wait_all;" : : : "memory");
}

// Closes a batch of the thread's copies.
FUNCTION void commit_copies() {
    asm volatile("cp.async.commit_group;" : : : "memory");
}

// Waits for all but the latest so many batches, which must be a literal constant.
#define await_copies_but(batches) \
    asm volatile("cp.async.wait_group %0;" : : "n"(batches) : "memory")
