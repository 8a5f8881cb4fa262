#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "tests/harness/coverage.hpp"

namespace {

namespace fs = std::filesystem;

class WholeRun : public testing::Environment {
public:
    void SetUp() override {
        ASSERT_FALSE(tandem::test::devices().empty())
            << "there is no device; `tandem devices` says why";
        for (const tandem::test::Device& device : tandem::test::devices()) {
            std::cout << device.label << " is "
                      << tandem::support::Handle(device.name).device().model << '\n';
        }
    }

    void TearDown() override {
        const std::string filter = GTEST_FLAG_GET(filter);
        const bool runs_every_smoke_test = filter == "*" || filter == "-Full*";
        if (const char* part = std::getenv("TANDEM_TEST_REACH")) {
            tandem::test::expect_solvers_reached(part);
        } else if (runs_every_smoke_test && std::getenv("GTEST_TOTAL_SHARDS") == nullptr) {
            tandem::test::expect_solvers_reached("");
        }
    }
};

/// Gives each test no tuning records but its own, and keeps the tests out of the user's folders.
class OwnFolders : public testing::EmptyTestEventListener {
public:
    OwnFolders() {
        const fs::path beside_program = fs::read_symlink("/proc/self/exe").parent_path();
        setenv("MIOPEN_CUSTOM_CACHE_DIR", (beside_program / "cache").c_str(), /*replace=*/0);
        setenv("MIOPEN_USER_DB_PATH", records_.c_str(), 1);
        setenv("MIOPEN_SYSTEM_DB_PATH", (records_ / "system").c_str(), 1);
    }

    void OnTestEnd(const testing::TestInfo& /*test*/) override { fs::remove_all(records_); }

private:
    fs::path records_ = fs::temp_directory_path() / ("tandem-records-" + std::to_string(getpid()));
};

/// What a user has set for tuning would change what the tests of tuning see.
void forget_tuning_variables() {
    for (const char* name : {"MIOPEN_FIND_ENFORCE", "MIOPEN_TUNING_TIME_MS_MAX",
                             "MIOPEN_DEBUG_TUNING_ITERATIONS_MAX"}) {
        unsetenv(name);
    }
}

}  // namespace

int main(int argc, char** argv) {
    forget_tuning_variables();
    testing::InitGoogleTest(&argc, argv);
    testing::AddGlobalTestEnvironment(new WholeRun);
    testing::UnitTest::GetInstance()->listeners().Append(new OwnFolders);
    return RUN_ALL_TESTS();
}
