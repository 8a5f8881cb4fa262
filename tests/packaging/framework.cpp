// framework FOLDER: behaves as a framework that ships its own ROCm. It loads the folder's runtime
// and MIOpen privately, asks for the version, and fills a buffer of its own on a stream of its own.

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include <tandem/tandem.h>

namespace {

[[noreturn]] void stop(const char* cause) {
    std::fprintf(stderr, "%s failed\n", cause);
    std::exit(EXIT_FAILURE);
}

/// Gives a function that makes the library's calls by name.
auto load(const std::string& path) {
    void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) stop(dlerror());
    return [library]<class... Arguments>(const char* name, Arguments... arguments) {
        const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
        if (function == nullptr || function(arguments...) != 0) stop(name);
    };
}

}  // namespace

int main(int count, char** words) {
    if (count != 2) stop("reading the folder's name");
    const std::string folder = words[1];
    const auto hip = load(folder + "/libamdhip64.so");
    const auto miopen = load(folder + "/libMIOpen.so");

    std::size_t major = 0;
    std::size_t minor = 0;
    miopen("miopenGetVersion", &major, &minor, nullptr);

    void* stream = nullptr;
    void* buffer = nullptr;
    float value = 7;
    hip("hipStreamCreate", &stream);
    hip("hipMalloc", &buffer, sizeof(value));

    miopenHandle_t handle = nullptr;
    miopenTensorDescriptor_t tensor = nullptr;
    miopen("tandemCreateWithQueue", &handle, tandemBackendHIP, stream);
    miopen("miopenCreateTensorDescriptor", &tensor);
    miopen("miopenSet4dTensorDescriptor", tensor, miopenFloat, 1, 1, 1, 1);
    miopen("miopenSetTensor", handle, tensor, buffer, &value);

    value = 0;
    hip("hipMemcpyDtoH", &value, buffer, sizeof(value));
    std::printf("MIOpen %zu.%zu wrote %g\n", major, minor, value);

    hip("hipStreamDestroy", stream);
    miopen("miopenDestroyTensorDescriptor", tensor);
    miopen("miopenDestroy", handle);
}
