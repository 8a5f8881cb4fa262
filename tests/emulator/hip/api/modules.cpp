// HIP's calls for loading code objects and launching their kernels.

#include <dlfcn.h>

#include <array>
#include <cstring>
#include <list>

#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/hip/host_compiler.hpp"
#include "tests/emulator/hip/stream.hpp"

using stand_in::enter;
using stand_in::Entry;
using stand_in::require;
using stand_in::Stream;

namespace {

struct Function {
    const Entry* entry;
    int device;
};

struct Module {
    void* library;
    int device;
    std::list<Function> functions;
};

Module& module_of(hipModule_t handle) {
    require(handle != nullptr, hipErrorInvalidHandle);
    return *reinterpret_cast<Module*>(handle);
}

/// A launch's own copy of its arguments, each aligned for a tensor map.
class Arguments {
public:
    Arguments(const Entry& entry, void** values) {
        for (int index = 0; entry.argument_sizes[index] != 0; ++index) {
            const unsigned size = entry.argument_sizes[index];
            auto& copy = copies_.emplace_back(size / sizeof(Chunk) + 1);
            std::memcpy(copy.data(), values[index], size);
        }
    }

    std::vector<void*> addresses() {
        std::vector<void*> starts;
        starts.reserve(copies_.size());
        for (auto& copy : copies_) starts.push_back(copy.data());
        return starts;
    }

private:
    struct alignas(128) Chunk {
        std::array<std::byte, 128> bytes;
    };

    std::vector<std::vector<Chunk>> copies_;
};

void require_valid(const stand_in::Grid& grid) {
    const auto [columns, rows, layers] = grid.groups;
    require(grid.group_size > 0 && grid.group_size <= stand_in::max_group_size && columns > 0 &&
                rows > 0 && layers > 0 && std::uint64_t{columns} * grid.group_size <= UINT32_MAX &&
                rows <= UINT16_MAX && layers <= UINT16_MAX,
            hipErrorInvalidConfiguration);
}

}  // namespace

hipError_t hipModuleLoadData(hipModule_t* module, const void* code_object) {
    return enter([&] {
        stand_in::refuse_while_capturing();
        void* library = nullptr;
        try {
            const std::string path = stand_in::build_library(static_cast<const char*>(code_object));
            library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
        } catch (const std::exception&) {
            throw stand_in::Refusal{hipErrorInvalidImage};
        }
        require(library != nullptr, hipErrorInvalidImage);
        *module = reinterpret_cast<hipModule_t>(new Module{library, stand_in::current_device()});
    });
}

// This waits for nothing, so a launch that is still queued will crash.
hipError_t hipModuleUnload(hipModule_t module) {
    return enter([&] {
        dlclose(module_of(module).library);
        delete &module_of(module);
    });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    return enter([&] {
        Module& loaded = module_of(module);
        const void* entry = dlsym(loaded.library, (std::string(name) + "_entry").c_str());
        require(entry != nullptr, hipErrorNotFound);
        loaded.functions.push_back({static_cast<const Entry*>(entry), loaded.device});
        *function = reinterpret_cast<hipFunction_t>(&loaded.functions.back());
    });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned columns, unsigned rows,
                                 unsigned layers, unsigned group_size, unsigned group_height,
                                 unsigned group_depth, unsigned dynamic_local_bytes,
                                 hipStream_t stream, void** values, void** packed_values) {
    return enter([&] {
        require(function != nullptr, hipErrorInvalidHandle);
        const Function& kernel = *reinterpret_cast<const Function*>(function);
        require(kernel.device == stand_in::current_device() &&
                    kernel.device == Stream::of(stream).device(),
                hipErrorInvalidDevice);
        // Only what Tandem's kernels use is emulated.
        require(group_height == 1 && group_depth == 1 && packed_values == nullptr);

        const stand_in::Device& device = stand_in::devices()[kernel.device];
        const stand_in::Grid grid{{columns, rows, layers},
                                  group_size,
                                  dynamic_local_bytes,
                                  device.wave_width,
                                  device.descends};
        require_valid(grid);
        require(dynamic_local_bytes <= device.local_bytes);
        Stream::of(stream).enqueue(
            [entry = kernel.entry, grid, arguments = Arguments(*kernel.entry, values)]() mutable {
                stand_in::run_grid(*entry, arguments.addresses().data(), grid);
            });
    });
}
