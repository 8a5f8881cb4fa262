#include "tests/ops/convolution/solutions.hpp"

namespace tandem::test {
namespace {

using support::check;

template <class Value>
Value ask(miopenStatus_t (*getter)(miopenSolution_t, Value*), miopenSolution_t solution) {
    Value value{};
    check(getter(solution, &value));
    return value;
}

miopenTensorArgumentId_t output_id(const Fusion& fusion) {
    if (fusion.activation) return miopenTensorActivationY;
    if (fusion.batch_norm) return miopenTensorBatchnormY;
    return fusion.bias ? miopenTensorBiasY : miopenTensorConvolutionY;
}

}  // namespace

Solution Solution::load(std::string_view bytes) {
    miopenSolution_t loaded = nullptr;
    check(miopenLoadSolution(&loaded, bytes.data(), bytes.size()));
    return Solution(loaded);
}

std::uint64_t Solution::solver() const {
    return ask(miopenGetSolutionSolverId, *this);
}

float Solution::time() const {
    return ask(miopenGetSolutionTime, *this);
}

std::size_t Solution::workspace_bytes() const {
    return ask(miopenGetSolutionWorkspaceSize, *this);
}

std::string Solution::saved() const {
    std::string bytes(ask(miopenGetSolutionSize, *this) + 1, '#');
    check(miopenSaveSolution(*this, bytes.data()));
    EXPECT_EQ(bytes.back(), '#') << "more bytes were saved than announced";
    bytes.pop_back();
    return bytes;
}

miopenStatus_t Solution::run(const support::Handle& handle,
                             const TensorArguments& arguments) const {
    const GuardedBuffer workspace(handle, workspace_bytes());
    const miopenStatus_t status = miopenRunSolution(
        handle, *this, arguments.size(), arguments.data(), workspace.data(), workspace.size());
    static_cast<void>(workspace.read());
    return status;
}

std::vector<Solution> find_solutions(miopenHandle_t handle, miopenProblem_t problem,
                                     miopenFindOptions_t options, std::size_t most) {
    std::vector<miopenSolution_t> found(most);
    std::size_t count = most + 1;
    check(miopenFindSolutions(handle, problem, options, found.data(), &count, most));
    found.resize(count);
    return {found.begin(), found.end()};
}

FindProblem problem_of(const Trial& trial, const TestTensor& x, const TestTensor& y) {
    constexpr miopenProblemDirection_t forward = miopenProblemDirectionForward;
    FindProblem problem(miopenCreateConvProblem, trial.descriptor(),
                        static_cast<miopenProblemDirection_t>(trial.calls().direction));
    check(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionX, x.descriptor));
    check(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionW,
                                           trial[Trial::w].descriptor));
    check(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionY, y.descriptor));

    const Fusion& fusion = trial.given().fusion;
    if (fusion.bias) {
        const FindProblem bias(miopenCreateBiasProblem, forward);
        check(miopenSetProblemTensorDescriptor(bias, miopenTensorBias,
                                               trial[Trial::bias].descriptor));
        check(miopenFuseProblems(problem, bias));
    }
    if (fusion.batch_norm) {
        const FindProblem norm(miopenCreateBatchnormProblem, *fusion.batch_norm, false,
                               miopenProblemDirectionInference);
        if (trial.given().has_offsets) {
            check(miopenSetProblemTensorDescriptor(norm, miopenTensorBatchnormScale,
                                                   trial[Trial::scale].descriptor));
        }
        check(miopenFuseProblems(problem, norm));
    }
    if (fusion.activation) {
        const support::ActivationDescriptor activation(*fusion.activation);
        check(miopenFuseProblems(problem,
                                 FindProblem(miopenCreateActivationProblem, activation, forward)));
    }
    return problem;
}

TensorArguments arguments_of(const Trial& trial, const TestTensor& x, const TestTensor& y) {
    static double epsilon = Trial::epsilon;
    const Fusion& fusion = trial.given().fusion;
    TensorArguments arguments{{output_id(fusion), nullptr, y.data()},
                              {miopenTensorConvolutionX, nullptr, x.data()}};
    const auto add = [&](miopenTensorArgumentId_t id, Trial::Index index) {
        arguments.push_back({id, nullptr, trial[index].data()});
    };
    add(miopenTensorConvolutionW, Trial::w);
    if (fusion.bias) add(miopenTensorBias, Trial::bias);
    if (fusion.batch_norm) {
        add(miopenTensorBatchnormScale, Trial::scale);
        add(miopenTensorBatchnormBias, Trial::shift);
        add(miopenTensorBatchnormEstimatedMean, Trial::mean);
        add(miopenTensorBatchnormEstimatedVariance, Trial::variance);
        arguments.push_back({miopenScalarBatchnormEpsilon, nullptr, &epsilon});
    }
    return arguments;
}

}  // namespace tandem::test
