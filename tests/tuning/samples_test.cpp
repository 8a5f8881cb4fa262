// What the self-check and `tandem check` would run on GPUs that need not be there.
#include <regex>
#include <set>

#include "core/api/handle.hpp"
#include "core/ops/registry.hpp"
#include "core/runtime/embedded_files.hpp"
#include "core/solver/sample.hpp"
#include "driver/check/cases.hpp"
#include "driver/operation.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"
#include "tests/harness/on_device.hpp"

namespace tandem::test {
namespace {

std::vector<DeviceFacts> made_up_devices() {
    std::vector<DeviceFacts> devices = made_up_gpus();
    devices.push_back(made_up_opencl_devices().back());  // With Intel's matrix instructions.
    devices.push_back({.model = "CPU",
                       .is_gpu = false,
                       .has_double = true,
                       .compute_units = 8,
                       .max_group_size = 4096,
                       .vector_width = 8,
                       .local_bytes = 1 << 20,
                       .has_gemm_library = true});
    return devices;
}

int64_t bytes_of(const Problem& problem) {
    int64_t bytes = 0;
    for (const Operand& operand : problem.operands()) bytes += operand.tensor.bytes();
    return bytes;
}

void expect_small_samples(const Problem& problem, const DeviceFacts& device, int64_t most_bytes) {
    const Candidate best = std::move(Shortlist::guess(problem, device).candidates.front());
    const Sample sample = Sample::of(problem, *best.solver, best.config, best.plan, device);
    SCOPED_TRACE(fmt::format("{} on {}: {} for {}", best.solver->name, device.model,
                             sample.problem->text(), problem.text()));
    EXPECT_TRUE(std::ranges::is_permutation(sample.plan.kernels(), best.plan.kernels()));
    EXPECT_LE(bytes_of(*sample.problem), most_bytes);
}

TEST(Samples, OfResNet50AreSmallAndHaveItsKernels) {
    for (const DeviceFacts& device : made_up_devices()) {
        for (const Pass& pass : passes_of_workload(data_path("resnet50.txt"))) {
            expect_small_samples(*pass.problem, device, 16 << 20);
        }
    }
}

TEST(Samples, OfHugeTensorsKeepTheWideIndex) {
    const Pass pass = passes_of_workload(data_path("resnet50.txt"), 64).at(0);
    ASSERT_TRUE(pass.problem->needs_wide_index());
    for (const DeviceFacts& device : made_up_devices())
        expect_small_samples(*pass.problem, device, 16 << 20);
}

TEST(Samples, KeepATensorsOrderBroadcastsAndAlignment) {
    const Tensor gaps{miopenHalf, {8, 20, 1, 30}, {100'002, 1, 0, 24}};
    const Tensor smaller = gaps.resized({2, 12, 5, 6});
    EXPECT_EQ(smaller.lengths, (Extents{2, 12, 1, 6}));
    EXPECT_EQ(smaller.strides, (Extents{114, 1, 0, 16}));
    const Tensor repeated{miopenFloat, {8, 20}, {0, 1}};
    EXPECT_EQ(repeated.resized({4, 10}), (Tensor{miopenFloat, {4, 10}, {0, 1}}));
    const Tensor windows{miopenFloat, {64, 601}, {1, 1}};
    EXPECT_EQ(windows.resized({8, 40}).strides, (Extents{1, 1}));
}

/// Nothing is built or launched. Gives the files and the kernels' names that the cases of `tandem
/// check` reach on some device.
std::set<std::string> reached_by_check() {
    const support::Handle handle(devices().front().name);
    api::Handle& inner = api::handle_of(handle);
    std::set<std::string> reached;
    for (const std::string_view name : driver::check::checked_solvers()) {
        const Solver& solver = *find_solver(name);
        bool applies = false;
        inner.selector().set_override([&](const Problem& problem, const Call&) {
            for (const DeviceFacts& device : made_up_devices()) {
                if (std::ranges::count(problem.solvers(), &solver) == 0 ||
                    !solver.refusal(problem, device).empty())
                    continue;
                applies = true;
                for (const auto& [program, kernel] :
                     Candidate::of(solver, problem, device).plan.kernels()) {
                    reached.insert({std::string(program.file), std::string(kernel)});
                    for (const std::string_view part : program.parts) reached.emplace(part);
                }
            }
            const Solver* own = inner.selector().shortlist(problem).candidates.front().solver;
            return Candidate{.solver = own, .executable = Executable{}};
        });
        for (const driver::Command& pass : driver::check::cases_of(name)) {
            // The device at hand may lack fp64, which has no kernel of its own.
            if (pass.type() == miopenDouble) continue;
            applies = false;
            driver::run_once(handle, pass);
            EXPECT_TRUE(applies) << name << " takes no " << pass.spelling();
        }
    }
    return reached;
}

TEST(CheckedCases, ReachEverySolverProgramFileAndKernel) {
    EXPECT_TRUE(std::ranges::is_permutation(driver::check::checked_solvers(), all_solvers(), {}, {},
                                            &Solver::name));
    const std::set<std::string> reached = reached_by_check();
    std::string all_text;
    for (const EmbeddedFile& file : embedded_files()) all_text += file.text;
    const std::regex kernel(R"(\n[A-Z_]*KERNEL(?:\([^)]*\))?\s+(\w+)\()");
    for (const auto& [path, text] : embedded_files()) {
        const bool is_tool = path.ends_with("/inspect.cl") || path.ends_with("/delay.cl") ||
                             path.ends_with("/peak.cl");
        if (is_tool || path.find("prelude") != std::string_view::npos) continue;
        const bool is_included =
            all_text.find(fmt::format("#include \"{}\"", path)) != std::string::npos;
        EXPECT_TRUE(is_included || path.ends_with(".h") || reached.contains(std::string(path)))
            << path;
        for (std::cregex_iterator match(text.data(), text.data() + text.size(), kernel), end;
             match != end; ++match) {
            EXPECT_TRUE(reached.contains((*match)[1])) << (*match)[1] << " of " << path;
        }
    }
}

}  // namespace
}  // namespace tandem::test
