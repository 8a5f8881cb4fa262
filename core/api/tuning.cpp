// The tuning policy, the debug flags, and the caches on disk.
#include <miopen/tuning.h>

#include "core/api/handle.hpp"
#include "core/runtime/environment.hpp"
#include "core/runtime/store.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

Store store_of(int cache) {
    require(cache == tandemCacheKernels || cache == tandemCacheRecords, "{} is not a cache", cache);
    return cache == tandemCacheKernels ? Store::kept_kernels() : Store::records();
}

}  // namespace

miopenStatus_t miopenSetTuningPolicy(miopenHandle_t handle, miopenTuningPolicy_t newValue) {
    return guard(__func__, [&] {
        const int number = newValue;
        require(number >= miopenTuningPolicyNone && number <= miopenTuningPolicyDbClean,
                "{} is not a tuning policy", number);
        handle_of(handle).settings().tuning_policy = newValue;
    });
}

miopenStatus_t miopenGetTuningPolicy(miopenHandle_t handle, miopenTuningPolicy_t* value) {
    return guard(__func__,
                 [&] { result(value, "value") = handle_of(handle).settings().tuning_policy; });
}

miopenStatus_t miopenSetDebugFlag(miopenDebugFlag_t flag, bool value) {
    return guard(__func__, [&] { environment::debug_flag(flag) = value; });
}

miopenStatus_t miopenGetDebugFlag(miopenDebugFlag_t flag, bool* value) {
    return guard(__func__, [&] { result(value, "value") = environment::debug_flag(flag); });
}

miopenStatus_t tandemGetCacheUsage(tandemCache_t cache, const char** folder, size_t* entries,
                                   size_t* bytes) {
    return guard(__func__, [&] {
        const Store store = store_of(cache);
        const Store::Usage usage = store.usage();
        thread_local std::string path;
        path = store.folder();
        set_if_wanted(folder, path.c_str());
        set_if_wanted(entries, usage.entries);
        set_if_wanted(bytes, usage.bytes);
    });
}

miopenStatus_t tandemClearCache(tandemCache_t cache) {
    return guard(__func__, [&] {
        const Store store = store_of(cache);
        store.clear();
        store.verdicts().clear();
    });
}
