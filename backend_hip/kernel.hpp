// A launch of a plan with room for all of its arguments, so that launching allocates nothing. HIP
// copies the arguments as it queues or captures a launch, and the room can be reused at once.
#pragma once

#include "backend_hip/program.hpp"

namespace tandem::backend {

/// The program's context must be current in both functions.
struct Kernel {
public:
    Kernel(const Program& program, const Launch& launch);

    void launch(const Call& call, hipStream_t stream);

private:
    /// An argument, and what the latest call made of it.
    struct Parameter {
        hip::TensorMap map;
        alignas(double) ScalarsArgument::Storage scalars{};
        const void* mapped_buffer = nullptr;
        Argument argument;

        /// Each gives the address of the value that the kernel is to receive.
        static const void* bind(const BufferArgument& buffer, const Call& call);
        static const void* bind(const ConstantArgument& constant, const Call& call);
        const void* bind(const ScalarsArgument& run, const Call& call);
        const void* bind(const TensorMapArgument& recipe, const Call& call);
    };

    std::string action_;  ///< For the message of a failed launch.
    hip::Launchable kernel_;
    std::vector<Parameter> parameters_;
    std::vector<void*> addresses_;
};

}  // namespace tandem::backend
