// Lowers Find 2.0's attention, which stands alone and so is no chain.
#include <cstring>

#include "core/ops/find/solution.hpp"

namespace tandem::fusion {
namespace {

namespace slot = mha::slot;

enum class Need { unused, optional, required };

/// A tensor's id, its slot, and whether the forward and the backward pass need it.
struct MhaRole {
    TensorId id;
    std::string_view name;
    Slot place;
    Need forward;
    Need backward;
};

#define ROLE(id, place, forward, backward)                                                     \
    MhaRole {                                                                                  \
        miopenTensorMha##id, "miopenTensorMha" #id, slot::place, Need::forward, Need::backward \
    }

/// Q and K come first, since they give the shapes of the tensors that need no descriptor.
constexpr std::array roles{
    ROLE(Q, q, required, required),
    ROLE(K, k, required, required),
    ROLE(V, v, required, required),
    ROLE(O, o, required, required),
    ROLE(DO, d_o, unused, required),
    ROLE(DQ, dq, unused, required),
    ROLE(DK, dk, unused, required),
    ROLE(DV, dv, unused, required),
    ROLE(Bias, bias, optional, optional),
    ROLE(M, m, optional, required),
    ROLE(ZInv, z_inverse, optional, required),
    ROLE(DescaleQ, descale_q, optional, optional),
    ROLE(DescaleK, descale_k, optional, optional),
    ROLE(DescaleV, descale_v, optional, optional),
    ROLE(DescaleS, descale_s, optional, optional),
    ROLE(ScaleS, scale_s, optional, optional),
    ROLE(DropoutProbability, probability, optional, optional),
    ROLE(DropoutSeed, seed, optional, optional),
    ROLE(DropoutOffset, offset, optional, optional),
    ROLE(ScaleO, scale_of_first, optional, unused),
    ROLE(ScaleDQ, scale_of_first, unused, optional),
    ROLE(ScaleDK, scale_dk, unused, optional),
    ROLE(ScaleDV, scale_dv, unused, optional),
    ROLE(DescaleO, descale_o, unused, optional),
    ROLE(DescaleDO, descale_do, unused, optional),
    ROLE(DescaleDS, descale_ds, unused, optional),
    ROLE(ScaleDS, scale_ds, unused, optional),
    ROLE(AmaxO, amax_of_first, optional, unused),
    ROLE(AmaxS, amax_of_scores, optional, unused),
    ROLE(AmaxDQ, amax_of_first, unused, optional),
    ROLE(AmaxDK, amax_dk, unused, optional),
    ROLE(AmaxDV, amax_dv, unused, optional),
    ROLE(AmaxDS, amax_of_scores, unused, optional),
};

#undef ROLE

const miopenTensorArgument_t* argument_for(TensorId id, const Supplied& supplied) {
    const auto found = std::ranges::find(supplied.arguments, id, &miopenTensorArgument_t::id);
    return found != supplied.arguments.end() ? &*found : nullptr;
}

/// Of a scalar, whose descriptor gives only its offset, or of a tensor without a descriptor.
Tensor implied_tensor(Slot place, const mha::Tensors& earlier) {
    if (place > slot::z_inverse)
        return Tensor::packed(
            place == slot::seed || place == slot::offset ? miopenInt64 : miopenFloat, {1});
    const Tensor statistics = mha::statistics_of(earlier[slot::q]->tensor);
    if (place != slot::bias) return statistics;
    const Extents& of_k = earlier[slot::k]->tensor.lengths;
    require(of_k.size() == 4, "K ({}) must have four axes", of_k);
    Extents lengths = statistics.lengths;
    lengths[3] = of_k[2];
    return Tensor::packed(miopenFloat, lengths);
}

tandemCausal_t causal_of(const Supplied& supplied) {
    const miopenTensorArgument_t* mask = argument_for(miopenTensorMhaMask, supplied);
    if (mask == nullptr || mask->buffer == nullptr) return tandemCausalNone;
    int value = 0;
    std::memcpy(&value, mask->buffer, sizeof(value));
    require(value == miopenMhaMaskNone || value == miopenMhaMaskCausal,
            "miopenTensorMhaMask is {}, which has no meaning", value);
    return value == miopenMhaMaskCausal ? tandemCausalTopLeft : tandemCausalNone;
}

}  // namespace

Lowered lower_mha(const Step& step, const Supplied& supplied) {
    const bool runs = supplied.purpose == Purpose::run;
    mha::Tensors tensors;
    Call call;
    for (const auto& [id, name, place, forward, backward] : roles) {
        const Need need = step.direction == miopenProblemDirectionForward ? forward : backward;
        const auto described = step.tensors.find(id);
        const bool is_described = described != step.tensors.end();
        const miopenTensorArgument_t* argument = argument_for(id, supplied);
        const void* memory = argument != nullptr ? argument->buffer : nullptr;
        if (need == Need::required) {
            if (!is_described)
                fail(miopenStatusInvalidValue, "the problem has no descriptor for {}", name);
            if (runs && argument == nullptr)
                fail(miopenStatusInvalidValue, "the argument {} is missing", name);
            require(!runs || memory != nullptr, "{} is null", name);
        }
        // A search has no arguments to go by, and so takes what is described.
        if (need == Need::unused || (runs ? memory == nullptr : !is_described)) continue;
        const bool has_own_shape = is_described && place <= slot::z_inverse;
        tensors[place] = {
            name, has_own_shape ? described->second.tensor() : implied_tensor(place, tensors)};
        call.buffers[place] = Buffer(memory) + (is_described ? described->second.byte_offset() : 0);
    }
    call.scalars[0] = std::get<mha::Descriptor>(step.applied).scale;
    return {mha::Problem(tensors, causal_of(supplied)), call};
}

}  // namespace tandem::fusion
