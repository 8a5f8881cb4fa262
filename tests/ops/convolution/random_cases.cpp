#include "tests/ops/convolution/random_cases.hpp"

#include <random>

namespace tandem::test {
namespace {

/// The standard fixes the engine's numbers, but not those of its distributions.
class Dice {
public:
    explicit Dice(std::uint64_t seed) : engine_(seed) {}

    int between(int least, int most) {
        return least + static_cast<int>(engine_() % (most - least + 1));
    }
    bool one_in(int count) { return between(1, count) == 1; }

    template <class Value>
    Value among(std::initializer_list<Value> values) {
        return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
    }

private:
    std::mt19937_64 engine_;
};

/// Most cases are of the kinds that networks use, since the fast solvers take only those.
enum class Kind { pointwise, three_by_three, depthwise, any };

/// Along one spatial axis.
struct Span {
    int input;
    int taps = 1;
    int pad = 0;
    int stride = 1;
    int dilation = 1;
};

Span draw_span(Dice& dice, Kind kind, int axes) {
    const int longest = std::array{70, 20, 7}[axes - 1];
    Span span{.input = dice.one_in(8) ? 1 : dice.between(2, longest)};
    if (kind == Kind::pointwise) {
        span.stride = dice.one_in(6) ? 2 : 1;
    } else if (kind == Kind::three_by_three) {
        span.taps = 3;
        span.pad = dice.among({1, 1, 1, 0, 2});
    } else {
        span.taps = dice.among({1, 2, 3, 3, 4, axes < 3 ? 5 : 2, axes < 3 ? 7 : 3});
        span.pad = dice.between(0, span.taps);
        span.stride = dice.among({1, 1, 1, 2, 2, 3});
        span.dilation = dice.among({1, 1, 1, 1, 2, 3});
    }
    return span;
}

/// Appends one spatial axis, on which the output has at least one position.
void add_axis(ConvolutionCase& drawn, Dice& dice, Span span) {
    const int reach = (span.taps - 1) * span.dilation + 1;
    if (drawn.transposed) {
        span.input = (span.input + span.stride - 1) / span.stride;
        span.pad = std::min(span.pad, (span.stride * (span.input - 1) + reach - 1) / 2);
    } else {
        span.input = std::max(span.input, reach - 2 * span.pad);
    }
    drawn.x.push_back(span.input);
    drawn.w.push_back(span.taps);
    drawn.pads.push_back(span.pad);
    drawn.strides.push_back(span.stride);
    drawn.dilations.push_back(span.dilation);
    drawn.output_pads.push_back(drawn.transposed ? dice.between(0, span.stride - 1) : 0);
}

void draw_planes(ConvolutionCase& drawn, Dice& dice, Kind kind) {
    const bool whole_vectors = !dice.one_in(3);
    const auto count = [&](int most) {
        return whole_vectors ? 8 * dice.between(1, most / 8) : dice.between(1, most / 2);
    };
    int channels = 1;
    int filters = dice.among({1, 1, 1, 2, 3});
    if (kind == Kind::depthwise) {
        drawn.groups = count(48);
    } else {
        drawn.groups = dice.among({1, 1, 1, 1, 1, 2, 3});
        // Now and then, past the depth and the width of the largest tile.
        const int most = kind == Kind::pointwise && dice.one_in(2) ? 280 : 72;
        channels = count(dice.one_in(2) ? most : 32);
        filters = count(dice.one_in(2) ? most : 32);
    }
    drawn.x = {dice.among({1, 1, 2, 3, 5}), channels * drawn.groups};
    drawn.w = drawn.transposed ? Lengths{channels * drawn.groups, filters}
                               : Lengths{filters * drawn.groups, channels};
}

void draw_layouts(ConvolutionCase& drawn, Dice& dice) {
    const bool has_vectors = drawn.x.size() == 4 && drawn.x[1] % 8 == 0 && drawn.w[0] % 8 == 0 &&
                             drawn.w[1] % 8 == 0 && dice.one_in(3);
    for (int tensor = 0; tensor < 3; ++tensor) {
        drawn.layouts.push_back(
            has_vectors ? dice.among({miopenTensorNCHWc4, miopenTensorNCHWc8, miopenTensorCHWNc4,
                                      miopenTensorCHWNc8})
                        : dice.among({miopenTensorNCHW, miopenTensorNHWC, miopenTensorCHWN}));
    }
    if (!has_vectors && dice.one_in(3)) drawn.gap = dice.among({1, 3, 8});
}

}  // namespace

ConvolutionCase random_case(const ConvolutionCase& family, std::uint64_t seed) {
    Dice dice(seed);
    ConvolutionCase drawn = family;
    drawn.pads = drawn.strides = drawn.dilations = drawn.output_pads = {};
    drawn.transposed = dice.one_in(7);

    using enum Kind;
    const Kind kind = dice.among(
        {pointwise, pointwise, three_by_three, three_by_three, depthwise, any, any, any});
    // A tensor of three axes has no layout but the first.
    const bool is_first = !family.layouts.empty() && family.layouts[0] == miopenTensorNCHW;
    const int axes = dice.among({2, 2, 2, 2, 2, 3, is_first ? 1 : 2});
    draw_planes(drawn, dice, kind);
    for (int axis = 0; axis < axes; ++axis) add_axis(drawn, dice, draw_span(dice, kind, axes));

    if (family.layouts.empty()) draw_layouts(drawn, dice);
    if (dice.one_in(16)) drawn.placement = Placement::unaligned;
    drawn.has_offsets = true;
    if (family.type == miopenInt8) {
        drawn.y_type = dice.among({miopenInt8, miopenInt32, miopenFloat});
        return drawn;
    }
    if (!family.fusion.any() && family.directions.front() == Direction::forward) {
        drawn.directions = {all_directions[dice.between(0, 2)]};
    }
    drawn.alpha = dice.among({1.0, 1.0, 1.0, 0.5, -2.0});
    if (family.beta != 0) drawn.beta = dice.among({1.0, -1.0, 0.5});
    return drawn;
}

}  // namespace tandem::test
