// A convolution in any of its three directions, with its epilogue.
#pragma once

#include "core/ops/convolution/descriptor.hpp"
#include "core/ops/gemm/epilogue.hpp"
#include "core/runtime/device_facts.hpp"

namespace tandem::convolution {

using gemm::Epilogue;
using gemm::EpilogueScalars;

enum class Direction { forward, backward_data, backward_weights };

/// Buffers go by their role in the correlation (correlation.hpp), which depends on the direction.
namespace slot {
using namespace gemm::slot;
inline constexpr Slot input = a, weights = b, output = c, statistics = count;
}  // namespace slot

/// Three of anything, by their names in the forward pass: dy is `y`, and so on.
template <class Value>
struct ForwardNames {
    Value x;
    Value w;
    Value y;
};

/// In order of preference, with ids from 1 to 99.
std::span<const Solver* const> solvers();

/// A transposed convolution is held as the ordinary one with x and y exchanged, so its forward pass
/// is a backward-data problem here, and solvers never meet the difference.
struct Problem final : SolvedBy<solvers> {
    /// Takes the direction and the tensors as the caller names them.
    Problem(const Descriptor& descriptor, Direction requested, const ForwardNames<Tensor>& tensors,
            const Epilogue& fused = {});

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] bool may_overwrite(Slot place) const override { return place > slot::output; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;
    [[nodiscard]] Extents traits() const override;
    [[nodiscard]] double multiplications() const override;
    [[nodiscard]] bool is_deterministic() const override { return deterministic; }

    /// A call on these buffers, named as the caller names them, with an alpha of 1.
    [[nodiscard]] Call call_on(ForwardNames<Buffer> buffers) const;

    /// Appends to a solver's plan a pass that takes the statistics, unless the plan gives them.
    void complete(Plan& plan, const DeviceFacts& device, bool is_general = false) const;

    [[nodiscard]] const Tensor& input() const;
    [[nodiscard]] const Tensor& weights() const;
    [[nodiscard]] const Tensor& output() const;
    /// Whether the epilogue depends on the filter alone, as most tuned kernels need.
    [[nodiscard]] bool folds() const { return epilogue.folds(output(), 1); }

    Direction direction;
    Tensor x;
    Tensor w;
    Tensor y;
    Window window;
    int groups;
    bool allows_tf32;
    bool deterministic;
    Epilogue epilogue;
    bool has_packed_weights = false;  ///< w is from tandemPackWeights, so a plan may have a set-up.
    bool gives_statistics = false;    ///< Of the output's channels, for a batch norm.

private:
    bool exchanged_;
};

}  // namespace tandem::convolution
