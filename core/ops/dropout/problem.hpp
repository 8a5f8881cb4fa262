// Dropout in either direction: output = mask ? input / (1 - probability) : 0.
#pragma once

#include <miopen/dropout.h>

#include "core/ops/common/variants.hpp"

namespace tandem::kernel {
#include "kernels_cl/portable/dropout.h"
}  // namespace tandem::kernel

namespace tandem::dropout {

namespace slot {
enum : Slot { input, output, mask, generator };
}

struct Descriptor {
    float probability = 0;
    void* states = nullptr;
    std::uint64_t seed = 0;
    bool uses_given_mask = false;
    bool advances = false;
};

enum class Mask { drawn, drawn_and_stored, given };

/// What is done, whichever tensors it is done to.
struct Rule {
    float probability = 0;
    Mask mask = Mask::drawn;
    /// The generator moves on before the draws, so that backward can make the same ones again.
    bool advances = false;
};

/// The solvers have the ids 700 to 799.
std::span<const Solver* const> solvers();

struct Problem final : SolvedBy<solvers> {
    Problem(const Rule& applied, const Tensor& read, const Tensor& written);

    void describe(Key& key) const override;
    [[nodiscard]] std::vector<Operand> operands() const override;
    [[nodiscard]] std::string driver_command() const override;
    [[nodiscard]] std::unique_ptr<tandem::Problem> resized(const Extents& lengths) const override;

    Rule rule;
    Tensor input;
    Tensor output;
};

struct Places {
    streaming::Located input;
    streaming::Located output;
    BufferArgument mask{slot::mask};
    Slot generator = slot::generator;
    int64_t first_draw = 0;
    /// For a matrix gathered from a larger one, whose mask it is to have: a buffer that starts with
    /// an int for each row, its number there.
    std::optional<Slot> source_rows;
};

/// Adds a dropout to a plan, which may be another operator's. Offsets must suit any access.
void append(Plan& plan, const Rule& rule, const Places& places, const DeviceFacts& device,
            streaming::Variant variant);

}  // namespace tandem::dropout
