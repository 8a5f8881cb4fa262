// Runs a few lines of a kernel on the stand-in.
#pragma once

#include "backend_hip/compiler.hpp"
#include "backend_hip/program.hpp"
#include "tests/backends/hip/streams.hpp"

namespace tandem::test {

inline constexpr int threads = 128;
using Values = std::array<int, threads>;

inline constexpr int ascending_wave_64 = 0;
inline constexpr int descending_wave_32 = 1;

inline Values for_each_thread(int (*value_of)(int id)) {
    Values values{};
    for (int id = 0; id < threads; ++id) values[id] = value_of(id);
    return values;
}

/// Runs one group of a kernel whose threads set `result`, which starts as their `id`. It is built
/// for the device's own architecture unless it is given another.
inline Values run(int device, std::string_view body, std::string_view architecture = {}) {
    const hip::ContextScope scope(device);
    const std::string source = fmt::format(R"(extern "C" __global__ void test(int* results) {{
        __shared__ int shared[{}];
        const int id = threadIdx.x;
        int& result = results[id];
        {}
    }})",
                                           threads, body);
    DeviceFacts facts = hip::describe_device(device);
    if (!architecture.empty()) facts.architecture = architecture;
    const backend::Program program(device, hip::compile(source, facts, false));

    Values values = for_each_thread([](int id) { return id; });
    void* results = nullptr;
    hip::check(hipMalloc(&results, sizeof(values)), "allocate");
    const hip::Owned<void*, hipFree> owner(results, {device});
    hip::check(hipMemcpy(results, values.data(), sizeof(values), hipMemcpyHostToDevice), "write");
    constexpr int dynamic_local_bytes = 16 << 10;
    void* argument = static_cast<void*>(&results);
    hip::check(hipModuleLaunchKernel(program.function("test"), 1, 1, 1, threads, 1, 1,
                                     dynamic_local_bytes, nullptr, &argument, nullptr),
               "launch");
    hip::check(hipMemcpy(values.data(), results, sizeof(values), hipMemcpyDeviceToHost), "read");
    return values;
}

}  // namespace tandem::test
