// The convolution's entry points with the direction as a value. The three directions' functions
// differ only in which tensor stands where, so a test written on these covers them all.
#pragma once

#include <vector>

#include "core/ops/convolution/problem.hpp"
#include "tests/harness/test_tensor.hpp"

namespace tandem::test {

using convolution::Direction;

inline const std::vector all_directions{Direction::forward, Direction::backward_data,
                                        Direction::backward_weights};

const char* name_of(Direction direction);

inline constexpr float one = 1;
inline constexpr float zero = 0;

struct TensorArgument {
    TensorArgument(const TestTensor& tensor) : shape(tensor.descriptor), data(tensor.data()) {}
    TensorArgument(miopenTensorDescriptor_t described, void* buffer)
        : shape(described), data(buffer) {}

    miopenTensorDescriptor_t shape;
    void* data;
};

struct Workspace {
    Workspace() = default;
    Workspace(const GuardedBuffer& buffer) : data(buffer.data()), bytes(buffer.size()) {}
    Workspace(const support::Buffer& buffer) : data(buffer.get()), bytes(buffer.size()) {}

    void* data = nullptr;
    std::size_t bytes = 0;
};

struct ConvolutionCalls {
    miopenHandle_t handle;
    Direction direction;
    miopenConvolutionDescriptor_t descriptor;
    TensorArgument x;
    TensorArgument w;
    TensorArgument y;

    miopenStatus_t query_workspace(std::size_t* bytes) const;
    miopenStatus_t find(int most, int* count, miopenConvAlgoPerf_t* results,
                        Workspace workspace = {}) const;
    miopenStatus_t convolve(int algorithm = 0, Workspace workspace = {}, const void* alpha = &one,
                            const void* beta = &zero) const;

    miopenStatus_t count_solutions(std::size_t* count) const;
    miopenStatus_t list_solutions(std::size_t most, std::size_t* count,
                                  miopenConvSolution_t* solutions) const;
    miopenStatus_t query_workspace(std::uint64_t solution, std::size_t* bytes) const;
    miopenStatus_t compile(std::uint64_t solution) const;
    miopenStatus_t immediate(std::uint64_t solution, Workspace workspace = {}) const;

    /// The answers of calls that are expected to succeed.
    [[nodiscard]] std::size_t workspace_bytes() const;
    [[nodiscard]] std::vector<miopenConvAlgoPerf_t> found(int most, Workspace workspace = {}) const;
    [[nodiscard]] std::vector<miopenConvSolution_t> solutions() const;
};

}  // namespace tandem::test
