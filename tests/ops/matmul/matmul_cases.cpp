#include "tests/ops/matmul/matmul_cases.hpp"

#include <numeric>
#include <ranges>

#include "core/tensor/tensor.hpp"
#include "reference/convolution.hpp"
#include "reference/number_format.hpp"
#include "tests/harness/precision.hpp"

namespace tandem::test {
namespace {

using reference::Description;
using reference::Hardship;
using reference::HostTensor;

Description describe(miopenDataType_t type, const Lengths& lengths, Storage storage, int gap) {
    const std::size_t rank = lengths.size();
    std::vector<std::size_t> outermost_first(rank);
    std::iota(outermost_first.begin(), outermost_first.end(), 0);
    if (storage == Storage::column_major)
        std::swap(outermost_first[rank - 1], outermost_first[rank - 2]);
    if (storage == Storage::heads && rank > 2)
        std::swap(outermost_first[rank - 2], outermost_first[rank - 3]);

    Description description{type, lengths, Lengths(rank)};
    std::int64_t stride = storage == Storage::spread ? 2 : 1;
    for (const std::size_t axis : std::views::reverse(outermost_first)) {
        description.strides[axis] = stride;
        stride = stride * lengths[axis] + gap;
    }
    return description;
}

Description c_of(const MatmulCase& given) {
    return describe(given.c_type.value_or(given.type == miopenInt8 ? miopenInt32 : given.type),
                    given.c.empty() ? reference::matmul_lengths(given.a, given.b) : given.c,
                    given.storage[2], given.gap);
}

bool is_hard(const MatmulData& data) {
    return data.kind == MatmulData::hard_a || data.kind == MatmulData::hard_b;
}

bool is_constant(const MatmulData& data) {
    return is_hard(data) && data.hardship == Hardship::constant;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const MatmulCase& given) {
    if (given.a.empty()) return stream << given.name;  // A family of random cases has no sizes.
    using reference::join;
    const auto print = [&](const char* name, const Description& tensor) {
        stream << name << tandem::name_of(tensor.type) << ':' << join(tensor.lengths) << '/'
               << join(tensor.strides);
    };
    print("a ", describe(given.type, given.a, given.storage[0], given.gap));
    print(" b ", describe(given.type, given.b, given.storage[1], given.gap));
    print(" c ", c_of(given));
    stream << " alpha " << given.alpha << " beta " << given.beta;
    if (!given.bias.empty()) stream << " bias " << join(given.bias);
    if (given.residual == Residual::separate)
        stream << " residual " << join(given.residual_lengths);
    if (given.residual == Residual::in_place) stream << " residual in place";
    if (given.activation) stream << " activation " << given.activation->mode;
    if (given.placement == Placement::unaligned) stream << " unaligned";
    return stream << (given.allows_tf32 ? " tf32" : "") << (given.packs_weights ? " packed" : "");
}

miopenStatus_t MatmulArguments::call() const {
    return tandemMatmul(handle, alpha, a_descriptor, a, b_descriptor, b, beta, bias_descriptor,
                        bias, residual_descriptor, residual, activation, allows_tf32, c_descriptor,
                        c);
}

MatmulTrial::MatmulTrial(const support::Handle& handle, MatmulCase given, MatmulData data)
    : handle_(handle),
      given_(std::move(given)),
      data_(data),
      float_factors_{static_cast<float>(given_.alpha), static_cast<float>(given_.beta)},
      double_factors_{given_.alpha, given_.beta} {
    const HostTensor a = operand_values(given_.a, 0);
    const HostTensor b = operand_values(given_.b, 1);
    const HostTensor old_c = values_for(c_of(given_), 3);
    const reference::Matmul steps = epilogue(old_c);
    expected_ = reference::matmul(steps, a, b, old_c);

    a_.emplace(handle, a, given_.placement);
    if (given_.packs_weights) {
        pack(b);
    } else {
        b_.emplace(handle, b, given_.placement);
    }
    if (given_.beta != 0 || given_.residual == Residual::in_place) {
        c_.emplace(handle, old_c, given_.placement);
    } else {
        c_.emplace(handle, old_c.description, given_.placement);
    }
    if (steps.bias) bias_.emplace(handle, *steps.bias, given_.placement);
    if (given_.residual == Residual::separate)
        residual_.emplace(handle, steps.residual.value(), given_.placement);
    if (steps.activation) activation_.emplace(*steps.activation);
}

MatmulArguments MatmulTrial::arguments() const {
    const auto factor = [&](std::size_t index) {
        return given_.type == miopenDouble ? static_cast<const void*>(&double_factors_[index])
                                           : &float_factors_[index];
    };
    MatmulArguments arguments{.handle = handle_,
                              .alpha = factor(0),
                              .a_descriptor = a_->descriptor,
                              .a = a_->data(),
                              .b_descriptor = b_->descriptor,
                              .b = packed_ ? packed_.get() : b_->data(),
                              .beta = factor(1),
                              .allows_tf32 = given_.allows_tf32,
                              .c_descriptor = c_->descriptor,
                              .c = c_->data()};
    if (bias_) {
        arguments.bias_descriptor = bias_->descriptor;
        arguments.bias = bias_->data();
    }
    if (const auto& residual = given_.residual == Residual::in_place ? c_ : residual_) {
        arguments.residual_descriptor = residual->descriptor;
        arguments.residual = residual->data();
    }
    if (activation_) arguments.activation = *activation_;
    return arguments;
}

testing::AssertionResult MatmulTrial::run_and_compare() const {
    if (arguments().call() != miopenStatusSuccess)
        return testing::AssertionFailure() << tandemGetLastError();
    testing::AssertionResult verdict =
        c_->matches(expected_, is_exact() ? reference::Match::exact : reference::Match::bounded);
    c_->reset();
    return verdict << " (" << support::solver_name(handle_.last_solver()) << ")";
}

HostTensor MatmulTrial::values_for(const Description& description, std::uint64_t seed) const {
    if (data_.kind == MatmulData::large_integers) {
        return description.type == miopenInt8
                   ? reference::random_integers(description, seed, 100, 127)
                   : reference::random_integers(description, seed, 1 << 29, 7 << 27);
    }
    if (description.type == miopenInt8 || description.type == miopenInt32)
        return reference::random_integers(description, seed, -128, 127);
    return data_.kind == MatmulData::integers ? reference::random_integers(description, seed)
                                              : reference::random_reals(description, seed);
}

HostTensor MatmulTrial::operand_values(const Lengths& lengths, std::size_t index) const {
    const Description description =
        describe(given_.type, lengths, given_.storage[index], given_.gap);
    if (is_constant(data_)) {
        // TF32 holds this value exactly, so that the rounding of the operands hides no drift.
        const miopenDataType_t type = given_.allows_tf32 ? miopenHalf : given_.type;
        return reference::filled(description, reference::round_to(type, 0.1));
    }
    return data_.kind == (index == 0 ? MatmulData::hard_a : MatmulData::hard_b)
               ? reference::hard_values(description, data_.hardship, data_.seed)
               : values_for(description, index + 1);
}

reference::Matmul MatmulTrial::epilogue(const HostTensor& old_c) const {
    const Description& c = old_c.description;
    reference::Matmul steps{
        .alpha = given_.alpha, .beta = given_.beta, .activation = given_.activation};
    if (!given_.bias.empty())
        steps.bias =
            values_for(reference::packed(given_.bias_type.value_or(c.type), given_.bias), 4);
    if (given_.residual == Residual::in_place) steps.residual = old_c;
    if (given_.residual == Residual::separate) {
        Description residual = given_.residual_lengths.empty()
                                   ? c
                                   : reference::packed(c.type, given_.residual_lengths);
        residual.type = given_.residual_type.value_or(c.type);
        steps.residual = values_for(residual, 5);
    }
    if (is_constant(data_) && given_.type != miopenDouble) {
        const bool may_use_matrix_cores =
            reference::size_of(given_.type) == 2 || given_.allows_tf32;
        steps.drift = may_use_matrix_cores ? reference::matrix_core_drift : reference::plain_drift;
    } else if (given_.allows_tf32) {
        steps.operand_roundoff = reference::tf32_roundoff;
    }
    return steps;
}

// The cases' factors are powers of two. Sums of int8 may pass 2^24, where the reference's bound
// says whether a result is exact.
bool MatmulTrial::is_exact() const {
    const auto& activation = given_.activation;
    return data_.kind == MatmulData::integers && given_.type != miopenInt8 &&
           (!activation || activation->mode == miopenActivationRELU);
}

// The call keeps the descriptor of a poisoned b, and the original is freed.
void MatmulTrial::pack(const HostTensor& weights) {
    const TestTensor original(handle_, weights, given_.placement);
    const void* packed = nullptr;
    support::check(tandemPackWeights(handle_, original.descriptor, original.data(), &packed));
    packed_.reset(packed, [&handle = handle_](const void* buffer) {
        EXPECT_EQ(tandemFreePackedWeights(handle, buffer), miopenStatusSuccess);
    });
    b_.emplace(handle_, weights.description);
}

void MatmulTest::SetUp() {
    SKIP_UNLESS_COMPUTES_IN(handle, given().type);
}

void MatmulTest::check_on(const MatmulCase& given, MatmulData data, std::uint64_t config_seed) {
    const MatmulTrial trial(handle, given, data);
    const auto run_and_compare = [&] {
        EXPECT_TRUE(trial.run_and_compare());
        if (given.packs_weights) {
            EXPECT_TRUE(trial.run_and_compare()) << "with the form that the first call kept";
        }
    };
    for_each_solver(run_and_compare, given.configs, config_seed);
}

void MatmulTest::check(const MatmulCase& given, std::uint64_t config_seed) {
    check_on(given, {MatmulData::integers}, config_seed);
    if (given.type != miopenInt8) check_on(given, {MatmulData::reals}, config_seed);
}

}  // namespace tandem::test
