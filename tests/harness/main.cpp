#include <cstdlib>
#include <iostream>

#include "tests/harness/coverage.hpp"

namespace {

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
        if (runs_every_smoke_test && std::getenv("GTEST_TOTAL_SHARDS") == nullptr) {
            tandem::test::expect_every_solver_reached();
        }
    }
};

}  // namespace

int main(int argc, char** argv) {
    testing::InitGoogleTest(&argc, argv);
    testing::AddGlobalTestEnvironment(new WholeRun);
    return RUN_ALL_TESTS();
}
