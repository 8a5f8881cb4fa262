// Two threads, released together, each open a handle in a process that has not used the library,
// and convolve ones. Then both search, which builds in parallel and writes one record from both.
// Takes the device's name and how many calls to make, and exits with 0 if every result is right.
#include <future>
#include <iostream>
#include <latch>

#include "tests/harness/support.hpp"

namespace {

using namespace tandem;
using reference::filled;
using reference::packed;

bool convolves_rightly(const char* device, int calls) {
    const support::Handle handle(device);
    const support::DeviceTensor x(handle, filled(packed(miopenFloat, {1, 1, 5, 5}), 1));
    const support::DeviceTensor w(handle, filled(packed(miopenFloat, {1, 1, 2, 2}), 1));
    const support::DeviceTensor y(handle, filled(packed(miopenFloat, {1, 1, 4, 4}), 0));
    const support::ConvolutionDescriptor descriptor;
    const auto is_right_after_a_call = [&] {
        const float one = 1;
        const float zero = 0;
        support::check(miopenConvolutionForward(
            handle, &one, x.descriptor, x.data(), w.descriptor, w.data(), descriptor,
            miopenConvolutionFwdAlgoDirect, &zero, y.descriptor, y.data(), nullptr, 0));
        return y.read().values == std::vector<double>(16, 4);
    };
    for (int call = 0; call < calls; ++call) {
        if (!is_right_after_a_call()) return false;
    }
    support::check(miopenSetTuningPolicy(handle, miopenTuningPolicySearchDbUpdate));
    return is_right_after_a_call();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) throw std::invalid_argument("usage: first_use DEVICE CALLS");
    std::latch start(2);
    const auto work = [&, calls = std::stoi(argv[2])] {
        start.arrive_and_wait();
        return convolves_rightly(argv[1], calls);
    };
    std::future<bool> other = std::async(std::launch::async, work);
    const bool is_right = work();
    if (!other.get() || !is_right) throw std::runtime_error("a result is wrong");
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
