// Fills and summarises tensors where they lie, on the device.
#pragma once

#include <limits>
#include "core/runtime/executor.hpp"
#include "core/solver/problem.hpp"

namespace tandem {

/// All but the counts are over the finite elements.
struct Summary {
    float lowest = std::numeric_limits<float>::infinity();
    float highest = -std::numeric_limits<float>::infinity();
    double sum = 0;
    double squares = 0;
    double squared_error = 0;  ///< Against another tensor; infinite if one of a pair is not finite.
    int64_t nans = 0;
    int64_t infinities = 0;
};

class Inspector {
public:
    explicit Inspector(Executor& executor) : executor_(executor) {}

    /// The program that it will need for a type, to be built along with others.
    static ProgramSpec program(const DeviceFacts& device, DataType type);
    static int group_size(const DeviceFacts& device);

    struct Range {
        float lowest;
        float highest;
    };

    /// Writes pseudo-random values, into the gaps as well. The same seed gives the same values.
    void fill(const Tensor& tensor, void* buffer, Range range, int seed);

    /// Waits for the device. `other` holds a tensor of the same shape, or is `buffer` again.
    Summary summarise(const Tensor& tensor, Buffer buffer, Buffer other);

private:
    void launch(Launch launch, const Call& call);

    Executor& executor_;
    DeviceBuffer partial_summaries_;
};

/// MIOPEN_CHECK_NUMERICS looks for NaN and infinity in what a call reads and writes.
bool checks_numerics();

/// Checks the operands that are read (before a run) or written (after it), and waits to do so.
void check_numerics(Executor& executor, const Problem& problem, const Call& call, Access access);

}  // namespace tandem
