// Buffers that give a faulty kernel away. Guard bytes fence both ends and fill any gaps, and read
// as NaN in every floating-point type, as does an output that has not been written.
#pragma once

#include <memory>

#include <gtest/gtest.h>

#include "reference/compare.hpp"
#include "tests/harness/support.hpp"

namespace tandem::test {

enum class Placement {
    aligned,
    /// One element past an aligned address; on OpenCL, the least offset of a sub-buffer past it.
    unaligned,
};

class GuardedBuffer {
public:
    static constexpr std::byte poison{0xff};

    /// `shift` moves the start. `data()` lies `lead` bytes before it, among the guards.
    GuardedBuffer(const support::Handle& handle, const reference::Bytes& contents,
                  std::size_t shift = 0, std::size_t lead = 0);
    /// Poisoned throughout, as for a workspace.
    GuardedBuffer(const support::Handle& handle, std::size_t size)
        : GuardedBuffer(handle, reference::Bytes(size, poison)) {}

    [[nodiscard]] void* data() const { return inside_.get(); }
    [[nodiscard]] std::size_t size() const { return size_; }

    /// Puts back what it held at first.
    void reset() const { whole_.write(initial_); }

    /// Fails the test if a guard was overwritten.
    [[nodiscard]] reference::Bytes read() const;
    [[nodiscard]] testing::AssertionResult is_unchanged() const;

private:
    std::size_t start_;
    std::size_t size_;
    reference::Bytes initial_;
    support::Buffer whole_;
    std::shared_ptr<void> inside_;
};

/// With a `step` from 1 to 15, the descriptor has an offset of so many times 64 elements, and one
/// more if the tensor is to be unaligned. Give each descriptor of a call a step of its own.
class TestTensor : public GuardedBuffer {
public:
    TestTensor(const support::Handle& handle, const reference::HostTensor& contents,
               Placement placement = Placement::aligned, int step = 0);
    /// An output, poisoned.
    TestTensor(const support::Handle& handle, const reference::Description& described,
               Placement placement = Placement::aligned, int step = 0);

    /// Fails the test if a guard or a gap was overwritten.
    [[nodiscard]] reference::HostTensor values() const;
    [[nodiscard]] testing::AssertionResult matches(
        const reference::Expected& expected,
        reference::Match match = reference::Match::bounded) const;

    reference::Description description;
    support::TensorDescriptor descriptor;
};

}  // namespace tandem::test
