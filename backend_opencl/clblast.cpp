#include "backend_opencl/clblast.hpp"

#if __has_include(<clblast_c.h>)
#include <clblast_c.h>
#include <dlfcn.h>

#include <mutex>

#include "backend_opencl/queue.hpp"

namespace tandem::opencl {
namespace {

struct Library {
    decltype(&CLBlastSgemmStridedBatched) multiply_floats = nullptr;
    decltype(&CLBlastDgemmStridedBatched) multiply_doubles = nullptr;
};

/// It is never unloaded.
Library load_library() {
    void* file = dlopen("libclblast.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (file == nullptr) return {};
    return {reinterpret_cast<decltype(Library::multiply_floats)>(
                dlsym(file, "CLBlastSgemmStridedBatched")),
            reinterpret_cast<decltype(Library::multiply_doubles)>(
                dlsym(file, "CLBlastDgemmStridedBatched"))};
}

const Library& library() {
    static const Library loaded = load_library();
    return loaded;
}

}  // namespace

bool has_clblast() {
    return library().multiply_floats != nullptr && library().multiply_doubles != nullptr;
}

void multiply_with_clblast(cl_command_queue queue, const LibraryGemm& gemm, const Call& call) {
    // CLBlast fills its table of parameters on first use, with no lock of its own.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const auto& [type, batch, m, n, k, a, b, c, beta] = gemm;
    const auto form = [](const auto& matrix) {
        return matrix.is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    };
    const auto memory = [&](const auto& matrix) {
        return memory_of(matrix.buffer.in(call).memory);
    };
    const auto start = [&](const auto& matrix) {
        return matrix.buffer.in(call).offset / (type == miopenDouble ? 8 : 4);
    };
    const auto run = [&](auto multiply) {
        return multiply(CLBlastLayoutRowMajor, form(a), form(b), m, n, k, 1, memory(a), start(a),
                        a.leading_stride, a.batch_stride, memory(b), start(b), b.leading_stride,
                        b.batch_stride, beta, memory(c), start(c), c.leading_stride, c.batch_stride,
                        batch, &queue, nullptr);
    };
    const CLBlastStatusCode status =
        type == miopenDouble ? run(library().multiply_doubles) : run(library().multiply_floats);
    if (status != CLBlastSuccess) {
        fail(miopenStatusUnknownError, "CLBlast could not multiply matrices: its status is {}",
             static_cast<int>(status));
    }
}

}  // namespace tandem::opencl
#else
namespace tandem::opencl {

bool has_clblast() {
    return false;
}

void multiply_with_clblast(cl_command_queue /*queue*/, const LibraryGemm& /*gemm*/,
                           const Call& /*call*/) {
    fail(miopenStatusNotImplemented, "this build was made without CLBlast's headers");
}

}  // namespace tandem::opencl
#endif
