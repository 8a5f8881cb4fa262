// Tandem among a program's own Boost.Compute code: one queue and the same vectors, with no copy and
// no wait between them.
#include <iostream>

#include <boost/compute/algorithm/accumulate.hpp>
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/container/vector.hpp>
#include <boost/compute/system.hpp>
#include <tandem/tandem.hpp>

namespace compute = boost::compute;

int main() try {
    compute::command_queue& queue = compute::system::default_queue();
    compute::vector<float> values(8, queue.get_context());
    compute::iota(values.begin(), values.end(), -3.0F, queue);

    const tandem::Handle handle(tandemBackendOpenCL, queue.get());
    const tandem::Owned<miopenTensorDescriptor, miopenDestroyTensorDescriptor> shape(
        miopenCreateTensorDescriptor);
    tandem::check(miopenSet4dTensorDescriptor(shape, miopenFloat, 1, 1, 1, 8));
    const float one = 1;
    const float zero = 0;
    cl_mem buffer = values.get_buffer().get();
    tandem::check(miopenActivationForward(handle, tandem::Activation(miopenActivationRELU), &one,
                                          shape, buffer, &zero, shape, buffer));

    std::cout << "The positive numbers from -3 to 4 sum to "
              << compute::accumulate(values.begin(), values.end(), 0.0F, queue) << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
