#include "tests/harness/new_process.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace tandem::test {
namespace {

constexpr const char* message_variable = "TANDEM_TEST_MESSAGE";

std::string quoted_for_shell(const std::string& word) {
    std::string quoted = "'";
    for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
    return quoted + "'";
}

}  // namespace

testing::AssertionResult passes_in_new_process(const std::string& message) {
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    std::string command =
        "unset GTEST_TOTAL_SHARDS GTEST_SHARD_INDEX GTEST_OUTPUT TANDEM_TEST_REACH; ";
    command += std::string(message_variable) + "=" + quoted_for_shell(message) + " ";
    command += quoted_for_shell(std::filesystem::read_symlink("/proc/self/exe")) + " ";
    command += quoted_for_shell(std::string("--gtest_filter=") + test.test_suite_name() + "." +
                                test.name());
    command += " 2>&1";

    // NOLINTNEXTLINE(bugprone-command-processor): every word is quoted.
    std::FILE* pipe = popen(command.c_str(), "r");
    if (pipe == nullptr) return testing::AssertionFailure() << "could not start " << command;
    std::string output;
    for (int letter = 0; (letter = std::fgetc(pipe)) != EOF;) output += static_cast<char>(letter);
    if (pclose(pipe) == 0 && output.find(" 1 test.") != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the new process wrote:\n" << output;
}

std::optional<std::string> message_from_parent() {
    const char* message = std::getenv(message_variable);
    return message != nullptr ? std::optional<std::string>(message) : std::nullopt;
}

}  // namespace tandem::test
