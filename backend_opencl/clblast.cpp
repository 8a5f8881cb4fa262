#include "backend_opencl/clblast.hpp"

#if __has_include(<clblast_c.h>)
#include <clblast_c.h>
#include <dlfcn.h>

#include <mutex>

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

void multiply_with_clblast(cl_command_queue queue, const MatrixProduct& product, cl_mem buffer) {
    // CLBlast fills its table of parameters on first use, with no lock of its own.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    const auto call = [&](auto multiply) {
        const auto [batch, rows, columns, depth] = product.lengths;
        return multiply(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                        product.right_is_transposed ? CLBlastTransposeYes : CLBlastTransposeNo,
                        rows, columns, depth, 1, buffer, product.left, depth, rows * depth, buffer,
                        product.right, product.right_is_transposed ? depth : columns,
                        depth * columns, product.accumulates ? 1 : 0, buffer, product.result,
                        columns, rows * columns, batch, &queue, nullptr);
    };
    const CLBlastStatusCode status = product.type == miopenDouble ? call(library().multiply_doubles)
                                                                  : call(library().multiply_floats);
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

void multiply_with_clblast(cl_command_queue /*queue*/, const MatrixProduct& /*product*/,
                           cl_mem /*buffer*/) {
    fail(miopenStatusNotImplemented, "this build was made without CLBlast's headers");
}

}  // namespace tandem::opencl
#endif
