// A tensor's statistics, as the end of another operator's plan (tandem/fusions.h).
#pragma once

#include "core/runtime/device_facts.hpp"
#include "core/runtime/plan.hpp"
#include "core/tensor/tensor.hpp"

namespace tandem::batch_norm {

/// A row of the channels' means, and a row of their standard deviations.
Tensor statistics_of(const Tensor& x);

void require_statistics_of(const Tensor& x, const Tensor& given);

/// Moments (kernels_cl/common/moments.cl) in temporary memory: a row of features for each part.
struct StoredParts {
    int64_t count;
    int64_t features;
    DataType number_type;
    int64_t offset = 0;

    [[nodiscard]] int64_t bytes() const;
};

/// The launch that turns the parts into the statistics of such data.
Launch merge_of(const StoredParts& parts, DataType data, BufferArgument statistics,
                const DeviceFacts& device);

/// Reads x once more. The plan's launches must be done with its temporary memory.
void append_statistics(Plan& plan, const Tensor& x, BufferArgument data, BufferArgument statistics,
                       const DeviceFacts& device, bool is_general);

}  // namespace tandem::batch_norm
