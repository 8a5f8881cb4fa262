/** @file
 * Times problems on oneDNN, as `tandem time` does on Tandem: each line of stdin is a problem as a
 * JSON object, and is answered with one round's time. A repeated line reuses its buffers.
 *
 * Tandem's callers hand it plain tensors on every call, so oneDNN starts from and ends with plain
 * tensors too, and the reorders to the layouts that it prefers are timed with it. Weights that
 * Tandem's side packs once are reordered once. */
#include <iostream>
#include <optional>

#include "benchmark/peers/onednn/convolution.hpp"
#include "benchmark/peers/onednn/matmul.hpp"
#include "benchmark/peers/onednn/memory_bound.hpp"

int main() try {
    using namespace tandem::peer;
    const std::map<std::string, Pipeline (*)(const Json&)> families{
        {"conv", convolution}, {"CBAInfer", convolution}, {"gemm", matmul},
        {"bnorm", batch_norm}, {"activ", activation},     {"tensorop", tensor_op},
    };
    std::optional<Pipeline> pipeline;
    std::string prepared;
    for (std::string line; std::getline(std::cin, line); prepared = line) {
        try {
            if (!pipeline || line != prepared) {
                const Json problem = Json::parse(line);
                pipeline.reset();
                pipeline = families.at(problem["family"])(problem);
            }
            std::cout << Json{{"time_ms", pipeline->round_milliseconds()}} << '\n';
        } catch (const dnnl::error& error) {
            std::cout << Json{{"unsupported", error.what()}} << '\n';
        }
        std::cout.flush();
    }
} catch (const std::exception& error) {
    std::cerr << "onednn_peer: " << error.what() << '\n';
    return 1;
}
