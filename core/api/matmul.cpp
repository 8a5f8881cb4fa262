// tandemMatmul.
#include <cmath>

#include <tandem/tandem.h>

#include "core/api/descriptors.hpp"
#include "core/api/handle.hpp"
#include "core/ops/matmul/problem.hpp"

using namespace tandem;
using namespace tandem::api;

namespace {

/// Whether a factor times any int32 is exact in 64 bits, with room for the epilogue's additions.
bool is_small_integer(double value) {
    return value == std::rint(value) && std::abs(value) <= 1 << 24;
}

}  // namespace

miopenStatus_t tandemMatmul(miopenHandle_t handle, const void* alpha,
                            miopenTensorDescriptor_t aDesc, const void* a,
                            miopenTensorDescriptor_t bDesc, const void* b, const void* beta,
                            miopenTensorDescriptor_t biasDesc, const void* bias,
                            miopenTensorDescriptor_t residualDesc, const void* residual,
                            miopenActivationDescriptor_t activDesc, bool allowTF32,
                            miopenTensorDescriptor_t cDesc, void* c) {
    return guard(__func__, [&] {
        const Tensor& output = tensor(cDesc, "cDesc");
        const ActivationDescriptor activation =
            activDesc != nullptr ? object(activDesc, "activDesc") : ActivationDescriptor{};
        const gemm::EpilogueScalars scalars{.alpha = factor(alpha, output.type, "alpha"),
                                            .beta = factor(beta, output.type, "beta"),
                                            .residual_scale = 1,
                                            .activation_alpha = activation.alpha,
                                            .activation_beta = activation.beta,
                                            .activation_gamma = activation.gamma};
        Call call{.buffers = {buffer(aDesc, a, "a"), buffer(bDesc, b, "b"), buffer(cDesc, c, "c")}};
        call.set_scalars(scalars);

        gemm::Epilogue epilogue{.blends = scalars.beta != 0, .activation = activation.mode};
        if (biasDesc != nullptr || bias != nullptr) {
            epilogue.bias = tensor(biasDesc, "biasDesc");
            call.buffers[gemm::slot::bias] = buffer(biasDesc, bias, "bias");
        }
        if (residualDesc != nullptr || residual != nullptr) {
            epilogue.residual = tensor(residualDesc, "residualDesc");
            call.buffers[gemm::slot::residual] = buffer(residualDesc, residual, "residual");
        }
        matmul::Problem problem(tensor(aDesc, "aDesc"), tensor(bDesc, "bDesc"), output, epilogue);
        problem.allows_tf32 = allowTF32 && problem.a.type == miopenFloat;
        problem.has_integer_epilogue = problem.has_only_integers() &&
                                       is_small_integer(scalars.alpha) &&
                                       is_small_integer(scalars.beta);
        problem.has_packed_weights = is_packed(b);
        run(handle, problem, call);
    });
}
