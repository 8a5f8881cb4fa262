// How a group of threads computes a tile of a given size (kernels_cl/portable/gemm/mainloop.cl),
// within its device's registers and local memory.
#pragma once

#include "core/ops/gemm/atoms.hpp"

namespace tandem::gemm {

struct TileLayout {
    static constexpr int max_threads = 256;

    /// What the layout depends on, besides the tile and the device.
    struct Work {
        const Atom& atom;
        const Gemm& gemm;
        MatrixAccess a;
        MatrixAccess b;
    };

    TileLayout(int rows, int columns, const Work& work, const DeviceFacts& device);

    /// Gives the mainloop's program its definitions, and its launch any large local storage.
    void define(Launch& launch) const;

    int m;
    int n;
    int k;
    int threads = 0;
    /// The parts into which the columns fall: bands of waves, or threads on the FMA atom.
    int n_parts = 1;
    int slab_height = 0;
    int stages = 1;
    bool copies_async;
    int large_local_bytes = 0;
    bool fits = true;         ///< Otherwise the kernel would not build, or not start.
    bool is_cramped = false;  ///< It would spill registers, or leave no room for a second group.
    bool fills_unit = false;  ///< A group takes all of a compute unit's registers.
    /// A unit has room for two groups, and one alone waits so long for its loads that it is little
    /// quicker.
    bool runs_in_pairs = false;

private:
    void share_among_threads(const Work& work, const DeviceFacts& device);
    void share_among_waves(const Work& work, const DeviceFacts& device);
    void fit_local_memory(const Work& work, const DeviceFacts& device);

    bool has_bands_;
    bool output_along_n_;
    int resident_groups_ = 0;  ///< NVIDIA's launch bound, if there is one.
};

}  // namespace tandem::gemm
