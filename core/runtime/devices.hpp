// The backends and devices of this process, and the names that select them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tandem/tandem.h>

#include "core/runtime/backend.hpp"

namespace tandem {

/// Where this library was loaded from.
std::string_view library_folder();

/// A backend's plug-in, loaded from beside the library at first use and never unloaded: drivers
/// leave threads and exit handlers behind.
struct Backend {
    tandemBackend_t id;
    std::string_view name;
    const backend::Table* table = nullptr;
    std::vector<DeviceFacts> devices;
    std::string absence;  ///< Why there is no device, and what to do about it.
    int forks_before_loading = 0;

    static const Backend& get(tandemBackend_t id);

    /// The table, or a failure that gives the reason why this process cannot use it.
    [[nodiscard]] const backend::Table& require_present() const;

    /// Whether this process was forked from one that had loaded the backend. The driver's threads
    /// stayed behind, so a call into it would never return.
    [[nodiscard]] bool is_inherited() const;
};

struct BackendKind {
    tandemBackend_t id;
    std::string_view name;     ///< Of its devices, and of its plug-in's file.
    std::string_view runtime;  ///< What to install if a library that the plug-in links is missing.
};

/// In order of preference. HIP's plug-in links a runtime only on NVIDIA, and finds ROCm by itself.
inline constexpr std::array all_backends{
    BackendKind{tandemBackendHIP, "hip", "NVIDIA's driver and the CUDA toolkit's NVRTC"},
    BackendKind{tandemBackendOpenCL, "opencl", "ocl-icd-libopencl1"},
};

/// The backend that miopen/config.h names.
tandemBackend_t miopen_backend();

/// The MIOpen that was released with the GPU runtime that the program has loaded, if any.
std::optional<backend::MiopenVersion> bundled_miopen_version();

struct DeviceChoice {
    const Backend* backend;
    int index;
    bool wants_default_queue = false;  ///< HIP's null stream, in place of a stream of its own.
};

/// Finds "opencl:0", "hip:gpu", "opencl:cpu" or "hip". No name means TANDEM_DEVICE, else the first
/// GPU, else a CPU.
DeviceChoice choose_device(std::string_view name);

/// The device for miopenCreate. Its caller allocates buffers with one particular API, so the choice
/// never leaves that backend, whatever TANDEM_DEVICE says. The caller also expects the null stream
/// to order the work of all such handles.
DeviceChoice choose_device_within(tandemBackend_t id);

/// A device's public record, and the text that it points to.
class DeviceRecord {
public:
    DeviceRecord(const Backend& backend, int index, const DeviceFacts& facts);
    DeviceRecord(const DeviceRecord&) = delete;
    DeviceRecord& operator=(const DeviceRecord&) = delete;

    [[nodiscard]] const tandemDevice_t& get() const { return record_; }

private:
    std::string name_;
    std::string model_;
    std::string obstacle_;
    std::string driver_;
    tandemDevice_t record_;
};

}  // namespace tandem
