// A plan's launch on an OpenCL kernel object. The object keeps its arguments, so a call sets only
// its buffers and scalars, unless another launch has used the object meanwhile.
#pragma once

#include <vector>

#include "backend_opencl/program.hpp"
#include "backend_opencl/queue.hpp"

struct tandem::backend::Kernel {
    Kernel(Queue& queue, const Program& program, const Launch& launch);
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;
    ~Kernel();

    void launch(Queue& queue, const Call& call, float* milliseconds);

private:
    template <class Source>
    struct Parameter {
        cl_uint index;
        Source source;
    };

    /// A BUFFER is two parameters: the memory, and the offset, which rarely changes.
    struct BufferParameter : Parameter<BufferArgument> {
        std::optional<int64_t> latest_offset;
    };

    void set_constants();
    void set(cl_uint index, std::span<const std::byte> value);
    void set(cl_uint index, cl_mem buffer);

    std::shared_ptr<opencl::KernelObject> object_;
    Grid grid_;
    std::vector<LibraryGemm> library_gemms_;
    std::vector<Parameter<ConstantArgument>> constants_;
    std::vector<BufferParameter> buffers_;
    std::vector<Parameter<ScalarsArgument>> scalars_;
    std::vector<Parameter<boost::compute::buffer>> tensor_maps_;
};
