// Writes out programs for each made-up device, for tools/check-kernels to compile: those that the
// solvers choose for some workloads on HIP, and those of every operator on both backends. It prints
// a line of tab-separated fields for each plan:
//
//   device, its bytes of local memory, solver, problem, use, "matrix" if it must use such
//   instructions, source files
//
// A file's name starts with the target that it must be compiled for.

#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/runtime/kernel_source.hpp"
#include "core/solver/shortlist.hpp"
#include "tests/compile/layers.hpp"
#include "tests/compile/operators.hpp"
#include "tests/compile/targets.hpp"

namespace tandem::test {
namespace {

struct Language {
    std::string_view prelude;
    std::string_view extension;
};

constexpr Language hip{"kernels_hip/prelude.hip", "hip"};
constexpr Language opencl{"kernels_cl/common/prelude.cl", "cl"};

class Lister {
public:
    Lister(std::string folder, DeviceFacts device, Language language)
        : folder_(std::move(folder)), device_(std::move(device)), language_(language) {}

    void list_choice(const Pass& pass) {
        const Shortlist shortlist = Shortlist::guess(*pass.problem, device_);
        const Candidate& chosen = shortlist.candidates.front();
        print({*chosen.solver, *pass.problem, chosen.plan, true}, pass.use,
              pass.wants_matrix_unit && device_.matrix_unit != MatrixUnit::none);
    }

    /// Leaves out the plans that bring no new program.
    void list_offers(const Problems& problems) {
        for (const bool of_best_guesses : {true, false}) {
            for_each_offer(problems, device_, [&](const Offer& offer) {
                if (offer.is_best_guess != of_best_guesses || !has_new_program(offer.plan)) return;
                print(offer, of_best_guesses ? "best guess" : "other configuration", false);
            });
        }
    }

private:
    [[nodiscard]] bool has_new_program(const Plan& plan) const {
        return std::ranges::any_of(plan.launches, [&](const Launch& launch) {
            return !paths_.contains(launch.program.text());
        });
    }

    const std::string& path_of(const ProgramSpec& program) {
        const std::string name = program.text();
        std::string& path = paths_[name];
        if (!path.empty()) return path;
        path = fmt::format("{}/{}{}-{:016x}.{}", folder_, device_.model,
                           program.uses_warpgroup_unit ? "a" : "", std::hash<std::string>{}(name),
                           language_.extension);
        const std::string source = assemble_source(program, device_, language_.prelude);
        require(!(std::ofstream(path) << source).fail(), "cannot write {}", path);
        return path;
    }

    void print(const Offer& offer, std::string_view use, bool needs_matrix_unit) {
        std::set<std::string> paths;
        for (const Launch& launch : offer.plan.launches) paths.insert(path_of(launch.program));
        std::cout << fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\n", device_.model, device_.local_bytes,
                                 offer.solver.name, offer.problem.text(), use,
                                 needs_matrix_unit ? "matrix" : "any", fmt::join(paths, "\t"));
    }

    std::string folder_;
    DeviceFacts device_;
    Language language_;
    std::map<std::string, std::string> paths_;  ///< By the program's name.
};

}  // namespace
}  // namespace tandem::test

int main(int argc, char** argv) try {
    using namespace tandem::test;
    tandem::require(argc >= 3, "usage: list_programs FOLDER WORKLOAD...");
    const Problems problems = problems_of_every_operator();
    for (const tandem::DeviceFacts& device : made_up_gpus()) {
        Lister(argv[1], device, hip).list_offers(problems);
        Lister lister(argv[1], device, hip);
        for (const char* workload : std::span(argv, argc).subspan(2)) {
            for (const Pass& pass : passes_of_workload(workload)) lister.list_choice(pass);
        }
    }
    for (const tandem::DeviceFacts& device : made_up_opencl_devices())
        Lister(argv[1], device, opencl).list_offers(problems);
} catch (const std::exception& error) {
    std::cerr << "list_programs: " << error.what() << '\n';
    return 1;
}
