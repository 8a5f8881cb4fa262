#include "core/runtime/kernel_source.hpp"

#include <set>

#include "core/runtime/embedded_files.hpp"

namespace tandem {
namespace {

std::string_view take_line(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    return line;
}

class Assembler {
public:
    void define(std::string_view name, int64_t value) {
        source_ += fmt::format("#define {} {}\n", name, value);
    }

    void include(std::string_view path) {
        if (!included_.insert(path).second) return;
        constexpr std::string_view directive = "#include \"";
        std::string_view text = embedded_text(path);
        mark_line(1, path);
        for (int number = 1; !text.empty(); ++number) {
            std::string_view line = take_line(text);
            if (line.starts_with(directive)) {
                line.remove_prefix(directive.size());
                include(line.substr(0, line.find('"')));
                mark_line(number + 1, path);
            } else {
                source_.append(line == "#pragma once" ? "" : line).push_back('\n');
            }
        }
    }

    std::string take() { return std::move(source_); }

private:
    /// Lets a compiler's message name the real file and line.
    void mark_line(int number, std::string_view path) {
        source_ += fmt::format("#line {} \"{}\"\n", number, path);
    }

    std::string source_;
    std::set<std::string_view> included_;
};

}  // namespace

std::string assemble_source(const ProgramSpec& program, const DeviceFacts& device,
                            std::string_view prelude) {
    Assembler assembler;
    assembler.define("DEVICE_IS_GPU", device.is_gpu ? 1 : 0);
    assembler.define("DEVICE_HAS_DOUBLE", device.has_double ? 1 : 0);
    assembler.define("WAVE_WIDTH", device.wave_width);
    assembler.define("PTX_ARCHITECTURE", device.ptx_architecture);
    for (const auto& [name, value] : program.definitions) assembler.define(name, value);
    assembler.include(prelude);
    for (const std::string_view part : program.parts) assembler.include(part);
    assembler.include(program.file);
    return assembler.take();
}

}  // namespace tandem
