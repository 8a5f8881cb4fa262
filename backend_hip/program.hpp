// A code object, loaded on a device.
#pragma once

#include "backend_hip/check.hpp"
#include "core/runtime/backend.hpp"

namespace tandem::backend {

struct Program {
public:
    Program(hip::Context context, std::string code);

    /// The program's context must be current.
    [[nodiscard]] hipFunction_t function(std::string_view name) const;

    [[nodiscard]] const std::string& code() const { return code_; }

private:
    static hipError_t unload_when_idle(hipModule_t module);

    /// AMD's runtime may read the code again after it has been loaded.
    std::string code_;
    hip::Owned<hipModule_t, unload_when_idle> module_;
};

}  // namespace tandem::backend
