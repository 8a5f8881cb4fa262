// The HIP backend's table.

#include "backend_hip/compiler.hpp"
#include "backend_hip/kernel.hpp"
#include "backend_hip/queue.hpp"

namespace tandem::backend {
namespace {

void list_devices(std::vector<DeviceFacts>& devices) {
    int count = 0;
    const hipError_t error = hipGetDeviceCount(&count);
    if (error != hipSuccess || count == 0) {
        fail(miopenStatusNotInitialized, "its runtime found no GPU ({}); {}",
             hipGetErrorName(error), hip::advice_without_device);
    }
    for (int device = 0; device < count; ++device) devices.push_back(hip::describe_device(device));
}

void bundled_miopen(std::optional<MiopenVersion>& version) {
    version = hip::bundled_miopen();
}

void current_device(int& device_index) {
    device_index = hip::device_of(nullptr);
}

void open_device(int device_index, bool wants_default_queue, Queue*& queue) {
    queue = wants_default_queue ? new Queue(device_index, nullptr) : new Queue(device_index);
}

void open_native(void* native_queue, Queue*& queue) {
    auto* const stream = static_cast<hipStream_t>(native_queue);
    queue = new Queue(hip::device_of(stream), stream);
}

void open_beside(const Queue& other, Queue*& queue) {
    queue = Queue::beside(other);
}

void compile(Queue& queue, const std::string& source, bool uses_warpgroup_unit, Program*& program) {
    program =
        new Program(queue.context(), hip::compile(source, queue.facts(), uses_warpgroup_unit));
}

void save(Queue& /*queue*/, const Program& program, std::string& binary) {
    binary = program.code();
}

void load(Queue& queue, const std::string& binary, Program*& program) {
    program = new Program(queue.context(), binary);
}

void prepare(Queue& queue, const Program& program, const Launch& launch, Kernel*& kernel) {
    const hip::ContextScope scope(queue.context());
    kernel = new Kernel(program, launch, queue.facts());
}

constexpr Table table{
    .prelude = "kernels_hip/prelude.hip",
    .list_devices = guarded<list_devices>,
    .bundled_miopen = guarded<bundled_miopen>,
    .current_device = guarded<current_device>,
    .open_device = guarded<open_device>,
    .open_native = guarded<open_native>,
    .open_beside = guarded<open_beside>,
    .describe = guarded<&Queue::describe>,
    .move_to = guarded<&Queue::move_to>,
    .mark = guarded<&Queue::mark>,
    .await_mark = guarded<&Queue::await_mark>,
    .finish = guarded<&Queue::finish>,
    .start_clock = guarded<&Queue::start_clock>,
    .stop_clock = guarded<&Queue::stop_clock>,
    .allocate = guarded<&Queue::allocate>,
    .release = guarded<&Queue::release>,
    .wrap = guarded<&Queue::wrap>,
    .unwrap = guarded<&Queue::unwrap>,
    .locate = guarded<&Queue::locate>,
    .write = guarded<&Queue::write>,
    .read = guarded<&Queue::read>,
    .copy = guarded<&Queue::copy>,
    .compile = guarded<compile>,
    .save = guarded<save>,
    .load = guarded<load>,
    .prepare = guarded<prepare>,
    .launch = guarded<&Queue::launch>,
    .destroy_kernel = destroy,
    .destroy_program = destroy,
    .destroy_queue = destroy,
};

}  // namespace
}  // namespace tandem::backend

const tandem::backend::Table* tandem_backend() {
    return &tandem::backend::table;
}
