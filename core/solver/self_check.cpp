#include "core/solver/self_check.hpp"

#include <set>
#include <utility>

#include "core/runtime/log.hpp"
#include "core/runtime/program_cache.hpp"
#include "core/runtime/store.hpp"
#include "core/solver/sample.hpp"

namespace tandem {
namespace {

/// A kernel branches on the problem, so one verdict serves only problems that take the same paths
/// through it. A length that is less than ample counts by its power of two.
std::string kind_of(const Problem& problem) {
    const std::string text = problem.text();
    std::string kind = fmt::format("{} {}", text.substr(0, text.find(':')), problem.traits());
    for (const auto& [length, ample] : problem.sizes()) {
        kind += fmt::format(" {}", length < ample ? std::bit_floor<std::uint64_t>(length) : 0);
    }
    for (const Operand& operand : problem.operands()) {
        const Extents& strides = operand.tensor.strides;
        kind += fmt::format(" {}:{}:{}:{}", operand.slot, static_cast<int>(operand.access),
                            name_of(operand.tensor.type),
                            std::ranges::find(strides, 1) - strides.begin());
    }
    return kind;
}

std::uint64_t key_of(Queue& queue, const Problem& problem, const Plan& plan) {
    std::set<std::string> kernels;
    for (const auto& [program, name] : plan.kernels()) {
        kernels.insert(fmt::format("\n{:016x} {}", queue.programs().key_of(program), name));
    }
    std::string subject = kind_of(problem);
    for (const std::string& kernel : kernels) subject += kernel;
    return digest(subject);
}

SampleData::Results run_reference(const SampleData& data, Executor& executor,
                                  const Problem& problem, Candidate& general) {
    for (;;) {
        try {
            return data.run(executor, general.plan);
        } catch (const RefusedLaunch& refusal) {
            if (!general.recover(refusal, executor.queue(), problem)) throw;
        }
    }
}

}  // namespace

SelfCheck::SelfCheck(Queue& queue, const Problem& problem, const Candidate& candidate)
    : queue_(queue),
      problem_(problem),
      candidate_(candidate),
      key_(key_of(queue, problem, candidate.plan)) {}

bool SelfCheck::passes() {
    Verdicts& verdicts = queue_.programs().verdicts();
    if (const std::optional<bool> known = verdicts.recall(key_)) return *known;

    // A stored verdict is the fault that was found, which is empty for kernels that are right.
    const SealedEntry stored{SealedEntry::verdict_format, key_};
    std::optional<std::string> fault = stored.read(Store::kernels().verdicts());
    if (!fault) {
        try {
            fault = find_fault();
            stored.write(Store::kernels().verdicts(), *fault);
        } catch (const Error& error) {
            const miopenStatus_t status = error.status();
            if (status == miopenStatusAllocFailed || status == miopenStatusInvalidValue) throw;
            // A failure to build or to launch may be temporary, so the next process tries again.
            fault = error.what();
        }
    }
    if (fault->empty()) {
        verdicts.remember(key_, true);
    } else {
        reject(*fault);
    }
    return fault->empty();
}

void SelfCheck::reject(std::string_view cause) {
    if (!queue_.programs().verdicts().remember(key_, false)) return;
    // `tandem check` looks for the first two words.
    log(LogLevel::warning, "passing over {}, which runs {}: {}", candidate_.solver->name,
        candidate_.plan.kernel_names(), cause);
}

std::string SelfCheck::find_fault() const {
    const DeviceFacts& device = queue_.device();
    const Sample sample =
        Sample::of(problem_, *candidate_.solver, candidate_.config, candidate_.plan, device);
    const Problem& problem = *sample.problem;
    Candidate general = Candidate::of(*problem.solvers().back(), problem, device);

    Queue side(Queue::Beside{queue_});
    const ExecutorSettings settings;
    Executor executor(side, settings);
    executor.build(std::array{&sample.plan, &std::as_const(general.plan)});
    log(LogLevel::info, "checking {} on {}", sample.plan.kernel_names(), problem.text());

    // A sum that cancels, or a value on an activation's kink, can part two right results. That
    // does not happen again on other values.
    std::optional<std::string> difference;
    for (const unsigned seed : {1U, 2U}) {
        const SampleData data(problem, seed);
        const SampleData::Results found = data.run(executor, sample.plan);
        difference = data.difference(found, run_reference(data, executor, problem, general));
        if (!difference) return {};
    }
    return fmt::format(
        "this driver gives a wrong result: {}, for {}; `tandem cache --clear kernels` forgets this "
        "verdict",
        *difference, problem.text());
}

}  // namespace tandem
