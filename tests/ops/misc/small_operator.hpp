// What the tests of the small operators share: the shapes that they run on, and their checks.
#pragma once

#include <deque>

#include "tests/harness/hard_inputs.hpp"
#include "tests/harness/precision.hpp"
#include "tests/ops/common/arrangement.hpp"

namespace tandem::test {

using reference::Description;
using reference::Expected;
using reference::HostTensor;
using reference::Lengths;
using reference::packed;

struct Shape {
    std::string_view name;
    Lengths lengths;  ///< The axis has an even length, and so do the axes after the first together.
    std::size_t axis;
    miopenDataType_t type = miopenFloat;
    Arrangement input = Arrangement::channels_first;
    Arrangement output = input;
    bool has_hard_data = false;
    Placement placement = Placement::aligned;
};

/// All but the last share the general programs.
inline std::vector<Shape> smoke_shapes() {
    using enum Arrangement;
    return {
        {"hard_data", {3, 10, 7}, 1, miopenFloat, channels_first, channels_first, true},
        {"gaps",
         {2, 3, 2, 5},
         0,
         miopenBFloat16,
         gapped,
         channels_last,
         false,
         Placement::unaligned},
        {"vectors", {17, 2, 496}, 2, miopenHalf},
    };
}

inline std::vector<Shape> full_shapes() {
    using enum Arrangement;
    return {
        {"fp64", {3, 4, 6, 5}, 2, miopenDouble, channels_last, gapped, true},
        {"eight_axes", {2, 2, 3, 2, 1, 2, 3, 2}, 3, miopenHalf, gapped, gapped, true},
        {"hard_vectors", {9, 2, 1920}, 2, miopenFloat, channels_first, channels_first, true},
        {"channels_last", {6, 16, 14, 25}, 0, miopenBFloat16, channels_last, channels_last, true},
        {"ragged", {7, 6, 413}, 1, miopenHalf},
        {"unaligned",
         {17, 2, 496},
         2,
         miopenHalf,
         channels_first,
         channels_first,
         false,
         Placement::unaligned},
        {"large", {3, 6, 40000}, 2},
    };
}

/// A result, and the tensor that must hold it.
struct Output {
    const TestTensor* tensor;
    Expected expected;
};

/// Gives the tensors of a test an offset each, and keeps them until it ends.
template <class Base>
class WithTensors : public Base {
protected:
    template <class Contents>
    const TestTensor& on_device(const Contents& contents) {
        const int step = 1 + static_cast<int>(tensors_.size() % 15);
        return tensors_.emplace_back(this->handle, contents, placement, step);
    }

    /// Checks the outputs with every solver, and that a second call gives the same bits. An output
    /// may have other lengths than its reference, as when it keeps an axis of length 1.
    void check(std::vector<Output> outputs, const std::function<miopenStatus_t()>& call) {
        for (auto& [tensor, expected] : outputs)
            expected.tensor.description.lengths = tensor->description.lengths;
        const auto run = [&] {
            for (const Output& output : outputs) output.tensor->reset();
            EXPECT_EQ(call(), miopenStatusSuccess) << tandemGetLastError();
            std::vector<reference::Bytes> results;
            results.reserve(outputs.size());
            for (const Output& output : outputs) results.push_back(output.tensor->read());
            return results;
        };
        this->for_each_solver([&] {
            const std::vector<reference::Bytes> first = run();
            for (const auto& [tensor, expected] : outputs) {
                ASSERT_EQ(expected.tensor.values.size(), tensor->description.element_count());
                EXPECT_TRUE(tensor->matches(expected));
            }
            EXPECT_TRUE(run() == first) << "the results do not repeat";
        });
    }

    /// The call must fail with this status and cause, and write to no tensor.
    void refuses(std::string_view cause, const std::function<miopenStatus_t()>& call,
                 miopenStatus_t status = miopenStatusBadParm) {
        EXPECT_TRUE(fails_with(status, cause, call)) << cause;
        for (const TestTensor& tensor : tensors_) EXPECT_TRUE(tensor.is_unchanged()) << cause;
    }

    const TestTensor& ones(const Lengths& lengths, miopenDataType_t type = miopenFloat) {
        return on_device(reference::filled(packed(type, lengths), 1));
    }

    const TestTensor& holding(const std::vector<double>& values,
                              miopenDataType_t type = miopenFloat) {
        return on_device(HostTensor{packed(type, {std::ssize(values)}), values});
    }

    Placement placement = Placement::aligned;

private:
    std::deque<TestTensor> tensors_;
};

class OnShapes : public WithTensors<CaseTest<Shape>> {
protected:
    void SetUp() override {
        SKIP_UNLESS_COMPUTES_IN(handle, type);
        placement = given().placement;
    }

    [[nodiscard]] Description input_like(const Lengths& of) const {
        return arranged(type, of, given().input);
    }
    [[nodiscard]] Description output_like(const Lengths& of) const {
        return arranged(type, of, given().output);
    }

    HostTensor random(const Lengths& of, double low = -1, double high = 1) {
        return reference::random_reals(input_like(of), ++seed_, low, high);
    }

    /// Calls `visit` with noise, and then with each kind of hard data if the shape asks for that.
    void for_each_input(const Lengths& of, const std::function<void(const HostTensor&)>& visit,
                        Role role = Role::data) {
        visit(random(of, -4, 4));
        if (given().has_hard_data) for_each_hard_input(input_like(of), role, visit);
    }

    const Lengths& lengths = given().lengths;
    const std::size_t axis = given().axis;
    const int dim = static_cast<int>(axis);
    const miopenDataType_t type = given().type;

private:
    std::uint64_t seed_ = 0;
};

/// A tensor's two arguments.
#define TENSOR(tensor) (tensor).descriptor, (tensor).data()

}  // namespace tandem::test
