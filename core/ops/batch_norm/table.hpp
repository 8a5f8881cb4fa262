// What batch norm's solvers share: the problem as a table, and the launches that work through it.
#pragma once

#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/elementwise/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/common/batch_norm/shape.h"
}  // namespace tandem::kernel

namespace tandem::batch_norm {

/// The axes of a problem, sorted into those that tell features apart and those that a mean is over.
struct Table {
    explicit Table(const Problem& problem);

    [[nodiscard]] int64_t feature_count() const { return count_of(features); }
    [[nodiscard]] int64_t sample_count() const { return count_of(samples); }

    elementwise::Axes features;
    elementwise::Axes samples;
    bool is_across;  ///< Whether neighbours in x belong to different features.
};

/// What the fast solvers need of the tensors.
Requirement packed_alike(const Problem& problem);

/// How a solver shares the table among groups, and what they run.
struct Sharing {
    ProgramSpec training;
    ProgramSpec backward;
    DataType number_type;  ///< Their `real`.
    int threads = 1;
    int lanes = 1;  ///< Elements in each aligned access to the data.
    int column_bits = 0;
    int64_t seats = 1;  ///< Features in a group.
    int64_t parts = 1;  ///< The most groups that share the samples of a feature.
};

/// Where packs lie along the samples, those of `table` step by whole packs.
Plan make_plan(const Problem& problem, const Table& table, const Sharing& sharing);

}  // namespace tandem::batch_norm
