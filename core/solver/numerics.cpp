#include "core/solver/numerics.hpp"

#include <cmath>
#include <cstdlib>

#include "core/runtime/environment.hpp"
#include "core/runtime/log.hpp"
#include "core/solver/inspector.hpp"

namespace tandem {
namespace {

enum Check : std::uint8_t { report_all = 1, warn = 2, fail_call = 4, abort = 8, statistics = 16 };

std::uint64_t checks() {
    static const auto mask = environment::integer("MIOPEN_CHECK_NUMERICS").value_or(0);
    return mask;
}

bool asks_for(Check check) {
    return (checks() & check) != 0;
}

std::string describe(const Operand& operand, Access access, const Summary& found) {
    std::string text =
        fmt::format("{} ({}) holds {} NaN and {} infinite values", operand.name,
                    access == Access::read ? "read" : "written", found.nans, found.infinities);
    const auto finite =
        static_cast<double>(operand.tensor.element_count() - found.nans - found.infinities);
    if (asks_for(statistics) && finite > 0) {
        text += fmt::format(
            "; the rest lie in [{}, {}], with mean {:.6g} and root mean square {:.6g}",
            found.lowest, found.highest, found.sum / finite, std::sqrt(found.squares / finite));
    }
    return text;
}

}  // namespace

bool checks_numerics() {
    return checks() != 0;
}

void check_numerics(Executor& executor, const Problem& problem, const Call& call, Access access) {
    Inspector inspector(executor);
    for (const Operand& operand : problem.operands()) {
        const Buffer buffer = call.buffers[operand.slot];
        const bool is_used = operand.access == access || operand.access == Access::read_write;
        if (!is_used || buffer == nullptr || !is_real(operand.tensor.type)) continue;

        const Summary found = inspector.summarise(operand.tensor, buffer, buffer);
        const std::string text = describe(operand, access, found);
        const bool is_abnormal = found.nans + found.infinities > 0;
        if (is_abnormal && asks_for(abort)) {
            write_log(LogLevel::error, text);
            std::abort();
        }
        if (is_abnormal && asks_for(fail_call)) fail(miopenStatusInternalError, "{}", text);
        if (is_abnormal && asks_for(warn)) {
            write_log(LogLevel::warning, text);
        } else if (asks_for(report_all)) {
            write_log(LogLevel::info, text);
        }
    }
}

}  // namespace tandem
