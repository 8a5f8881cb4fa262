// What the AMD platform makes of an architecture's name.

#include "backend_hip/amd/architectures.hpp"

#include <gtest/gtest.h>

#include "core/runtime/amd_facts.hpp"

namespace tandem::hip {
namespace {

std::string obstacle_of(std::string_view architecture) {
    const std::vector<std::string> known{"gfx90a", "gfx940", "gfx1150", "gfx1152", "gfx1300"};
    return compiler_obstacle(architecture, known, {6, 3});
}

TEST(Architectures, ThoseThatWouldKillTheCompilerAreRefused) {
    EXPECT_EQ(obstacle_of("gfx1153"),
              "the hipRTC of ROCm 6.3 cannot compile for gfx1153; install a later ROCm, or set "
              "HSA_OVERRIDE_GFX_VERSION=11.5.0 to run it as gfx1150");
    for (const char* name : {"gfx942", "gfx950", "gfx1201", "gfx115", ""}) {
        EXPECT_NE(obstacle_of(name).find("HSA_OVERRIDE_GFX_VERSION if"), std::string::npos) << name;
    }
}

TEST(Architectures, ThoseThatItListsAreAccepted) {
    for (const char* name : {"gfx90a", "gfx1152", "gfx1300"}) EXPECT_EQ(obstacle_of(name), "");
    EXPECT_EQ(compiler_obstacle("gfx1300", {}, {8, 0}), "");
}

DeviceFacts facts_of(const char* architecture, int compute_units = 1) {
    DeviceFacts facts{.compute_units = compute_units};
    add_amd_facts(facts, architecture);
    return facts;
}

TEST(Architectures, HaveTheirOwnMatrixUnits) {
    const auto unit_of = [](const char* architecture) {
        const DeviceFacts facts = facts_of(architecture);
        return std::pair(facts.matrix_unit, facts.matrix_generation);
    };
    for (const char* name : {"gfx906", "gfx90c", "gfx1030", "gfx1300"})
        EXPECT_EQ(unit_of(name), std::pair(MatrixUnit::none, 0)) << name;
    EXPECT_EQ(unit_of("gfx90a"), std::pair(MatrixUnit::amd_mfma, 2));
    EXPECT_EQ(unit_of("gfx942"), std::pair(MatrixUnit::amd_mfma, 3));
    EXPECT_EQ(unit_of("gfx1101"), std::pair(MatrixUnit::amd_wmma, 3));
    EXPECT_EQ(unit_of("gfx1201"), std::pair(MatrixUnit::amd_wmma, 4));
}

TEST(Architectures, HaveTheDiesOfTheirPartition) {
    EXPECT_EQ(facts_of("gfx942", 304).dies, 8);
    EXPECT_EQ(facts_of("gfx942", 228).dies, 6);
    EXPECT_EQ(facts_of("gfx942", 38).dies, 1);
    EXPECT_EQ(facts_of("gfx950", 256).dies, 8);
    EXPECT_EQ(facts_of("gfx90a", 104).dies, 1);
}

}  // namespace
}  // namespace tandem::hip
