/** @file
 * The library's descriptor and buffer for a tensor that the references describe. */
#pragma once

#include <vector>

#include "reference/host_tensor.hpp"
#include "support/handle.hpp"

namespace tandem::support {

/** Lengths as the C API takes them. One that does not fit is refused. */
std::vector<int> to_ints(const reference::Lengths& lengths);

class TensorDescriptor : public Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> {
public:
    TensorDescriptor() : Owned(miopenCreateTensorDescriptor) {}

    /** Sets it by its layout if the description names one, and otherwise by its strides. */
    explicit TensorDescriptor(const reference::Description& description);
};

struct DeviceTensor {
    /** Leaves the elements uninitialised. */
    DeviceTensor(miopenHandle_t handle, const reference::Description& described);
    DeviceTensor(miopenHandle_t handle, const reference::HostTensor& contents);

    void* data() const { return buffer.get(); }
    reference::HostTensor read() const { return reference::from_bytes(description, buffer.read()); }

    reference::Description description;
    TensorDescriptor descriptor;
    Buffer buffer;
};

}  // namespace tandem::support
