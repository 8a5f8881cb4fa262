// Random products, each with every solver that applies. A family fixes the types, layouts and
// epilogue, which decide the programs, and seeds draw the sizes and the batches.
//
// TANDEM_TEST_SEED sets the first seed, and TANDEM_TEST_PROBLEMS the number of problems in a test.
#include <cstdlib>
#include <random>

#include "tests/ops/matmul/matmul_cases.hpp"

namespace tandem::test {
namespace {

using enum Storage;

constexpr std::array nt{row_major, column_major, row_major};
constexpr reference::Activation relu{miopenActivationRELU};

// A family's bias only says that there is one.
// clang-format off
const std::vector<MatmulCase> families{
    {.name = "fp32_nn"},
    {.name = "fp32_linear", .storage = nt, .bias = {1}, .activation = relu},
    {.name = "tf32_nt", .storage = nt, .allows_tf32 = true},
    {.name = "fp16_tn_blended", .type = miopenHalf, .storage = {column_major, row_major, row_major}, .alpha = 0.5, .beta = 2},
    {.name = "fp16_heads", .type = miopenHalf, .c_type = miopenFloat, .storage = {heads, heads, column_major}},
    {.name = "bf16_linear", .type = miopenBFloat16, .storage = nt, .bias = {1}, .residual = Residual::in_place},
    {.name = "int8_nt", .type = miopenInt8, .storage = nt, .beta = 1},
};
// clang-format on

std::uint64_t setting(const char* variable, std::uint64_t fallback) {
    const char* text = std::getenv(variable);
    return text != nullptr ? std::stoull(text) : fallback;
}

/// The standard's distributions differ between libraries, so a seed's problem would too.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : random_(seed) {}

    std::int64_t between(std::int64_t least, std::int64_t most) {
        return least + static_cast<std::int64_t>(random_() % (most - least + 1));
    }

    bool one_in(std::int64_t count) { return between(1, count) == 1; }

    /// Sets some lengths to 1, and may drop leading axes.
    Lengths broadcast_from(Lengths lengths) {
        for (std::int64_t& length : lengths) {
            if (one_in(3)) length = 1;
        }
        if (one_in(3)) lengths.erase(lengths.begin(), lengths.begin() + between(0, ssize(lengths)));
        return lengths;
    }

private:
    std::mt19937_64 random_;
};

MatmulCase draw(MatmulCase drawn, std::uint64_t seed) {
    Dice dice(seed);
    // Most problems have rows of whole 16-byte vectors, which the fastest solvers need.
    const std::int64_t multiple = dice.one_in(4) ? 1 : 8;
    const auto length = [&](std::int64_t most) {
        return multiple * dice.between(1, (dice.one_in(4) ? 16 : most) / multiple);
    };
    Lengths batch(dice.one_in(2) ? 0 : dice.between(1, 3));
    for (std::int64_t& count : batch) count = dice.between(1, 3);
    const bool is_deep = batch.size() < 2 && dice.one_in(4);
    const std::int64_t most = is_deep || batch.size() > 1 ? 96 : 320;
    const std::int64_t m =
        dice.one_in(3) ? dice.between(1, dice.one_in(2) ? 17 : most) : length(most);
    const std::int64_t n = length(most);
    const std::int64_t k = length(is_deep ? 5000 : 200);

    const auto matrices = [](Lengths lengths, std::int64_t rows, std::int64_t columns) {
        lengths.insert(lengths.end(), {rows, columns});
        return lengths;
    };
    drawn.a = matrices(dice.broadcast_from(batch), m, k);
    drawn.b = matrices(dice.broadcast_from(batch), k, n);
    drawn.c = matrices(batch, m, n);
    drawn.gap = dice.one_in(3) ? static_cast<int>(multiple) : 0;
    if (!drawn.bias.empty()) drawn.bias = matrices(dice.broadcast_from(batch), 1, n);
    drawn.packs_weights = dice.one_in(5);
    return drawn;
}

class RandomMatmul : public MatmulTest {};
TEST_P(RandomMatmul, MatchesReference) {
    const std::uint64_t first = setting("TANDEM_TEST_SEED", 0);
    const std::uint64_t count = setting("TANDEM_TEST_PROBLEMS", 40);
    for (std::uint64_t seed = first; seed < first + count && !HasFailure(); ++seed) {
        const MatmulCase drawn = draw(given(), seed);
        SCOPED_TRACE(testing::Message() << "TANDEM_TEST_SEED=" << seed << ": " << drawn);
        check(drawn);
    }
}
TANDEM_CASES(Full, RandomMatmul, families);

}  // namespace
}  // namespace tandem::test
