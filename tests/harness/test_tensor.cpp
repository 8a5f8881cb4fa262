#include "tests/harness/test_tensor.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "reference/number_format.hpp"

#ifdef TANDEM_OPENCL
#include <CL/cl.h>
#endif

namespace tandem::test {
namespace {

/// A multiple of what any OpenCL device demands of a sub-buffer's origin.
constexpr std::size_t guard_bytes = 4096;

bool buffers_are_addresses(const support::Handle& handle) {
    return handle.device().backend == tandemBackendHIP;
}

std::shared_ptr<void> part_of(const support::Handle& handle, void* buffer, std::size_t start,
                              [[maybe_unused]] std::size_t size) {
    if (size == 0) return nullptr;
    if (buffers_are_addresses(handle))
        return {static_cast<std::byte*>(buffer) + start, [](void*) {}};
#ifdef TANDEM_OPENCL
    const cl_buffer_region region{start, size};
    cl_mem part = clCreateSubBuffer(static_cast<cl_mem>(buffer), 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &region, nullptr);
    if (part != nullptr) return {part, clReleaseMemObject};
#endif
    throw std::runtime_error("could not make a sub-buffer");
}

std::size_t offset_of(Placement placement, int step) {
    return step == 0 ? 0 : 64 * step + (placement == Placement::unaligned ? 1 : 0);
}

/// The least by which a sub-buffer can be moved, or else one element.
std::size_t shift_of([[maybe_unused]] const support::Handle& handle,
                     const reference::Description& description, Placement placement, int step) {
    if (placement == Placement::aligned || step > 0) return 0;
#ifdef TANDEM_OPENCL
    if (!buffers_are_addresses(handle)) {
        miopenAcceleratorQueue_t queue = nullptr;
        support::check(miopenGetStream(handle, &queue));
        cl_device_id device = nullptr;
        clGetCommandQueueInfo(reinterpret_cast<cl_command_queue>(queue), CL_QUEUE_DEVICE,
                              sizeof(cl_device_id), static_cast<void*>(&device), nullptr);
        cl_uint bits = 0;
        clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof(bits), &bits, nullptr);
        return bits / 8;
    }
#endif
    return reference::size_of(description.type);
}

/// The tests are not optimised, and the standard algorithms would then go byte by byte.
bool starts_with(const reference::Bytes& whole, std::span<const std::byte> part) {
    return part.size() <= whole.size() && std::memcmp(whole.data(), part.data(), part.size()) == 0;
}

bool is_poison(std::span<const std::byte> bytes) {
    static const reference::Bytes guard(4 * guard_bytes, GuardedBuffer::poison);
    return starts_with(guard, bytes);
}

}  // namespace

GuardedBuffer::GuardedBuffer(const support::Handle& handle, const reference::Bytes& contents,
                             std::size_t shift, std::size_t lead)
    : start_(guard_bytes + shift + lead),
      size_(contents.size()),
      initial_(start_ + size_ + guard_bytes, poison),
      whole_(handle, initial_.size()),
      inside_(part_of(handle, whole_.get(), start_ - lead, lead + size_)) {
    if (size_ > 0) std::memcpy(&initial_[start_], contents.data(), size_);
    reset();
}

reference::Bytes GuardedBuffer::read() const {
    const reference::Bytes whole = whole_.read();
    const std::span<const std::byte> bytes(whole);
    EXPECT_TRUE(is_poison(bytes.first(start_))) << "something wrote before the buffer";
    EXPECT_TRUE(is_poison(bytes.last(guard_bytes))) << "something wrote past the buffer";
    return {&whole[start_], &whole[start_ + size_]};
}

testing::AssertionResult GuardedBuffer::is_unchanged() const {
    if (starts_with(whole_.read(), initial_)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the buffer was written";
}

TestTensor::TestTensor(const support::Handle& handle, const reference::HostTensor& contents,
                       Placement placement, int step)
    : GuardedBuffer(handle, reference::to_bytes(contents, poison),
                    shift_of(handle, contents.description, placement, step),
                    offset_of(placement, step) * reference::size_of(contents.description.type)),
      description(contents.description),
      descriptor(description) {
    support::check(tandemSetTensorOffset(descriptor, offset_of(placement, step)));
}

TestTensor::TestTensor(const support::Handle& handle, const reference::Description& described,
                       Placement placement, int step)
    : GuardedBuffer(handle, reference::Bytes(described.byte_count(), poison),
                    shift_of(handle, described, placement, step),
                    offset_of(placement, step) * reference::size_of(described.type)),
      description(described),
      descriptor(description) {
    support::check(tandemSetTensorOffset(descriptor, offset_of(placement, step)));
}

reference::HostTensor TestTensor::values() const {
    const reference::Bytes bytes = read();
    if (bytes.size() > description.element_count() * reference::size_of(description.type)) {
        const reference::Bytes gaps =
            reference::to_bytes(reference::filled(description, 0), poison);
        EXPECT_TRUE(std::ranges::equal(gaps, bytes, [](std::byte gap, std::byte actual) {
            return gap != poison || actual == poison;
        })) << "something wrote between the elements";
    }
    return reference::from_bytes(description, bytes);
}

testing::AssertionResult TestTensor::matches(const reference::Expected& expected,
                                             reference::Match match) const {
    const reference::Comparison comparison = reference::compare(values(), expected, match);
    return comparison.passed() ? testing::AssertionSuccess()
                               : testing::AssertionFailure() << comparison.message;
}

}  // namespace tandem::test
