#include "core/runtime/executor.hpp"

#include "core/runtime/located_call.hpp"
#include "core/runtime/log.hpp"

namespace tandem {

bool Executor::is_aligned(const Plan& plan, const Call& call) const {
    return LocatedCall(queue_, call).is_aligned(Alignments::of(plan));
}

void Executor::build(std::span<const Plan* const> plans) {
    std::vector<ProgramSpec> programs;
    for (const Plan* plan : plans) {
        for (const Launch& launch : plan->launches) programs.push_back(launch.program);
    }
    queue_.build(programs);
}

Executable Executor::prepare(const Plan& plan) {
    build(std::array{&plan});
    Executable executable{.uses_scratch = plan.temporary_bytes > 0 && plan.workspace_bytes() == 0};
    executable.kernels.reserve(plan.launches.size());
    for (const Launch& launch : plan.launches) executable.kernels.push_back(queue_.prepare(launch));
    if (executable.uses_scratch) {
        scratch_.reserve(settings_.allocator, queue_, plan.temporary_bytes);
    }
    // `tandem check` names a faulty kernel by this line, and by those of the program cache.
    if (logs(LogLevel::detail)) log(LogLevel::detail, "prepared {}", plan.kernel_names());
    return executable;
}

void Executor::run(const Executable& executable, const Call& call) {
    kernel_milliseconds_ = launch_all(executable, call, settings_.profiling);
}

void Executor::run_unprofiled(const Executable& executable, const Call& call) {
    launch_all(executable, call, false);
}

float Executor::launch_all(const Executable& executable, Call call, bool profiles) {
    call.buffers[temporary_slot] = executable.uses_scratch ? scratch_.buffer() : call.workspace;
    float total = 0;
    for (const Queue::Kernel& kernel : executable.kernels) {
        float milliseconds = 0;
        try {
            queue_.launch(kernel, call, profiles ? &milliseconds : nullptr);
        } catch (RefusedLaunch& refusal) {
            refusal.follows_others = &kernel != executable.kernels.data();
            throw;
        }
        total += milliseconds;
    }
    if (executable.uses_scratch) queue_.mark();
    return total;
}

DeviceBuffer Executor::allocate(std::size_t bytes) {
    return allocate_with(settings_.allocator, queue_, bytes);
}

}  // namespace tandem
