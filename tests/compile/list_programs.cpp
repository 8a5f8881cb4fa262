// Writes out the programs that the solvers choose for some workloads on each made-up GPU, for
// tools/check-kernels to compile. It prints a line of tab-separated fields for each plan:
//
//   architecture, solver, problem, use, "matrix" if it must use such instructions, source files
//
// A file's name starts with the target that it must be compiled for.

#include <fstream>
#include <iostream>

#include "core/error.hpp"
#include "core/runtime/kernel_source.hpp"
#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/targets.hpp"

namespace tandem::test {
namespace {

std::string write_source(const std::string& folder, const ProgramSpec& program,
                         const DeviceFacts& device) {
    const std::string source = assemble_source(program, device, "kernels_hip/prelude.hip");
    std::string path =
        fmt::format("{}/{}{}-{:016x}.hip", folder, device.architecture,
                    program.uses_warpgroup_unit ? "a" : "", std::hash<std::string>{}(source));
    require(!(std::ofstream(path) << source).fail(), "cannot write {}", path);
    return path;
}

void list_plan(const std::string& folder, const Pass& pass, const DeviceFacts& device) {
    const Shortlist shortlist = Shortlist::guess(*pass.problem, device);
    const Candidate& chosen = shortlist.candidates.front();
    const bool needs_matrix_unit = pass.wants_matrix_unit && device.matrix_unit != MatrixUnit::none;
    std::cout << device.architecture << '\t' << chosen.solver->name << '\t' << pass.problem->text()
              << '\t' << pass.use << '\t' << (needs_matrix_unit ? "matrix" : "any");
    for (const Launch& launch : chosen.plan.launches) {
        std::cout << '\t' << write_source(folder, launch.program, device);
    }
    std::cout << '\n';
}

}  // namespace
}  // namespace tandem::test

int main(int argc, char** argv) try {
    using namespace tandem::test;
    tandem::require(argc >= 3, "usage: list_programs FOLDER WORKLOAD...");
    for (const char* workload : std::span(argv, argc).subspan(2)) {
        for (const Pass& pass : passes_of_workload(workload)) {
            for (const tandem::DeviceFacts& device : made_up_gpus())
                list_plan(argv[1], pass, device);
        }
    }
} catch (const std::exception& error) {
    std::cerr << "list_programs: " << error.what() << '\n';
    return 1;
}
