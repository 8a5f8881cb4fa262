#include "core/ops/common/variants.hpp"
#include <utility>

namespace tandem::streaming {

int independent_threads(const DeviceFacts& device) {
    return static_cast<int>(std::bit_floor(std::min<unsigned>(device.max_group_size, 256)));
}

ProgramSpec Program::with(const std::vector<ProgramSpec::Definition>& fixed) const {
    ProgramSpec spec{file,
                     {{"TUNED", variant == Variant::tuned},
                      {"THREADS", threads},
                      {"LANES", lanes},
                      {"WIDE_INDEX", wide_index}}};
    if (variant == Variant::tuned) {
        spec.definitions.insert(spec.definitions.end(), fixed.begin(), fixed.end());
    }
    return spec;
}

void require_supported(const Tensor& tensor, std::string_view name) {
    if (tensor.type != miopenFloat && !is_16_bit(tensor.type)) {
        fail(miopenStatusNotImplemented, "{} is {}, and not fp32, fp16 or bf16", name,
             name_of(tensor.type));
    }
    if (tensor.vector_length > 1) {
        fail(miopenStatusNotImplemented, "{} has vectorised channels", name);
    }
}

void require_real(const Tensor& tensor, std::string_view name) {
    if (!is_real(tensor.type)) {
        fail(miopenStatusNotImplemented, "{} must be fp16, bf16, fp32 or fp64, but is {}", name,
             name_of(tensor.type));
    }
    if (tensor.vector_length > 1)
        fail(miopenStatusNotImplemented, "{} has vectorised channels", name);
}

void require_axis(int64_t axis, const Tensor& tensor, std::string_view name) {
    require(axis >= 0 && axis < tensor.rank(), "{} has {} axes, and so no axis {}", name,
            tensor.rank(), axis);
}

Tensor with_axis_kept(const Tensor& result, std::string_view name, const Tensor& model, int axis) {
    Tensor kept{result.type, model.lengths, Extents::filled(model.rank(), 0), result.vector_length};
    kept.lengths[axis] = 1;
    if (result.lengths == kept.lengths) return result;

    Extents others;
    for (int each = 0; each < model.rank(); ++each) {
        if (each == axis) continue;
        kept.strides[each] = result.strides[others.size()];
        others.push_back(model.lengths[each]);
    }
    // Further axes of length 1 may follow.
    const bool matches = result.rank() >= others.size() &&
                         result.element_count() == others.product() &&
                         std::equal(others.begin(), others.end(), result.lengths.begin());
    require(matches, "{} has the lengths {}, and not those of {} without axis {}", name,
            result.lengths, model.lengths, axis);
    return kept;
}

void require_alike(const Tensor& tensor, std::string_view name, const Tensor& model,
                   std::string_view model_name) {
    require(tensor.lengths == model.lengths, "{} has the lengths {}, but {} has {}", model_name,
            model.lengths, name, tensor.lengths);
    require(tensor.type == model.type, "{} is {}, but {} is {}", model_name, name_of(model.type),
            name, name_of(tensor.type));
    require_supported(tensor, name);
}

Tensor without_gaps(const Tensor& tensor) {
    Tensor dense = tensor;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        dense.strides[axis] = tensor.lengths[axis] > 1 ? 1 : 0;
        for (int other = 0; other < tensor.rank(); ++other) {
            if (std::pair(tensor.strides[other], axis) < std::pair(tensor.strides[axis], other)) {
                dense.strides[axis] *= tensor.lengths[other];
            }
        }
    }
    return dense;
}

std::string with_commas(const Extents& values) {
    std::string text = to_string(values);
    std::ranges::replace(text, 'x', ',');
    return text;
}

}  // namespace tandem::streaming
