#include "driver/logged_command.hpp"

#include <algorithm>
#include <array>

#include "driver/families/parts/flags.hpp"
#include "driver/family.hpp"

namespace tandem::driver {
namespace {

using Words = std::vector<std::string_view>;

/** The logger leaves `CBAInfer` off the chains that its driver lacks. It gives batch norm with an
 * activation, chain 2, the flags of `bnorm`, whose letters mean other things to `CBAInfer`. */
void translate_fusion(Words& words) {
    if (words[0] == "-J") words.insert(words.begin(), "CBAInfer");
    if (words.size() < 3 || (words[1] != "-J" && words[1] != "-F")) return;
    if (words[0] == "fp16") words[0] = "CBAInferfp16";
    if (words[0] == "bfp16") words[0] = "CBAInferbfp16";
    if (!words[0].starts_with("CBAInfer") || words[2] != "2") return;

    std::ranges::replace(words, std::string_view("-m"), std::string_view("--bnMode"));
    constexpr std::array<std::string_view, 2> plain_variance{"-I", "0"};
    const auto variance = std::ranges::search(words, plain_variance);
    words.erase(variance.begin(), variance.end());
    if (const auto depth = std::ranges::find(words, "-D"); depth != words.end()) {
        *depth = "--in_d";
        words.insert(words.end(), {"--spatial_dim", "3"});
    }
}

/** The logger's `-k` is the second length of the weights, which when transposed is one group's. A
 * line that was cut out of a log shows that only if the groups do not divide it. */
void translate_filters(Command& command, bool is_verbatim) {
    const std::int64_t filters = command.integer("out_channels");
    const std::int64_t groups = command.integer("group_count");
    if (command.text("mode") == "trans" && (is_verbatim || filters % groups != 0))
        command.set("out_channels", filters * groups);
}

/** MIOpen 3.3 logs `-s` for the running statistics and `-r` for the saved ones. Inference has only
 * the former, and the gradient only the latter. */
void translate_statistics(Command& command) {
    const bool infers = command.integer("forw") == 2;
    if (!infers && command.integer("back") == 0) return;
    const std::int64_t given = command.integer("save") | command.integer("run");
    command.set("run", infers ? given : 0);
    command.set("save", infers ? 0 : given);
}

}  // namespace

Command logged_command(const WrittenCommand& written) {
    const bool is_verbatim = written.origin == Origin::miopen_logger;
    Words words = written.words;
    if (words.empty()) throw UsageError("no command follows the driver's name");
    if (is_verbatim) translate_fusion(words);
    if (looks_like_flag(words[0]) || words[0] == "???") throw UsageError("the command has no name");

    Command command = Command::parse(words);
    const std::string_view family = command.family().name();
    // MIOpenDriver passes over even a depth that a hand-written command is refused for.
    if (command.has("spatial_dim")) settle_depth(command, command.integer("spatial_dim") == 3);
    if (family == "conv") translate_filters(command, is_verbatim);
    if (is_verbatim && family == "bnorm") translate_statistics(command);
    if (is_verbatim && family == "dropout")
        throw UsageError("MIOpen logs the rank of a dropout's tensor, and not its lengths");
    return command;
}

}  // namespace tandem::driver
