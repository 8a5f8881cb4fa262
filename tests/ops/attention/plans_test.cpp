// Attention's plans on GPUs that need not be there.
#include <gtest/gtest.h>

#include "core/ops/attention/problem.hpp"
#include "core/solver/shortlist.hpp"
#include "tests/compile/targets.hpp"

namespace tandem::test {
namespace {

namespace slot = attention::slot;

Candidate first_guess(const Extents& q, int64_t keys, bool is_backward, const DeviceFacts& device) {
    attention::Tensors tensors;
    tensors[slot::q] = tensors[slot::o] = Tensor::packed(miopenBFloat16, q);
    tensors[slot::k] = tensors[slot::v] = Tensor::packed(miopenBFloat16, {q[0], q[1], keys, q[3]});
    if (is_backward) {
        tensors[slot::lse] = Tensor::packed(miopenFloat, {q[0], q[1], q[2]});
        tensors[slot::d_o] = tensors[slot::dq] = tensors[slot::q];
        tensors[slot::dk] = tensors[slot::dv] = tensors[slot::k];
    }
    return std::move(Shortlist::guess(attention::Problem(tensors, {}), device).candidates.front());
}

TEST(AttentionPlans, TakeMatrixCoresAndAtMostAFloatForEachQuery) {
    for (const DeviceFacts& device : made_up_gpus()) {
        for (const int64_t length : {4096, 40960}) {
            for (const bool is_backward : {false, true}) {
                const Candidate guess =
                    first_guess({4, 32, length, 128}, length, is_backward, device);
                EXPECT_EQ(guess.solver->name, device.matrix_unit == MatrixUnit::none
                                                  ? "AttentionTiled"
                                                  : "AttentionMatrixCore");
                EXPECT_LE(guess.plan.temporary_bytes, length * 4 * 32 * size_of(miopenFloat));
            }
        }
    }
}

TEST(AttentionPlans, NeedNoWorkspaceWhateverTheBatch) {
    for (const DeviceFacts& device : made_up_gpus()) {
        const Candidate guess = first_guess({160, 32, 8192, 64}, 8192, true, device);
        EXPECT_FALSE(guess.is_general) << device.model;
        EXPECT_EQ(guess.plan.workspace_bytes(), 0) << device.model;
    }
}

TEST(AttentionPlans, FillTheDeviceFromOneQuerysCache) {
    for (const DeviceFacts& device : made_up_gpus()) {
        const Candidate guess = first_guess({1, 8, 1, 128}, 65536, false, device);
        EXPECT_GE(guess.plan.launches.front().grid.groups[0], device.compute_units * 3 / 4)
            << device.model;
    }
}

TEST(AttentionPlans, HaveSamplesWhoseKeysAreMostlySeen) {
    attention::Tensors tensors;
    for (const Slot place : {slot::q, slot::k, slot::v, slot::o})
        tensors[place] = Tensor::packed(miopenBFloat16, {1, 1, 4096, 128});
    const auto sample =
        attention::Problem(tensors, {tandemCausalTopLeft}).resized({1, 1, 1, 256, 4096});
    EXPECT_LT(sample->sizes().back().length, 2 * 256);
}

}  // namespace
}  // namespace tandem::test
