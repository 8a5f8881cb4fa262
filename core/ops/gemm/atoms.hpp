// The atoms of the mainloop that any GPU has (tiles.hpp): plain multiply-adds, and each vendor's
// matrix instructions.
#pragma once

#include "core/ops/gemm/gemm.hpp"

namespace tandem::gemm {

struct Atom {
    static Atom fma(const Gemm& gemm, const DeviceFacts& device);
    static Atom matrix(const Gemm& gemm, const DeviceFacts& device);

    /// The K of a step, unless the tile takes longer ones.
    [[nodiscard]] int k() const { return step_bytes / staged_bytes; }

    static constexpr int step_bytes = 64;

    Refusal needs;
    std::string_view file;
    std::vector<ProgramSpec::Definition> definitions;
    bool is_matrix = false;
    int staged_bytes;            ///< The size of an element in local memory.
    int terms_at_once = 1;       ///< How many products reach an accumulator in one addition.
    int most_accumulators = 64;  ///< That leave a thread enough registers for the rest.
    double load_cost;            ///< The time to load an element, in multiply-adds.
};

/// Whether the device has matrix instructions for operands of this type.
bool has_matrix_atom(DataType type, bool allows_tf32, const DeviceFacts& device);

/// Whether the device has cp.async.
bool has_async_copies(const DeviceFacts& device);

}  // namespace tandem::gemm
