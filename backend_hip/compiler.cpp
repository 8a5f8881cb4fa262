#include "backend_hip/compiler.hpp"

#include "backend_hip/platform.hpp"
#include "core/error.hpp"

namespace tandem::hip {
namespace {

void check(hiprtcResult result) {
    if (result == HIPRTC_SUCCESS) return;
    fail(miopenStatusInternalError, "the kernel compiler failed: {}", hiprtcGetErrorString(result));
}

class Compilation {
public:
    explicit Compilation(const std::string& source) {
        check(hiprtcCreateProgram(&program_, source.c_str(), "tandem.hip", 0, nullptr, nullptr));
    }
    Compilation(const Compilation&) = delete;
    Compilation& operator=(const Compilation&) = delete;
    ~Compilation() { static_cast<void>(hiprtcDestroyProgram(&program_)); }

    hiprtcResult run(const std::vector<std::string>& options) {
        std::vector<const char*> texts;
        texts.reserve(options.size());
        for (const std::string& option : options) texts.push_back(option.c_str());
        return hiprtcCompileProgram(program_, static_cast<int>(texts.size()), texts.data());
    }

    [[nodiscard]] std::string code() const { return fetch(hiprtcGetCodeSize, hiprtcGetCode); }

    [[nodiscard]] std::string log() const {
        const std::string text = fetch(hiprtcGetProgramLogSize, hiprtcGetProgramLog);
        return text.substr(0, text.find('\0'));
    }

private:
    [[nodiscard]] std::string fetch(auto get_size, auto get_bytes) const {
        std::size_t size = 0;
        check(get_size(program_, &size));
        std::string bytes(size, '\0');
        if (size > 0) check(get_bytes(program_, bytes.data()));
        return bytes;
    }

    hiprtcProgram program_ = nullptr;
};

}  // namespace

std::string compile(const std::string& source, const DeviceFacts& device,
                    bool uses_warpgroup_unit) {
    // hipRTC kills the process when it is given an architecture that it does not know.
    if (!device.obstacle.empty()) throw Error(miopenStatusUnsupportedOp, device.obstacle);
    const std::vector<std::string> options = compiler_options(device, uses_warpgroup_unit);
    Compilation compilation(source);
    if (const hiprtcResult result = compilation.run(options); result != HIPRTC_SUCCESS) {
        fail(miopenStatusInternalError, "a kernel did not build for {} ({}):\n{}",
             device.architecture, hiprtcGetErrorString(result), compilation.log());
    }
    return compilation.code();
}

}  // namespace tandem::hip
