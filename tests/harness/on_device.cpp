#include "tests/harness/on_device.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/api/handle.hpp"
#include "tests/harness/coverage.hpp"
#include "tests/harness/imposition.hpp"

namespace tandem::test {
namespace {

bool is_wanted(const char* variable, std::string_view name) {
    const char* wanted = std::getenv(variable);
    return wanted == nullptr || name.find(wanted) != std::string_view::npos;
}

std::vector<Device> find_devices() {
    int count = 0;
    support::check(tandemGetDeviceCount(&count));
    std::vector<Device> found;
    for (int index = 0; index < count; ++index) {
        const tandemDevice_t* device = nullptr;
        support::check(tandemGetDevice(index, &device));
        std::string label = std::string(device->name) + (device->isGpu ? "_gpu" : "_cpu");
        std::erase(label, ':');
        if (is_wanted("TANDEM_TEST_DEVICES", label)) found.push_back({device->name, label});
    }
    return found;
}

}  // namespace

const std::vector<Device>& devices() {
    static const std::vector<Device> found = find_devices();
    return found;
}

// While one solver is being worked on, TANDEM_TEST_SOLVERS saves building the others.
void OnDevice::for_each_solver(const std::function<void()>& check, Configs configs,
                               std::uint64_t seed) {
    check();
    Selector& selector = api::handle_of(handle).selector();
    if (HasFatalFailure()) return;
    ASSERT_NE(selector.latest_shortlist(), nullptr) << "the check made no call";
    const Shortlist& shortlist = *selector.latest_shortlist();
    record_refusals(device_.name, shortlist);
    if (selector.latest_solver() != nullptr) record_run(device_.name, *selector.latest_solver());

    std::vector<std::pair<const Solver*, int>> others;
    for (const Candidate& candidate : shortlist.candidates) {
        const int first = candidate.solver == selector.latest_solver() ? 1 : 0;
        const int count = configs == Configs::all ? candidate.config_count : 1;
        for (int config = first; config < count; ++config)
            others.emplace_back(candidate.solver, config);
        if (configs == Configs::sampled && candidate.config_count > 1) {
            others.emplace_back(candidate.solver, 1 + seed % (candidate.config_count - 1));
        }
    }
    for (const auto& [solver, config] : others) {
        if (!is_wanted("TANDEM_TEST_SOLVERS", solver->name)) continue;
        SCOPED_TRACE(fmt::format("with {} in configuration {}", solver->name, config));
        const Imposition imposition(handle, {solver->id, config});
        check();
    }
}

testing::AssertionResult fails_with(miopenStatus_t status, std::string_view cause,
                                    const std::function<miopenStatus_t()>& call) {
    testing::internal::CaptureStderr();
    const miopenStatus_t returned = call();
    const std::string logged = testing::internal::GetCapturedStderr();
    const bool is_one_line =
        logged.starts_with("MIOpen Error: ") && logged.find('\n') == logged.size() - 1;
    if (returned == status && is_one_line && logged.find(cause) != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "gave " << miopenGetErrorString(returned) << " and wrote: " << logged;
}

std::string data_path(std::string_view name) {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "data" / name;
}

}  // namespace tandem::test
