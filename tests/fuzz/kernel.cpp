// Only a file that the cache would have written is accepted, and any binary comes back as it was.
#include <cstdlib>

#include "core/runtime/store.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    constexpr tandem::SealedEntry entry{tandem::SealedEntry::kernel_format, 0x0123456789abcdef};
    const std::string_view bytes(data, size);

    const std::optional<std::string_view> binary = entry.decode(bytes);
    if (binary && entry.encode(*binary) != bytes) std::abort();

    const std::string file = entry.encode(bytes);
    if (entry.decode(file) != bytes) std::abort();
    if (entry.decode(std::string_view(file).substr(0, file.size() - 1))) std::abort();
    return 0;
}
