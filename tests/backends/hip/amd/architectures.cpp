// What the AMD platform makes of an architecture's name.

#include "backend_hip/amd/architectures.hpp"

#include <gtest/gtest.h>

namespace tandem::hip {
namespace {

TEST(Architectures, ThoseThatWouldKillTheCompilerAreRefused) {
    EXPECT_EQ(compiler_obstacle("gfx1100", {5, 2}),
              "the hipRTC of ROCm 5.2 cannot compile for gfx1100; install ROCm 5.5 or later");
    EXPECT_NE(compiler_obstacle("gfx942", {5, 2}), "");
    EXPECT_NE(compiler_obstacle("gfx1201", {5, 7}), "");
    EXPECT_NE(compiler_obstacle("gfx950", {6, 3}), "");
    EXPECT_NE(compiler_obstacle("gfx1300", {6, 3}), "");
}

TEST(Architectures, ThoseThatItKnowsAreAccepted) {
    for (const char* name : {"gfx906", "gfx908", "gfx90a", "gfx1030"}) {
        EXPECT_EQ(compiler_obstacle(name, {5, 2}), "");
    }
    for (const char* name : {"gfx942", "gfx1100", "gfx1201"})
        EXPECT_EQ(compiler_obstacle(name, {6, 3}), "");
    EXPECT_EQ(compiler_obstacle("gfx1300", {8, 0}), "");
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
