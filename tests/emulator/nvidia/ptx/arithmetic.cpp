// Instructions between registers. Those that a GPU approximates are exact here.

#include <algorithm>
#include <limits>
#include <utility>

#include "tests/emulator/hip/grid.hpp"
#include "tests/emulator/hip/numbers.hpp"
#include "tests/emulator/hip/wave_operations.hpp"
#include "tests/emulator/nvidia/ptx/instruction.hpp"

namespace stand_in::ptx {
namespace {

using std::uint32_t;

/// The instruction that sets its first operand to a function of the others.
template <class Result, class... Sources>
Operation computing(Result (*function)(Sources...)) {
    return [function](const Operands& operands) {
        [&]<int... index>(std::integer_sequence<int, index...>) {
            operands.set(0, function(operands.get<Sources>(1 + index)...));
        }(std::make_integer_sequence<int, sizeof...(Sources)>());
    };
}

template <Format format, bool rectifies>
uint32_t narrow_pair(float upper, float lower) {
    const auto half = [](float value) -> uint32_t {
        return narrow(format, rectifies && value <= 0 ? 0 : value);
    };
    return half(upper) << 16U | half(lower);
}

uint32_t round_away_to_tf32(uint32_t bits) {
    // Setting the last bit of a finite number moves only a tie.
    return round_off(std::isfinite(std::bit_cast<float>(bits)) ? bits | 1U : bits, beyond_tf32);
}

template <bool is_greater>
float extreme(float first, float second) {
    if (std::isunordered(first, second)) return std::numeric_limits<float>::quiet_NaN();
    return is_greater ? std::max(first, second) : std::min(first, second);
}

// A digit of 8 or more spreads its byte's sign.
uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    const auto bytes = std::bit_cast<std::array<std::int8_t, 8>>(std::array{low, high});
    std::array<std::int8_t, 4> picked{};
    for (std::int8_t& byte : picked) {
        byte = bytes[selector % 8];
        if (selector % 16 >= 8) byte = byte < 0 ? -1 : 0;
        selector /= 16;
    }
    return std::bit_cast<uint32_t>(picked);
}

template <bool is_butterfly>
uint32_t shuffle_word(uint32_t value, uint32_t source, int last_lane, int members) {
    if (last_lane != wave_width - 1 || members != -1) {
        kernel_fault("only shuffles across a whole wave are emulated");
    }
    return shuffle(value, is_butterfly ? (current_thread() % wave_width) ^ source : source);
}

uint32_t ballot(bool is_set, int members) {
    uint32_t bits = 0;
    for (uint32_t lane = 0; lane < wave_width; ++lane)
        bits |= shuffle_word<false>(is_set ? 1 : 0, lane, wave_width - 1, members) << lane;
    return bits;
}

// A GPU may elect any lane. The last one shows up a kernel that counts on the first.
bool elect(int members) {
    return ballot(true, members) >> current_thread() % wave_width == 1;
}

}  // namespace

InstructionSet arithmetic_instructions() {
    using enum Format;
    return {
        {"cvt.f32.f16", computing(+[](std::uint16_t bits) { return widen(f16, bits); })},
        {"cvt.rn.f16.f32", computing(+[](float value) { return narrow(f16, value); })},
        {"cvt.rn.f16x2.f32", computing(narrow_pair<f16, false>)},
        {"cvt.rn.bf16x2.f32", computing(narrow_pair<bf16, false>)},
        {"cvt.rn.relu.f16x2.f32", computing(narrow_pair<f16, true>)},
        {"cvt.rn.relu.bf16x2.f32", computing(narrow_pair<bf16, true>)},
        {"cvt.rn.tf32.f32", computing(+[](uint32_t bits) { return round_off(bits, beyond_tf32); })},
        {"cvt.rna.tf32.f32", computing(round_away_to_tf32)},
        {"div.approx.ftz.f32", computing(+[](float over, float under) { return over / under; })},
        {"elect.sync", computing(elect)},
        {"rcp.approx.ftz.f32", computing(+[](float value) { return 1 / value; })},
        {"sqrt.approx.f32", computing(+[](float value) { return std::sqrt(value); })},
        {"lg2.approx.ftz.f32", computing(+[](float value) { return std::log2(value); })},
        {"ex2.approx.ftz.f32", computing(+[](float value) { return std::exp2(value); })},
        {"max.NaN.f32", computing(extreme<true>)},
        {"min.NaN.f32", computing(extreme<false>)},
        {"prmt.b32", computing(pick_bytes)},
        {"selp.u32", computing(+[](uint32_t yes, uint32_t no, bool is) { return is ? yes : no; })},
        {"setp.eq.u32", computing(+[](uint32_t one, uint32_t other) { return one == other; })},
        {"shfl.sync.bfly.b32", computing(shuffle_word<true>)},
        {"shfl.sync.idx.b32", computing(shuffle_word<false>)},
        {"vote.sync.ballot.b32", computing(ballot)},
    };
}

}  // namespace stand_in::ptx
