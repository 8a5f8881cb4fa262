#include "core/solver/tuning/record.hpp"
#include <nlohmann/json.hpp>
#include "core/runtime/environment.hpp"
#include "core/runtime/json_integer.hpp"
#include "core/runtime/log.hpp"
#include "core/runtime/store.hpp"

namespace tandem {
namespace {

using Json = nlohmann::json;

constexpr std::string_view checksum_opening = R"({"checksum":")";

/// The first member of a record, whose other members and closing brace are `rest`.
std::string checksum_member(std::string_view rest) {
    return fmt::format(R"({}{:016x}",)", checksum_opening, digest(rest));
}

/// A record that a person has edited may do without a checksum.
bool is_intact(std::string_view text) {
    if (!text.starts_with(checksum_opening)) return true;
    const std::size_t length = checksum_member({}).size();
    return text.size() > length && text.starts_with(checksum_member(text.substr(length)));
}

/// A value that is no object, if the text is too long or no JSON.
Json parse(std::string_view text) {
    if (text.size() > Store::max_record_bytes) return {};
    return Json::parse(text, nullptr, /*allow_exceptions=*/false);
}

Record::Result result_from(const Json& object) {
    const auto milliseconds = object.at("milliseconds").get<double>();
    require(milliseconds >= 0 && milliseconds <= std::numeric_limits<float>::max(),
            "a time is out of range");
    return {.solver = json_integer<SolverId>(object.at("solver")),
            .config = json_integers<int>(object.at("config")),
            .milliseconds = static_cast<float>(milliseconds),
            .is_tuned = object.at("tuned").get<bool>()};
}

Record record_from(const Json& object) {
    require(json_integer<int>(object.at("version")) == Record::version, "the version is unknown");
    Record record{.device = object.at("device").get<std::string>(),
                  .problem = object.at("problem").get<std::string>()};
    for (const Json& result : object.at("results").get_ref<const Json::array_t&>()) {
        record.results.push_back(result_from(result));
    }
    record.rejected = json_integers<SolverId>(object.at("rejected"));
    return record;
}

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

std::string Record::to_text() const {
    Json listed = Json::array();
    for (const Result& result : results) {
        listed.push_back({{"solver", result.solver},
                          {"config", result.config},
                          {"milliseconds", result.milliseconds},
                          {"tuned", result.is_tuned}});
    }
    const Json object{{"version", version},
                      {"device", device},
                      {"problem", problem},
                      {"results", listed},
                      {"rejected", rejected}};
    const std::string rest = object.dump(-1, ' ', false, Json::error_handler_t::replace).substr(1);
    return checksum_member(rest) + rest;
}

std::optional<Record> Record::from_text(std::string_view text) {
    if (!is_intact(text)) return std::nullopt;
    try {
        return record_from(parse(text));
    } catch (const Json::exception&) {
        return std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool Record::is_newer(std::string_view text) {
    const Json object = parse(text);
    const auto found = object.find("version");
    return found != object.end() && found->is_number() && found->get<double>() > version;
}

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
