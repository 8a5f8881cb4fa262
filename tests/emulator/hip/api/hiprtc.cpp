// hipRTC's calls. They share no state, so threads compile side by side.

#include <algorithm>
#include <span>

#include <hip/hiprtc.h>

#include "tests/emulator/hip/host_compiler.hpp"
#include "tests/emulator/hip/release.hpp"
#include "tests/emulator/hip/runtime.hpp"

namespace {

struct Program {
    std::string source;
    std::string code_object;
    std::string log;
};

Program& program_of(hiprtcProgram handle) {
    return *reinterpret_cast<Program*>(handle);
}

/// Whether the options are `const` depends on HIP's version.
template <class Options>
Options options_parameter(hiprtcResult (*)(hiprtcProgram, int, Options));
using Options = decltype(options_parameter(hiprtcCompileProgram));

template <class Names>
Names names_parameter(hiprtcResult (*)(hiprtcProgram*, const char*, const char*, int, Names,
                                       Names));
using Names = decltype(names_parameter(hiprtcCreateProgram));

std::string_view architecture_in(std::span<const char* const> options) {
    constexpr std::string_view prefix = "--offload-arch=";
    for (const std::string_view option : options) {
        if (option.starts_with(prefix)) return option.substr(prefix.size());
    }
    return {};
}

hiprtcResult give_size(const std::string& text, std::size_t* size) {
    *size = text.size() + 1;
    return HIPRTC_SUCCESS;
}

hiprtcResult give_text(const std::string& text, char* destination) {
    destination[text.copy(destination, text.size())] = '\0';
    return HIPRTC_SUCCESS;
}

}  // namespace

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char* /*name*/,
                                 int header_count, Names /*headers*/, Names /*header_names*/) {
    if (source == nullptr || header_count != 0) return HIPRTC_ERROR_INVALID_INPUT;
    *program = reinterpret_cast<hiprtcProgram>(new Program{.source = source});
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
    delete &program_of(*program);
    *program = nullptr;
    return HIPRTC_SUCCESS;
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram program, int option_count, Options options) {
    const std::string_view architecture = architecture_in({options, options + option_count});
    if (architecture.empty()) return HIPRTC_ERROR_INVALID_OPTION;
    if (architecture.starts_with("gfx") &&
        std::ranges::count(stand_in::known_architectures(), architecture) == 0) {
        stand_in::crash("hipRTC was given an architecture that it does not know");
    }
    Program& compiled = program_of(program);
    try {
        compiled.code_object = stand_in::make_code_object(compiled.source, architecture);
        stand_in::build_library(compiled.code_object);
        return HIPRTC_SUCCESS;
    } catch (const std::exception& failure) {
        compiled.log = failure.what();
        return HIPRTC_ERROR_COMPILATION;
    }
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, std::size_t* size) {
    return give_size(program_of(program).code_object, size);
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
    return give_text(program_of(program).code_object, code);
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram program, std::size_t* size) {
    return give_size(program_of(program).log, size);
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram program, char* log) {
    return give_text(program_of(program).log, log);
}

const char* hiprtcGetErrorString(hiprtcResult result) {
    switch (result) {
        case HIPRTC_SUCCESS: return "HIPRTC_SUCCESS";
        case HIPRTC_ERROR_COMPILATION: return "HIPRTC_ERROR_COMPILATION";
        case HIPRTC_ERROR_INVALID_OPTION: return "HIPRTC_ERROR_INVALID_OPTION";
        default: return "HIPRTC_ERROR_INVALID_INPUT";
    }
}
