// A launch of a plan with room for all of its arguments, so that launching allocates nothing. HIP
// copies the arguments as it queues or captures a launch, and the room can be reused at once.
#pragma once

#include "backend_hip/program.hpp"

namespace tandem::backend {

/// The program's context must be current in both functions.
struct Kernel {
public:
    Kernel(const Program& program, const Launch& launch, const DeviceFacts& device);

    void launch(const Call& call, hipStream_t stream);

private:
    /// An argument that a call decides, its place among all, and what the latest call made of it.
    struct BufferParameter {
        std::size_t index;
        BufferArgument source;
        const void* pointer = nullptr;
    };

    struct ScalarsParameter {
        std::size_t index;
        ScalarsArgument run;
        alignas(double) ScalarsArgument::Storage packed{};
    };

    struct MapParameter {
        hip::TensorMap map;
        std::size_t index;
        TensorMapArgument recipe;
        const void* mapped_buffer = nullptr;
    };

    std::string action_;  ///< For the message of a failed launch.
    hip::Launchable kernel_;
    std::vector<ConstantArgument> constants_;
    std::vector<BufferParameter> buffers_;
    std::vector<ScalarsParameter> scalars_;
    std::vector<MapParameter> maps_;
    std::vector<void*> addresses_;  ///< Of the values that the kernel is to receive.
};

}  // namespace tandem::backend
