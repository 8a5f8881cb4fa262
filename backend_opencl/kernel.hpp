// A plan's launch as an OpenCL kernel object. The object keeps its arguments, so those that the
// plan fixes are set once, and a call sets only its buffers and scalars.
#pragma once

#include <vector>

#include "backend_opencl/program.hpp"
#include "backend_opencl/queue.hpp"

struct tandem::backend::Kernel {
    Kernel(Queue& queue, const Program& program, const Launch& launch);

    void launch(Queue& queue, const Call& call, float* milliseconds);

private:
    template <class Source>
    struct Parameter {
        cl_uint index;
        Source source;
    };

    struct BufferParameter : Parameter<Slot> {
        bool is_null = false;
    };

    void set(cl_uint index, std::span<const std::byte> value);
    void set(cl_uint index, cl_mem buffer);

    boost::compute::kernel kernel_;
    Grid grid_;
    std::optional<MatrixProduct> product_;
    std::vector<BufferParameter> buffers_;
    std::vector<Parameter<ScalarsArgument>> scalars_;
    std::vector<boost::compute::buffer> tensor_maps_;
};
