// What the AMD platform makes of an architecture's name.

#include "backend_hip/amd/architectures.hpp"

#include <gtest/gtest.h>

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

TEST(Architectures, HaveTheirOwnMatrixUnits) {
    EXPECT_EQ(matrix_unit_of("gfx906"), MatrixUnit::none);
    EXPECT_EQ(matrix_unit_of("gfx90c"), MatrixUnit::none);
    EXPECT_EQ(matrix_unit_of("gfx90a"), MatrixUnit::amd_mfma);
    EXPECT_EQ(matrix_unit_of("gfx942"), MatrixUnit::amd_mfma);
    EXPECT_EQ(matrix_unit_of("gfx1030"), MatrixUnit::none);
    EXPECT_EQ(matrix_unit_of("gfx1101"), MatrixUnit::amd_wmma_rdna3);
    EXPECT_EQ(matrix_unit_of("gfx1201"), MatrixUnit::amd_wmma_rdna4);
    EXPECT_EQ(matrix_unit_of("gfx1300"), MatrixUnit::none);
}

}  // namespace
}  // namespace tandem::hip
