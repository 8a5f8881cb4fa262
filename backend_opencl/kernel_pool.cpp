#include "backend_opencl/kernel_pool.hpp"

#include <algorithm>

namespace tandem::opencl {

std::shared_ptr<KernelObject> KernelPool::take(const compute::program& program,
                                               std::string_view name) {
    constexpr auto is_free = &std::weak_ptr<KernelObject>::expired;
    const std::pair key(program.get(), std::string(name));
    if (!by_kernel_.contains(key)) {
        std::erase_if(by_kernel_, [&](const auto& entry) {
            return std::ranges::all_of(entry.second.places, is_free);
        });
    }
    auto& [places, times_shared] = by_kernel_[key];
    auto* const place = std::ranges::find_if(places, is_free);
    if (place == places.end()) return places[times_shared++ % places.size()].lock();

    auto object = std::make_shared<KernelObject>();
    object->kernel = compute::kernel(program, key.second);
    *place = object;
    return object;
}

}  // namespace tandem::opencl
