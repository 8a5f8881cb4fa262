// Any safetensors file is either refused with a cause, or gives tensors of the size asked for.
#include <cstdlib>
#include <stdexcept>

#include "examples/classify/safetensors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    try {
        const tandem::classify::Safetensors weights({data, size}, "file");
        if (weights.tensor("w", {2, 3}).values.size() != 6) std::abort();
    } catch (const std::runtime_error& error) {
        if (!std::string_view(error.what()).starts_with("cannot use file: ")) std::abort();
    }
    return 0;
}
