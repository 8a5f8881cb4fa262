// The small operators. Each constructor validates, and each operator's slots are in the order in
// which its entry point lists the buffers. The public headers give the formulas.
#pragma once

#include <miopen/misc.h>
#include <tandem/tensor_functions.h>

#include "core/ops/misc/problem.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/misc/adam.h"
}  // namespace tandem::kernel

namespace tandem::misc {

using Resized = std::unique_ptr<tandem::Problem>;

/// A function of the same place in up to three inputs, which broadcast to the output.
class Pointwise final : public Problem {
public:
    enum : Slot { output_slot, a_slot, b_slot, c_slot };

    static Pointwise cast(const Tensor& x, const Tensor& y);
    static Pointwise unary(tandemUnaryOp_t operation, const Tensor& x, const Tensor& y);
    static Pointwise binary(tandemBinaryOp_t operation, const Tensor& a, const Tensor& b,
                            const Tensor& c);
    static Pointwise where(const Tensor& condition, const Tensor& a, const Tensor& b,
                           const Tensor& c);
    /// The loss without a reduction.
    static Pointwise soft_margin(const Tensor& input, const Tensor& target, const Tensor& output);
    static Pointwise soft_margin_gradient(const Tensor& input, const Tensor& target,
                                          const Tensor& doutput, const Tensor& dinput,
                                          miopenLossReductionMode_t reduction);

    void describe(Key& key) const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    Pointwise(int operation, std::string_view output_name, const Tensor& output);
    void add_broadcast(Slot slot, std::string_view name, const Tensor& input);
    void add_alike(Slot slot, std::string_view name, const Tensor& input);

    int operation_;  ///< An OP_ of kernels_cl/portable/misc/pointwise.h.
    miopenLossReductionMode_t reduction_ = MIOPEN_LOSS_REDUCTION_NONE;
};

class Glu final : public Problem {
public:
    /// The halved tensor is the output, or its gradient.
    enum : Slot { halved_slot, input_slot, input_gradient_slot };

    /// The backward pass has an input gradient.
    Glu(const Tensor& input, const Tensor& halved, const Tensor* input_gradient, int64_t axis);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override {
        return has(input_gradient_slot);
    }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    int axis_;
};

/// Some consecutive inputs of a concatenation.
class Cat final : public Problem {
public:
    enum : Slot { y_slot, first_x_slot };
    static constexpr int max_inputs = max_operands - 1;

    Cat(const Tensor& y, int axis);
    void append(const Tensor& x);

    /// Of the inputs together, along the axis.
    [[nodiscard]] int64_t length() const { return length_; }

    /// Cuts y down to that length, as a plan needs it. Until then all of y counts in the checks.
    void trim_output();

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::vector<Size> sizes() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    int axis_;
    int inputs_ = 0;
    int64_t length_ = 0;
};

class Gather final : public Problem {
public:
    enum : Slot { y_slot, x_slot, indices_slot };

    Gather(int axis, const Tensor& x, const Tensor& indices, const Tensor& y);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    /// x's lengths or strides, with the indices' in the place of the axis.
    [[nodiscard]] Extents spliced(const Extents& of_x, const Extents& of_indices) const;

    int axis_;
};

class Rope final : public Problem {
public:
    enum : Slot { input_slot, output_slot, cos_slot, sin_slot };

    Rope(const Tensor& input, const Tensor& cos, const Tensor& sin, const Tensor& output,
         bool is_backward);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override { return input == input_slot; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    bool is_backward_;
};

/// Its call's scalars are a kernel::Hyperparameters.
class Adam final : public Problem {
public:
    enum : Slot {
        param_slot,
        mean_slot,
        square_slot,
        most_square_slot,
        param_out_slot,
        mean_out_slot,
        square_out_slot,
        most_square_out_slot,
        grad_slot,
        half_slot,
        step_slot,
        step_out_slot,
        scale_slot,
        found_inf_slot,
        slots
    };
    // clang-format off
    static constexpr std::array<std::string_view, slots> names{
        "param", "expAvg", "expAvgSq", "maxExpAvgSq",
        "paramOut", "expAvgOut", "expAvgSqOut", "maxExpAvgSqOut",
        "grad", "paramOutFloat16", "stateStep", "stateStepOut", "gradScale", "foundInf"};
    // clang-format on

    struct Method {
        int decay;  ///< A DECAY_ of kernels_cl/portable/misc/adam.h.
        bool corrects_bias = true;
        bool maximizes = false;
    };

    /// Optional tensors are null. In a mixed call the gradient may have a type of its own.
    Adam(const Method& method, const std::array<const Tensor*, slots>& tensors, bool is_mixed);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Extents traits() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    void complete_sample(Queue& queue, Call& call) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    void add_elementwise(const std::array<const Tensor*, slots>& tensors);
    void add_scalars(const std::array<const Tensor*, slots>& tensors);
    [[nodiscard]] Launch preparation(const DeviceFacts& device, BufferArgument factors) const;

    Method method_;
};

/// Sums of terms that are computed on the way. The hinges' call has the margin as its scalar.
class TermSum final : public Problem {
public:
    enum : Slot { input_slot, second_slot, gradient_slot, row_slot, weight_slot, result_slot };

