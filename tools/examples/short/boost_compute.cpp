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
    const tandem::View view(handle, values.get_buffer().get(), miopenFloat, {8});
    tandem::Activation(miopenActivationRELU).forward(view, view);

    std::cout << "The positive numbers from -3 to 4 sum to "
              << compute::accumulate(values.begin(), values.end(), 0.0F, queue) << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
