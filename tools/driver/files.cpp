#include "driver/files.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

namespace tandem::driver {
namespace {

struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Close>;

/** The size of a regular file, or zero for a stream, whose size shows only as it is read. */
std::size_t known_size(std::FILE* file) {
    struct stat status{};
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

}  // namespace

std::string read_file(const std::string& path, std::size_t limit) {
    const File opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
    std::FILE* file = path == "-" ? stdin : opened.get();
    if (file == nullptr)
        throw std::system_error(errno, std::generic_category(), "cannot open " + path);
    const auto within_limit = [&](std::size_t size) {
        if (size <= limit) return size;
        throw std::runtime_error(path + " is larger than the limit of " + std::to_string(limit) +
                                 " bytes");
    };

    std::string contents;
    contents.reserve(within_limit(known_size(file)));
    std::array<char, 1 << 16> block{};
    while (std::feof(file) == 0) {
        const std::size_t size = std::fread(block.data(), 1, block.size(), file);
        if (std::ferror(file) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot read " + path);
        within_limit(contents.size() + size);
        contents.append(block.data(), size);
    }
    return contents;
}

void write_file(const std::string& path, std::span<const std::byte> contents) {
    const std::string draft = path + "." + std::to_string(getpid());
    const File file(std::fopen(draft.c_str(), "wb"));
    if (file && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
        std::fflush(file.get()) == 0 && std::rename(draft.c_str(), path.c_str()) == 0) {
        return;
    }
    const int cause = errno;
    std::remove(draft.c_str());
    throw std::system_error(cause, std::generic_category(), "cannot write " + path);
}

}  // namespace tandem::driver
