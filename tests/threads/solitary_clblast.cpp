// Stands in for CLBlast, which two threads must not enter at once. It stays in each call long
// enough for another thread to arrive, aborts if one does, and multiplies nothing.
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace {

int refuse_slowly() {
    static std::atomic_flag is_entered;
    if (is_entered.test_and_set()) std::abort();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    is_entered.clear();
    constexpr int not_implemented = -1024;
    return not_implemented;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] int CLBlastSgemmStridedBatched() {
    return refuse_slowly();
}

extern "C" [[gnu::visibility("default")]] int CLBlastDgemmStridedBatched() {
    return refuse_slowly();
}
// NOLINTEND(readability-identifier-naming)
