// Any file is either refused with a cause in plain text, or gives commands that can be read back as
// they are.
#include "driver/workload.hpp"

#include <array>
#include <cstdlib>

#include "driver/printable.hpp"

namespace {

using namespace tandem::driver;

std::optional<Workload> parsed(const std::string& text, const Overrides& overrides) {
    try {
        return parse_workload(text, "file", overrides);
    } catch (const UsageError& error) {
        if (printable(error.what()).find_first_of("\a\b\r\x1b\xff") != std::string::npos)
            std::abort();
        return std::nullopt;
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const std::array<Overrides, 3> options{
        {{}, {2, miopenHalf, {Direction::all, "NHWC"}}, {{}, {}, {Direction::fused, "", true}}}};
    const std::optional<Workload> workload = parsed({data, size}, options[size % options.size()]);
    if (!workload) return 0;
    if (workload->problems.empty()) std::abort();

    for (const Problem& problem : workload->problems) {
        const std::string spelling = problem.command.spelling();
        const std::optional<Workload> again = parsed(spelling, {});
        if (problem.weight < 1 || !again || again->problems[0].command.spelling() != spelling)
            std::abort();
    }
    return 0;
}
