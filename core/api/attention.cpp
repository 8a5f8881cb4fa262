// tandemAttentionForward and tandemAttentionBackward.
#include <cmath>

#include "core/api/handle.hpp"
#include "core/ops/attention/problem.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

namespace slot = attention::slot;

/// Collects a call's tensors and buffers, and then runs it.
class AttentionCall {
public:
    explicit AttentionCall(const tandemAttentionOptions_t* given) {
        const tandemAttentionOptions_t& options = *not_null(given, "options");
        require(std::isfinite(options.scale), "the scale is {}", options.scale);
        options_ = {up_to(tandemCausalBottomRight, options.causal, "causal"), options.dropout,
                    options.scale > 0};
        call_.scalars[0] = options.scale;
        add_if_given(slot::bias, options.biasDesc, "biasDesc", options.bias);
        add_if_given(slot::key_lengths, options.keyLengthsDesc, "keyLengthsDesc",
                     options.keyLengths);
        add_if_given(slot::seed, options.seedDesc, "seedDesc", options.seed);
    }

    void add(Slot place, miopenTensorDescriptor_t described, std::string_view descriptor_name,
             const void* memory) {
        tensors_[place] = tensor(described, descriptor_name);
        call_.buffers[place] = buffer(described, memory, attention::names[place]);
    }

    void add_if_given(Slot place, miopenTensorDescriptor_t described,
                      std::string_view descriptor_name, const void* memory) {
        if (described != nullptr || memory != nullptr)
            add(place, described, descriptor_name, memory);
    }

    void run_on(miopenHandle_t handle) const {
        run(handle, attention::Problem(tensors_, options_), call_);
    }

private:
    attention::Tensors tensors_;
    attention::Options options_;
    Call call_;
};

}  // namespace

miopenStatus_t tandemAttentionForward(miopenHandle_t handle,
                                      const tandemAttentionOptions_t* options,
                                      miopenTensorDescriptor_t qDesc, const void* q,
                                      miopenTensorDescriptor_t kDesc, const void* k,
                                      miopenTensorDescriptor_t vDesc, const void* v,
                                      miopenTensorDescriptor_t oDesc, void* o,
                                      miopenTensorDescriptor_t lseDesc, void* lse) {
    return guard(__func__, [&] {
        AttentionCall call(options);
        call.add(slot::q, qDesc, "qDesc", q);
        call.add(slot::k, kDesc, "kDesc", k);
        call.add(slot::v, vDesc, "vDesc", v);
        call.add(slot::o, oDesc, "oDesc", o);
        call.add_if_given(slot::lse, lseDesc, "lseDesc", lse);
        call.run_on(handle);
    });
}

miopenStatus_t tandemAttentionBackward(
    miopenHandle_t handle, const tandemAttentionOptions_t* options, miopenTensorDescriptor_t qDesc,
    const void* q, miopenTensorDescriptor_t kDesc, const void* k, miopenTensorDescriptor_t vDesc,
    const void* v, miopenTensorDescriptor_t oDesc, const void* o, miopenTensorDescriptor_t lseDesc,
    const void* lse, miopenTensorDescriptor_t dODesc, const void* dO,
    miopenTensorDescriptor_t dqDesc, void* dq, miopenTensorDescriptor_t dkDesc, void* dk,
    miopenTensorDescriptor_t dvDesc, void* dv) {
    return guard(__func__, [&] {
        AttentionCall call(options);
        call.add(slot::q, qDesc, "qDesc", q);
        call.add(slot::k, kDesc, "kDesc", k);
        call.add(slot::v, vDesc, "vDesc", v);
        call.add(slot::o, oDesc, "oDesc", o);
        call.add(slot::lse, lseDesc, "lseDesc", lse);
        call.add(slot::d_o, dODesc, "dODesc", dO);
        call.add(slot::dq, dqDesc, "dqDesc", dq);
        call.add(slot::dk, dkDesc, "dkDesc", dk);
        call.add(slot::dv, dvDesc, "dvDesc", dv);
        call.run_on(handle);
    });
}
