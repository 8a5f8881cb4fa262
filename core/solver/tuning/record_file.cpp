#include "core/solver/tuning/record_file.hpp"

#include "core/runtime/environment.hpp"
#include "core/runtime/log.hpp"
#include "core/runtime/store.hpp"

namespace tandem {
namespace {

/// The driver is left out, so that records outlive its upgrades.
std::string name_of(const Queue& queue) {
    const DeviceFacts& device = queue.device();
    return fmt::format("{}/{}/{}/{}", queue.backend().name, device.model, device.architecture,
                       device.compute_units);
}

/// A mere timing does not replace a search's result.
void add_result(Record& record, const Record::Result& result) {
    const auto old = std::ranges::find(record.results, result.solver, &Record::Result::solver);
    if (old == record.results.end()) {
        record.results.push_back(result);
    } else if (result.is_tuned || !old->is_tuned) {
        *old = result;
    }
}

/// What is known of other solvers stays. Only a search checks outputs, so only a search takes a
/// rejection back.
Record updated(Record record, const Record& news) {
    for (const Record::Result& result : news.results) {
        add_result(record, result);
        if (result.is_tuned) std::erase(record.rejected, result.solver);
    }
    for (const SolverId solver : news.rejected) {
        if (std::ranges::count(record.rejected, solver) == 0) record.rejected.push_back(solver);
    }
    return record;
}

}  // namespace

RecordFile::RecordFile(const Queue& queue, const Problem& problem)
    : device_(queue.device()),
      problem_(problem),
      blank_{.device = name_of(queue), .problem = problem.text()},
      key_(digest(blank_.device + '\n' + blank_.problem)) {}

void RecordFile::load_into(Shortlist& shortlist) const {
    const Record record = updated(read(Store::system_records()).value_or(blank_),
                                  read(Store::records()).value_or(blank_));
    if (record == blank_) return;
    log(LogLevel::detail, "using the record {:016x} for {}", key_, blank_.problem);

    for (Candidate& candidate : shortlist.candidates) {
        const auto result =
            std::ranges::find(record.results, candidate.solver->id, &Record::Result::solver);
        if (result == record.results.end()) continue;
        std::optional<Candidate> stored = candidate.in_config(problem_, device_, result->config);
        if (!stored) continue;
        candidate = std::move(*stored);
        candidate.milliseconds = result->milliseconds;
        candidate.is_tuned = result->is_tuned;
    }
    shortlist.reject(record.rejected);
    shortlist.rank_by_time();
}

void RecordFile::save(const Shortlist& shortlist) const {
    const Store store = Store::records();
    if (environment::debug_flag(miopenDebugIsWarmupOngoing) || is_newer(store)) return;

    Record news{.rejected = shortlist.rejected()};
    for (const Candidate& candidate : shortlist.candidates) {
        if (!candidate.milliseconds) continue;
        news.results.push_back(
            {candidate.solver->id, candidate.config, *candidate.milliseconds, candidate.is_tuned});
    }
    // Another handle may have stored its own meanwhile.
    store.write(key_, updated(read(store).value_or(blank_), news).to_text());
}

void RecordFile::remove() const {
    const Store store = Store::records();
    if (!is_newer(store)) store.remove(key_);
}

std::optional<Record> RecordFile::read(const Store& store) const {
    const std::optional<std::string> text = store.read(key_);
    if (!text) return std::nullopt;
    std::optional<Record> record = Record::from_text(*text);
    if (record && record->device == blank_.device && record->problem == blank_.problem) {
        return record;
    }
    log(LogLevel::info, "passing over the record {:016x}, which is damaged or from a later version",
        key_);
    return std::nullopt;
}

bool RecordFile::is_newer(const Store& store) const {
    const std::optional<std::string> text = store.read(key_);
    return text && Record::is_newer(*text);
}

}  // namespace tandem