    /// Either gradient may be null.
    static TermSum prelu_gradients(const Tensor& input, const Tensor& weight, const Tensor& doutput,
                                   const Tensor* dinput, const Tensor* dweight);
    /// The loss with a reduction.
    static TermSum soft_margin(const Tensor& input, const Tensor& target, const Tensor& output,
                               miopenLossReductionMode_t reduction);
    static TermSum multi_margin(const Tensor& input, const Tensor& target, const Tensor* weight,
                                const Tensor& output, int64_t power,
                                miopenLossReductionMode_t reduction);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot input) const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    TermSum(int term, const Tensor& input, miopenLossReductionMode_t reduction);
    void add_like_input(Slot slot, std::string_view name, const Tensor& tensor, Access access);
    void add_loss(const Tensor& output);

    [[nodiscard]] bool is_hinge() const;
    /// The input's axis along which the rows follow each other, if there are several.
    [[nodiscard]] int row_axis() const { return is_hinge() ? 0 : 1; }
    [[nodiscard]] int64_t rows() const { return has(row_slot) ? at(row_slot).lengths[0] : 1; }
    /// A tensor of the input's rank that has an element for each row, `stride` apart.
    [[nodiscard]] Tensor per_row(int64_t stride) const;
    [[nodiscard]] int64_t divisor() const;

    int term_;  ///< A TERM_ of kernels_cl/portable/misc/term_sum.h.
    miopenLossReductionMode_t reduction_;
};

class Kthvalue final : public Problem {
public:
    enum : Slot { input_slot, output_slot, indices_slot };

    Kthvalue(const Tensor& input, const Tensor& output, const Tensor& indices, std::uint64_t k,
             int axis, bool keeps_axis);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    int axis_;
    int64_t k_;
};

class Getitem final : public Problem {
public:
    enum : Slot { dy_slot, dx_slot, error_slot, first_index_slot };

    /// `index` describes each of the index tensors, of which there is one for each of `axes`.
    Getitem(const Tensor& dy, const Tensor& dx, const Tensor& error, const Tensor& index,
            std::span<const std::int32_t> axes, std::span<const std::int32_t> slices,
            int64_t offset);

    static std::size_t workspace_bytes(const Tensor& index);

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    [[nodiscard]] int index_axis() const { return static_cast<int>(axes_[0]); }
    [[nodiscard]] bool is_indexed(int dx_axis) const {
        return std::ranges::count(axes_, dx_axis) > 0;
    }
    /// The axis of dy that an axis of dx follows, if no index does. It may be beyond dy's rank.
    [[nodiscard]] int followed_axis(int dx_axis) const;
    [[nodiscard]] int64_t shift(int dx_axis) const { return dx_axis == 0 ? offset_ : 0; }
    /// The least shifted coordinate that the step takes outside dx.
    [[nodiscard]] int64_t limit(int dx_axis) const;
    [[nodiscard]] int64_t stepped_stride(int dx_axis) const;

    /// Gives the buffer of the sorted moves.
    BufferArgument append_sort(Plan& plan, const DeviceFacts& device) const;
    void append_scatter(Plan& plan, BufferArgument moves, const DeviceFacts& device,
                        Variant variant) const;

    Extents axes_;
    Extents steps_;  ///< For each axis of dx.
    int64_t offset_;
};

/// Padding and resizing.
class Resample final : public Problem {
public:
    enum : Slot { y_slot, x_slot };

    /// The bits of the padding's constant.
    struct Scalars {
        double low_word = 0;
        double high_word = 0;
    };

    static Resample pad(tandemPadMode_t mode, const int64_t* before, const Tensor& x,
                        const Tensor& y);
    static Resample interpolate(tandemResizeMode_t mode, tandemResizeCoordinates_t coordinates,
                                const float* scales, const Tensor& x, const Tensor& y);

    /// Where the part of x starts that negative padding leaves. The call's buffer must point there.
    [[nodiscard]] int64_t cropped_bytes() const { return cropped_bytes_; }

    void describe(Key& key) const override;
    [[nodiscard]] bool may_overwrite(Slot /*input*/) const override { return false; }
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] Resized resized(const Extents& lengths) const override;
    [[nodiscard]] Plan plan(const DeviceFacts& device, Variant variant) const override;

private:
    Resample(int mode, const Tensor& x, const Tensor& y);
    [[nodiscard]] bool is_mapped(int axis) const;

    int mode_;  ///< A RESAMPLE_ of kernels_cl/portable/misc/resample.h, which explains the next
                ///< three.
    Extents scales_;
    Extents shifts_;
    Extents divisors_;
    /// What a resize was asked for, which its driver command repeats.
    tandemResizeMode_t resize_mode_ = tandemResizeLinear;
    tandemResizeCoordinates_t coordinates_ = tandemResizeHalfPixel;
    int64_t cropped_bytes_ = 0;
};

/// The value of a loss command's `-R`.
constexpr std::string_view reduction_word(miopenLossReductionMode_t reduction) {
    return std::array<std::string_view, 3>{"none", "sum", "mean"}[reduction];
}

}  // namespace tandem::misc
