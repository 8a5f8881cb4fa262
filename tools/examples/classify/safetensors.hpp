/** @file
 * Reads weights in the safetensors format: the length of a JSON header, that header, and then the
 * tensors' bytes. Such files come from strangers, so no number in one is used unchecked. */
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "reference/host_tensor.hpp"

namespace tandem::classify {

class Safetensors {
public:
    /** ResNet-50 takes 98 MiB, of which the header is 32 KiB. */
    static constexpr std::size_t file_limit = std::size_t{1} << 30;
    static constexpr std::size_t header_limit = std::size_t{1} << 20;

    /** @param name what errors call the file. */
    Safetensors(std::string contents, std::string name);

    /** A tensor of floats, which must exist, have these lengths, and be finite. */
    reference::HostTensor tensor(const std::string& key, const reference::Lengths& lengths) const;

private:
    struct Entry {
        std::string type;
        reference::Lengths lengths;
        std::size_t offset; /**< From the start of the file. */
        std::size_t size;
    };

    void read_header();
    [[noreturn]] void refuse(std::string_view cause) const;

    std::string contents_;
    std::string name_;
    std::map<std::string, Entry> entries_;
};

}  // namespace tandem::classify
