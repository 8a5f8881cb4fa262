#include "backend_opencl/rusticl.hpp"

#include <cstring>

#include <boost/compute/platform.hpp>

#include "backend_opencl/spirv.hpp"

namespace tandem::opencl {
namespace {

std::string bytes_of(std::span<const spirv::Word> words) {
    return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

std::string word_of(std::size_t number) {
    return bytes_of({{static_cast<spirv::Word>(number)}});
}

}  // namespace

bool is_rusticl(const boost::compute::device& device) {
    return device.platform().name() == "rusticl";
}

// A binary is a header and a SPIR-V module. The header's fields vary between releases, but one of
// them is the module's size.
std::string with_safe_copies(const std::string& binary) {
    std::string header = binary.substr(0, binary.find(word_of(spirv::magic_number)));
    const std::size_t module_bytes = binary.size() - header.size();
    const std::size_t size_field = header.find(word_of(module_bytes));
    if (module_bytes == 0 || size_field == std::string::npos) return binary;

    std::vector<spirv::Word> module(module_bytes / sizeof(spirv::Word));
    std::memcpy(module.data(), &binary[header.size()], std::span(module).size_bytes());
    const std::string edited = bytes_of(spirv::with_typed_accesses(module));
    return header.replace(size_field, sizeof(spirv::Word), word_of(edited.size())) + edited;
}

}  // namespace tandem::opencl
