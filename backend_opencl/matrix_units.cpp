#include "backend_opencl/matrix_units.hpp"

#include <CL/cl_ext.h>

#include <map>
#include <mutex>

#include <boost/compute/kernel.hpp>

#include "backend_opencl/program.hpp"
#include "core/runtime/amd_facts.hpp"
#include "core/runtime/embedded_files.hpp"

namespace tandem::opencl {
namespace {

/// The facts, if the device has the matrix unit that its name or its extensions suggest.
DeviceFacts claimed(DeviceFacts facts, const compute::device& device) {
    if (device.supports_extension("cl_amd_device_attribute_query")) {
        add_amd_facts(facts, device.name());
        facts.wave_width = facts.matrix_unit == MatrixUnit::amd_mfma ? 64 : 32;
    } else if (device.supports_extension("cl_intel_subgroup_matrix_multiply_accumulate")) {
        facts.matrix_unit = MatrixUnit::intel_dpas;
        facts.wave_width = static_cast<int>(std::ranges::min(
            device.get_info<std::vector<std::size_t>>(CL_DEVICE_SUB_GROUP_SIZES_INTEL)));
    }
    return facts;
}

bool passes_probe(const DeviceFacts& facts, const compute::context& context,
                  const compute::device& device) {
    const std::string source =
        fmt::format("#define WAVE_WIDTH {}\n#define GENERATION {}\n{}", facts.wave_width,
                    facts.matrix_generation, embedded_text("backend_opencl/matrix_probe.cl"));
    try {
        const compute::kernel kernel = build_source(context, device, source).create_kernel("probe");
        // Intel's kernel asks for its width, and AMD's compiler chooses one.
        return facts.matrix_unit == MatrixUnit::intel_dpas ||
               std::cmp_equal(kernel.get_work_group_info<std::size_t>(
                                  device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE),
                              facts.wave_width);
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace

void add_matrix_unit(DeviceFacts& facts, const compute::context& context,
                     const compute::device& device) {
    const DeviceFacts with_unit = claimed(facts, device);
    if (with_unit.matrix_unit == facts.matrix_unit) return;

    static std::mutex mutex;
    static std::map<cl_device_id, bool> verdicts;
    const std::scoped_lock lock(mutex);
    auto found = verdicts.find(device.id());
    if (found == verdicts.end())
        found = verdicts.emplace(device.id(), passes_probe(with_unit, context, device)).first;
    if (found->second) facts = with_unit;
}

}  // namespace tandem::opencl
