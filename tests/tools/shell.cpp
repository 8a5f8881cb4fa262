#include "tests/tools/shell.hpp"

#include <regex.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <span>

#include <fmt/core.h>

#include "driver/files.hpp"

namespace tandem::test {

InShell::InShell() : folder_(testing::TempDir() + "tandem-XXXXXX") {
    EXPECT_NE(mkdtemp(folder_.data()), nullptr);
}

InShell::~InShell() {
    std::filesystem::remove_all(folder_);
}

Outcome InShell::run(const std::string& line) const {
    const auto tests = std::filesystem::canonical("/proc/self/exe").parent_path();
    // The user's own records and kernels are neither used nor changed.
    const std::string script = fmt::format(
        "cd '{0}' && export PATH='{1}/../bin':\"$PATH\" MIOPEN_USER_DB_PATH='{0}' "
        "MIOPEN_CUSTOM_CACHE_DIR='{1}/cache' && ({2}) >.out 2>.err </dev/null",
        folder_, tests.string(), line);
    // NOLINTNEXTLINE(bugprone-command-processor): the tests are lines of shell.
    const int status = std::system(script.c_str());
    return {WEXITSTATUS(status), read(".out"), read(".err")};
}

void InShell::write(const std::string& name, std::string_view contents) const {
    driver::write_file(folder_ + "/" + name, std::as_bytes(std::span(contents)));
}

std::string InShell::read(const std::string& name) const {
    return driver::read_file(folder_ + "/" + name, 1 << 24);
}

testing::AssertionResult holds(const std::string& text, std::string_view part) {
    if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
}

testing::AssertionResult matches(const std::string& text, const char* pattern) {
    regex_t compiled{};
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0) {
        return testing::AssertionFailure() << pattern << " is not a regular expression";
    }
    const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
    regfree(&compiled);
    if (found) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "\"" << pattern << "\" does not match:\n" << text;
}

}  // namespace tandem::test
