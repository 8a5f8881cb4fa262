// The search for shared bytes, against a list of every byte.
#include "core/tensor/tensor.hpp"

#include <random>
#include <set>

#include <gtest/gtest.h>

namespace tandem::test {
namespace {

std::vector<int64_t> bytes_of(const Tensor& tensor) {
    std::vector<int64_t> offsets;
    const auto repeat = [&](int64_t count, int64_t stride) {
        const std::vector<int64_t> inner = offsets;
        for (int64_t step = 1; step < count; ++step) {
            for (const int64_t offset : inner) offsets.push_back(offset + step * stride);
        }
    };
    offsets.push_back(0);
    repeat(size_of(tensor.type) * tensor.vector_length, 1);
    for (int axis = 0; axis < tensor.rank(); ++axis) {
        repeat(tensor.lengths[axis] / (axis == 1 ? tensor.vector_length : 1),
               tensor.strides[axis] * size_of(tensor.type));
    }
    return offsets;
}

Tensor random_tensor(std::mt19937& random) {
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    Tensor tensor{.type = std::array{miopenInt8, miopenHalf, miopenFloat}[up_to(3) - 1]};
    for (int axes = 1 + up_to(3); axes > 0; --axes) {
        tensor.lengths.push_back(up_to(3));
        tensor.strides.push_back(up_to(40));
    }
    if (up_to(8) == 1) tensor.vector_length = 4;
    tensor.lengths[1] *= tensor.vector_length;
    return tensor;
}

TEST(Overlap, AgreesWithAListOfBytes) {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the cases must repeat.
    std::array<int, 2> verdicts{};
    for (int trial = 0; trial < 3000; ++trial) {
        const Tensor first = random_tensor(random);
        const Tensor second = random_tensor(random);
        const int64_t distance = static_cast<int64_t>(random() % 200) - 100;
        const std::vector<int64_t> listed = bytes_of(first);
        const std::set<int64_t> taken(listed.begin(), listed.end());
        const bool shares = std::ranges::any_of(
            bytes_of(second), [&](int64_t offset) { return taken.contains(distance + offset); });
        ASSERT_EQ(overlap(first, second, distance), shares) << trial;
        ASSERT_EQ(overlaps_itself(first), taken.size() < listed.size()) << trial;
        ++verdicts[shares ? 1 : 0];
    }
    EXPECT_GT(std::ranges::min(verdicts), 500);
}

TEST(Overlap, TellsApartTheHalvesOfAHugeTensor) {
    const Tensor half{miopenFloat, {1 << 20, 32, 1000, 1000}, {64'000'000, 1, 64'000, 64}};
    EXPECT_FALSE(overlap(half, half, 32 * 4));
    EXPECT_TRUE(overlap(half, half, 31 * 4));
    EXPECT_FALSE(overlaps_itself(half));
}

}  // namespace
}  // namespace tandem::test
