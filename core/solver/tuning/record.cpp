#include "core/solver/tuning/record.hpp"

#include <nlohmann/json.hpp>

#include "core/runtime/json_integer.hpp"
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

}  // namespace tandem
