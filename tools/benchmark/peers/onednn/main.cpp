/** @file
 * Times one problem on oneDNN: a JSON object in on stdin, and one out on stdout.
 *
 * Tandem's callers hand it plain tensors on every call, so oneDNN starts from and ends with plain
 * tensors too, and the reorders to the layouts that it prefers are timed with it. */
#include <iostream>

#include "benchmark/peers/onednn/convolution.hpp"
#include "benchmark/peers/onednn/memory_bound.hpp"

int main() try {
    using namespace tandem::peer;
    const std::map<std::string, double (*)(const Json&)> families{
        {"conv", time_convolution_at_best}, {"CBAInfer", time_convolution_at_best},
        {"bnorm", time_batch_norm_at_best}, {"activ", time_activation},
        {"tensorop", time_tensor_op},
    };
    const Json problem = Json::parse(std::cin);
    try {
        std::cout << Json{{"time_ms", families.at(problem["family"])(problem)}} << '\n';
    } catch (const dnnl::error& error) {
        std::cout << Json{{"unsupported", error.what()}} << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << "onednn_peer: " << error.what() << '\n';
    return 1;
}
