/** @file
 * The `mha` commands: attention as MIOpen's Find 2.0 problem. */
#include <algorithm>
#include <cmath>

#include "driver/families/families.hpp"
#include "driver/families/parts/attention_shape.hpp"
#include "driver/families/parts/plain.hpp"
#include "reference/attention.hpp"

namespace tandem::driver {
namespace {

using client::check;
using client::Owned;
using reference::packed;

/** One direction's problem, with its arguments and its best solution. */
class MhaSolution {
public:
    using Tensors = std::vector<std::pair<miopenTensorArgumentId_t, const Operand*>>;

    MhaSolution(const Handle& handle, miopenProblemDirection_t direction, float scale,
                miopenMhaMask_t& mask, const Tensors& tensors)
        : handle_(handle), arguments_{{miopenTensorMhaMask, nullptr, &mask}} {
        const Owned<miopenMhaDescriptor, tandemDestroyMhaDescriptor> descriptor(
            miopenCreateMhaDescriptor);
        check(miopenSetMhaDescriptor(descriptor, scale));
        const Owned<miopenProblem, miopenDestroyProblem> problem(miopenCreateMhaProblem, descriptor,
                                                                 direction);
        for (const auto& [id, tensor] : tensors) {
            check(miopenSetProblemTensorDescriptor(problem, id, *tensor));
            arguments_.push_back({id, nullptr, tensor->data()});
        }
        miopenSolution_t found = nullptr;
        check(miopenFindSolutions(handle, problem, nullptr, &found, nullptr, 1));
        solution_.reset(found, miopenDestroySolution);
        check(miopenGetSolutionWorkspaceSize(found, &workspace_bytes_));
    }

    void operator()() const {
        check(miopenRunSolution(handle_, solution_.get(), arguments_.size(), arguments_.data(),
                                handle_.workspace(workspace_bytes_), workspace_bytes_));
    }

private:
    const Handle& handle_;
    std::vector<miopenTensorArgument_t> arguments_;
    std::shared_ptr<miopenSolution> solution_;
    std::size_t workspace_bytes_ = 0;
};

reference::Expected largest_magnitude(const Operand& result) {
    double largest = 0;
    for (const double value : result.values().values) largest = std::max(largest, std::abs(value));
    return exactly(filled(packed(miopenFloat, {1}), largest));
}

class MhaOperation final : public PlainOperation {
public:
    MhaOperation(const Handle& handle, const Command& pass)
        : PlainOperation(handle, pass, "Mha"),
          shape_(pass),
          mask_(static_cast<miopenMhaMask_t>(pass.integer("causal"))),
          q_(input("q", shape_.q, AttentionShape::queries_and_keys())),
          k_(input("k", shape_.k, AttentionShape::queries_and_keys())),
          v_(input("v", shape_.v)),
          o_(output("o", shape_.o)),
          m_(output("m", packed(miopenFloat, {shape_.batch, shape_.heads, shape_.queries, 1}))),
          z_inverse_(output("z_inverse", m_.description)),
          amax_(output("amax", packed(miopenFloat, {1}))) {
        launch_ = solution(miopenProblemDirectionForward, {{miopenTensorMhaAmaxO, &amax_}});
        verify_ = [this] {
            const reference::Attended expected = attention_forward(options(), inputs());
            return std::vector{compared(o_, expected.o),
                               compared(amax_, largest_magnitude(o_), "Amax")};
        };
        if (is_backward(pass)) prepare_backward();
    }

private:
    MhaSolution solution(miopenProblemDirection_t direction, MhaSolution::Tensors tensors) {
        tensors.insert(tensors.end(), {{miopenTensorMhaQ, &q_},
                                       {miopenTensorMhaK, &k_},
                                       {miopenTensorMhaV, &v_},
                                       {miopenTensorMhaO, &o_},
                                       {miopenTensorMhaM, &m_},
                                       {miopenTensorMhaZInv, &z_inverse_}});
        return {handle(), direction, shape_.scale(), mask_, tensors};
    }

    void prepare_backward() {
        launch_();
        const Operand& d_o = input("do", shape_.o);
        const Operand& dq = output("dq", shape_.q);
        const Operand& dk = output("dk", shape_.k);
        const Operand& dv = output("dv", shape_.v);
        launch_ = solution(miopenProblemDirectionBackward, {{miopenTensorMhaDO, &d_o},
                                                            {miopenTensorMhaDQ, &dq},
                                                            {miopenTensorMhaDK, &dk},
                                                            {miopenTensorMhaDV, &dv},
                                                            {miopenTensorMhaAmaxDQ, &amax_}});
        verify_ = [&] {
            const reference::AttentionGradients expected =
                attention_backward(options(), inputs(), o_.values(), lse(), d_o.initial());
            return std::vector{compared(dq, expected.dq, "Queries"),
                               compared(dk, expected.dk, "Keys"),
                               compared(dv, expected.dv, "Values"),
                               compared(amax_, largest_magnitude(dq), "Amax")};
        };
    }

    reference::HostTensor lse() const {
        reference::HostTensor joined = m_.values();
        const std::vector<double> inverses = z_inverse_.values().values;
        for (std::size_t row = 0; row < inverses.size(); ++row)
            joined.values[row] -= std::log(inverses[row]);
        return joined;
    }

    reference::Attention options() const {
        return {shape_.scale(),
                mask_ == miopenMhaMaskCausal ? tandemCausalTopLeft : tandemCausalNone};
    }

    reference::AttentionInputs inputs() const { return {q_.initial(), k_.initial(), v_.initial()}; }

    AttentionShape shape_;
    miopenMhaMask_t mask_;
    const Operand& q_;
    const Operand& k_;
    const Operand& v_;
    const Operand& o_;
    const Operand& m_;
    const Operand& z_inverse_;
    const Operand& amax_;
};

}  // namespace

const Family& mha_family() {
    static const Family family{
        .variants = {TANDEM_FLOAT_VARIANTS("mha")},
        .help = "Attention through Find 2.0",
        .flags =
            attention_shape_flags() +
            Flags{{"causal", "c", "0", boolean, "query i sees the keys 0 to i"}, direction_flag()} +
            common_flags("10"),
        .passes = forward_and_backward,
        .summarize = summarize_attention,
        .prepare = prepare<MhaOperation>,
    };
    return family;
}

}  // namespace tandem::driver
