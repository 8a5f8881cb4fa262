// A queue's kernel objects. An object keeps its arguments, so a launch is fastest with one of its
// own. But a recurrent network has thousands of launches of one kernel, and PoCL takes time in
// proportion to a program's objects to release each. So beyond some dozens, launches share them.
#pragma once

#include <array>
#include <bitset>
#include <map>
#include <memory>

#include <boost/compute/kernel.hpp>

#include "backend_opencl/program.hpp"

namespace tandem::opencl {

struct KernelObject {
    static constexpr std::size_t max_arguments = 64;

    compute::kernel kernel;
    const backend::Kernel* latest_user = nullptr;  ///< Whose constants it holds.
    std::bitset<max_arguments> holds_null;
};

class KernelPool {
public:
    std::shared_ptr<KernelObject> take(const compute::program& program, std::string_view name);

private:
    struct Objects {
        std::array<std::weak_ptr<KernelObject>, 64> places;
        std::size_t times_shared = 0;
    };

    /// A live object retains its program, so it is never found under a value that was reused.
    std::map<std::pair<cl_program, std::string>, Objects> by_kernel_;
};

}  // namespace tandem::opencl
