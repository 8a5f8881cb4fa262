#include "support/tensor.hpp"

#include <stdexcept>
#include <utility>

namespace tandem::support {

std::vector<int> to_ints(const reference::Lengths& lengths) {
    std::vector<int> ints;
    for (const std::int64_t length : lengths) {
        if (!std::in_range<int>(length)) {
            throw std::out_of_range(std::to_string(length) + " is beyond the API's 32-bit range");
        }
        ints.push_back(static_cast<int>(length));
    }
    return ints;
}

TensorDescriptor::TensorDescriptor(const reference::Description& description) : TensorDescriptor() {
    const int rank = static_cast<int>(description.lengths.size());
    if (description.layout) {
        check(miopenSetNdTensorDescriptorWithLayout(*this, description.type, *description.layout,
                                                    to_ints(description.lengths).data(), rank));
        return;
    }
    const std::vector<std::size_t> lengths(description.lengths.begin(), description.lengths.end());
    const std::vector<std::size_t> strides(description.strides.begin(), description.strides.end());
    check(
        miopenSetTensorDescriptorV2(*this, description.type, rank, lengths.data(), strides.data()));
}

DeviceTensor::DeviceTensor(miopenHandle_t handle, const reference::Description& described)
    : description(described), descriptor(described), buffer(handle, described.byte_count()) {}

DeviceTensor::DeviceTensor(miopenHandle_t handle, const reference::HostTensor& contents)
    : DeviceTensor(handle, contents.description) {
    buffer.write(reference::to_bytes(contents));
}

}  // namespace tandem::support
