#include "backend_opencl/tensor_map.hpp"

#include <bit>
#include <map>
#include <mutex>

#include "backend_opencl/program.hpp"
#include "backend_opencl/queue.hpp"
#include "core/runtime/embedded_files.hpp"

namespace tandem::opencl {
namespace {

std::string compile_writer(const compute::context& context, const compute::device& device) {
    try {
        const std::string source(embedded_text("backend_opencl/tensor_map.cl"));
        const std::string binary = compile_for_sm_90a(context, device, source);
        build_binary(context, device, binary);
        // A binary that is not PTX text would load as it was, with its comments still dead.
        return binary.find(".target sm_90a") != std::string::npos ? binary : "";
    } catch (const Error&) {
        return {};
    }
}

/// The binary of the kernel that writes maps, or nothing if it does not build.
const std::string& writer_binary(const compute::context& context, const compute::device& device) {
    static std::mutex mutex;
    static std::map<cl_device_id, std::string> binaries;
    const std::scoped_lock lock(mutex);
    auto found = binaries.find(device.id());
    if (found == binaries.end())
        found = binaries.emplace(device.id(), compile_writer(context, device)).first;
    return found->second;
}

/// As PTX numbers them.
cl_int type_code(DataType type) {
    if (type == miopenHalf) return 6;
    return type == miopenBFloat16 ? 10 : 11;
}

cl_int swizzle_code(int bytes) {
    return static_cast<cl_int>(std::bit_width(static_cast<unsigned>(bytes) / 32));
}

template <class Field>
std::array<Field, Extents::capacity> padded(const Extents& values, Field filler) {
    std::array<Field, Extents::capacity> fields{};
    fields.fill(filler);
    std::ranges::copy(values, fields.begin());
    return fields;
}

template <class... Values>
void set_arguments(compute::kernel& kernel, const Values&... values) {
    std::size_t index = 0;
    (kernel.set_arg(index++, sizeof(Values), static_cast<const void*>(&values)), ...);
}

}  // namespace

bool probe_sm_90a(const compute::context& context, const compute::device& device) {
    return !writer_binary(context, device).empty();
}

compute::buffer make_tensor_map(backend::Queue& queue, const TensorMapArgument& recipe) {
    compute::kernel& writer = queue.tensor_map_writer;
    if (writer.get() == nullptr) {
        const std::string& binary = writer_binary(queue.context, queue.device);
        writer =
            build_binary(queue.context, queue.device, binary).create_kernel("write_tensor_map");
    }
    constexpr std::size_t bytes = 256 * sizeof(cl_ulong);
    compute::buffer map(queue.context, bytes);
    set_arguments(writer, map.get(), cl_int{recipe.lengths.size()}, type_code(recipe.type),
                  swizzle_code(recipe.swizzle_bytes), padded<cl_uint>(recipe.lengths, 1),
                  padded<cl_ulong>(recipe.byte_strides, 0), padded<cl_uint>(recipe.box, 1),
                  padded<cl_uint>(recipe.steps, 1));
    queue.enqueue(writer, Grid{}, nullptr);
    queue.mark();
    return map;
}

}  // namespace tandem::opencl
