// Dropout and its descriptor.
#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"

using namespace tandem;
using namespace tandem::api;
using dropout::Descriptor;
using dropout::Mask;

namespace {

Descriptor validated(const Descriptor& value, size_t state_bytes,
                     const miopenRNGType_t& generator) {
    up_to(MIOPEN_RNG_PSEUDO_XORWOW, generator, "rng_mode");
    const bool is_probability = value.probability >= 0 && value.probability <= 1;
    if (!is_probability) {
        fail(miopenStatusUnknownError, "dropout is {}, and not from 0 to 1", value.probability);
    }
    if (value.states != nullptr || (value.probability > 0 && !value.uses_given_mask)) {
        require_room(miopenStatusBadParm, "states", value.states, state_bytes,
                     sizeof(kernel::Generator));
    }
    return value;
}

struct Buffers {
    Buffer input;
    Buffer output;
    void* mask;
    size_t mask_bytes;
};

void apply(miopenHandle_t handle, const Descriptor& value, miopenTensorDescriptor_t noise_shape,
           const dropout::Problem& problem, const Buffers& buffers) {
    if (noise_shape != nullptr) {
        const Tensor& noise = tensor(noise_shape, "noise_shape");
        if (noise.rank() != problem.input.rank() ||
            noise.element_count() != problem.input.element_count()) {
            fail(miopenStatusUnknownError, "noise_shape is {}, but the data is {}", noise.lengths,
                 problem.input.lengths);
        }
    }
    if (problem.rule.mask != Mask::drawn) {
        require_room(miopenStatusUnknownError, "reserveSpace", buffers.mask, buffers.mask_bytes,
                     problem.input.element_count());
    }
    run(handle, problem, {.buffers = {buffers.input, buffers.output, buffers.mask, value.states}});
}

}  // namespace

miopenStatus_t miopenCreateDropoutDescriptor(miopenDropoutDescriptor_t* dropoutDesc) {
    return guard(__func__,
                 [&] { create(dropoutDesc, "dropoutDesc", std::make_shared<Descriptor>()); });
}

miopenStatus_t miopenDestroyDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc) {
    return guard(__func__, [&] { destroy(dropoutDesc); });
}

miopenStatus_t miopenDropoutGetReserveSpaceSize(miopenTensorDescriptor_t xDesc,
                                                size_t* reserveSpaceSizeInBytes) {
    return guard(__func__, [&] {
        result(reserveSpaceSizeInBytes, "reserveSpaceSizeInBytes") =
            tensor(xDesc, "xDesc").element_count();
    });
}

miopenStatus_t miopenDropoutGetStatesSize(miopenHandle_t handle, size_t* stateSizeInBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        result(stateSizeInBytes, "stateSizeInBytes") = sizeof(kernel::Generator);
    });
}

miopenStatus_t miopenSetDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                          miopenHandle_t handle, float dropout, void* states,
                                          size_t stateSizeInBytes, unsigned long long seed,
                                          bool use_mask, bool state_evo, miopenRNGType_t rng_mode) {
    return guard(__func__, [&] {
        Descriptor& target = *object(dropoutDesc, "dropoutDesc");
        Queue& queue = handle_of(handle).queue();
        const Descriptor value =
            validated({dropout, states, seed, use_mask, state_evo}, stateSizeInBytes, rng_mode);
        const kernel::Generator seeded{
            {static_cast<unsigned>(seed), static_cast<unsigned>(seed >> 32U)}, {}};
        if (states != nullptr) queue.write(states, 0, std::as_bytes(std::span(&seeded, 1)));
        target = value;
    });
}

miopenStatus_t miopenRestoreDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                              miopenHandle_t handle, float dropout, void* states,
                                              size_t stateSizeInBytes, unsigned long long seed,
                                              bool use_mask, bool state_evo,
                                              miopenRNGType_t rng_mode) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        *object(dropoutDesc, "dropoutDesc") =
            validated({dropout, states, seed, use_mask, state_evo}, stateSizeInBytes, rng_mode);
    });
}

miopenStatus_t miopenGetDropoutDescriptor(miopenDropoutDescriptor_t dropoutDesc,
                                          miopenHandle_t handle, float* dropout, void** states,
                                          unsigned long long* seed, bool* use_mask, bool* state_evo,
                                          miopenRNGType_t* rng_mode) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const Descriptor& value = *object(dropoutDesc, "dropoutDesc");
        set_if_wanted(dropout, value.probability);
        set_if_wanted(states, value.states);
        set_if_wanted(seed, value.seed);
        set_if_wanted(use_mask, value.uses_given_mask);
        set_if_wanted(state_evo, value.advances);
        set_if_wanted(rng_mode, MIOPEN_RNG_PSEUDO_XORWOW);
    });
}

miopenStatus_t miopenDropoutForward(miopenHandle_t handle, miopenDropoutDescriptor_t dropoutDesc,
                                    miopenTensorDescriptor_t noise_shape,
                                    miopenTensorDescriptor_t xDesc, const void* x,
                                    miopenTensorDescriptor_t yDesc, void* y, void* reserveSpace,
                                    size_t reserveSpaceSizeInBytes) {
    return guard(__func__, [&] {
        const Descriptor& value = *object(dropoutDesc, "dropoutDesc");
        dropout::Rule rule{value.probability, Mask::given};
        if (!value.uses_given_mask) {
            rule.mask = reserveSpace != nullptr ? Mask::drawn_and_stored : Mask::drawn;
            rule.advances = value.advances;
        }
        apply(
            handle, value, noise_shape, {rule, tensor(xDesc, "xDesc"), tensor(yDesc, "yDesc")},
            {buffer(xDesc, x, "x"), buffer(yDesc, y, "y"), reserveSpace, reserveSpaceSizeInBytes});
    });
}

miopenStatus_t miopenDropoutBackward(miopenHandle_t handle, miopenDropoutDescriptor_t dropoutDesc,
                                     miopenTensorDescriptor_t noise_shape,
                                     miopenTensorDescriptor_t dyDesc, const void* dy,
                                     miopenTensorDescriptor_t dxDesc, void* dx, void* reserveSpace,
                                     size_t reserveSpaceSizeInBytes) {
    return guard(__func__, [&] {
        const Descriptor& value = *object(dropoutDesc, "dropoutDesc");
        const bool has_mask = value.uses_given_mask || reserveSpace != nullptr;
        const dropout::Rule rule{value.probability, has_mask ? Mask::given : Mask::drawn};
        apply(handle, value, noise_shape,
              {rule, tensor(dyDesc, "dyDesc"), tensor(dxDesc, "dxDesc")},
              {buffer(dyDesc, dy, "dy"), buffer(dxDesc, dx, "dx"), reserveSpace,
               reserveSpaceSizeInBytes});
    });
}
