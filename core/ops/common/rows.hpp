// Shares rows out among teams of threads, for softmax, reductions and the layer norms
// (kernels_cl/common/rows.cl). Neighbouring threads read neighbouring memory, whether that runs
// along a row or across the rows.
#pragma once

#include "core/ops/common/variants.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/rows.h"
}  // namespace tandem::kernel

namespace tandem::streaming {

struct Rows {
    /// A row runs along the axes on which `tensors[per_row]` broadcasts to the first tensor.
    static Rows of(std::span<const Tensor> tensors, int per_row);

    DataType type;
    elementwise::Axes rows;  ///< Neither list is empty.
    elementwise::Axes elements;
};

/// What a kernel asks of the arrangement.
struct Needs {
    int vector_tensors = 1;  ///< This many of the first tensors move in vectors, or else broadcast.
    int chunk_bytes = 64;    ///< What a thread's registers can hold of each.
    int chunks = 1;          ///< How many chunks a thread should take, where rows are plentiful.
    int most_threads = 1024;
    bool vectors_across = true;  ///< Whether each lane may belong to another row.
};

class Teams {
public:
    Teams(const Rows& rows, const Needs& needs, const DeviceFacts& device, Variant variant);

    /// The groups that give each row a team.
    [[nodiscard]] int64_t groups() const { return divide_up(shape.rows.count, per_group()); }
    [[nodiscard]] int per_group() const { return threads / shape.team_size; }
    [[nodiscard]] int64_t vectors_of_chunks() const { return chunk_vectors_ * shape.team_size; }

    /// How many parts to cut each row into, so that a few long rows fill the device.
    [[nodiscard]] int64_t parts(const Needs& needs, const DeviceFacts& device) const;

    [[nodiscard]] ProgramSpec program(std::string_view file, bool wide_index,
                                      std::vector<ProgramSpec::Definition> fixed) const;

    /// The buffer of a tensor that moves in vectors.
    [[nodiscard]] BufferArgument buffer(Slot slot) const {
        return elementwise::vector_buffer(slot, static_cast<DataType>(shape.type), lanes);
    }

    kernel::Rows shape{};
    int threads = 1;
    int lanes = 1;

private:
    void form_teams(const Needs& needs, const DeviceFacts& device);

    Variant variant_;
    bool runs_across_;  ///< Whether neighbours in memory belong to different rows.
    int chunk_vectors_ = 1;
};

/// About as many threads as a GPU needs to keep its memory busy.
int64_t threads_to_fill(const DeviceFacts& device);

}  // namespace tandem::streaming
