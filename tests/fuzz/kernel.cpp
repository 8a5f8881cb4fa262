// Only a file that the cache would have written is accepted, and any binary comes back as it was.
#include <cstdlib>

#include "core/runtime/stored_kernel.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using tandem::StoredKernel;
    constexpr std::uint64_t key = 0x0123456789abcdef;
    const std::string_view bytes(data, size);

    const std::optional<std::string_view> binary = StoredKernel::decode(key, bytes);
    if (binary && StoredKernel::encode(key, *binary) != bytes) std::abort();

    const std::string file = StoredKernel::encode(key, bytes);
    if (StoredKernel::decode(key, file) != bytes) std::abort();
    if (StoredKernel::decode(key, std::string_view(file).substr(0, file.size() - 1))) std::abort();
    return 0;
}
