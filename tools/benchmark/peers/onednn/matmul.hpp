/** @file
 * oneDNN's matmul. */
#pragma once

#include <optional>

#include "benchmark/peers/onednn/pipeline.hpp"

namespace tandem::peer {

/** A single product is posed without its batch axis, as its users would pose it. */
inline memory::desc matrices(const Json& problem, const std::string& name) {
    memory::dims lengths = problem[name];
    memory::dims strides = problem[name + "_strides"];
    if (problem["c"][0] == 1) {
        lengths.erase(lengths.begin());
        strides.erase(strides.begin());
    }
    return {lengths, type_of(problem), strides};
}

inline dnnl::algorithm fused_activation(int mode) {
    using enum dnnl::algorithm;
    const std::map<int, dnnl::algorithm> by_mode{
        {3, eltwise_relu}, {1000, eltwise_gelu_erf}, {1001, eltwise_gelu_tanh}};
    if (!by_mode.contains(mode)) throw dnnl::error(dnnl_unimplemented, "this activation");
    return by_mode.at(mode);
}

/** Gives nothing where oneDNN has only its reference code, which no user would accept. */
inline std::optional<Pipeline> matmul_with(const Json& problem, bool reorder_weights) {
    const Json& flags = problem["flags"];
    if (flags["alpha"] != 1 || flags["out_type"] != "")
        throw dnnl::error(dnnl_unimplemented, "an alpha, or a result type of its own");
    const memory::desc a = matrices(problem, "a");
    const memory::desc b = matrices(problem, "b");
    const memory::desc c = matrices(problem, "c");

    Pipeline pipeline;
    memory::desc bias;
    if (!problem["bias"].empty()) {
        bias = matrices(problem, "bias");
        pipeline.input(DNNL_ARG_BIAS, bias, bias);
    }
    dnnl::post_ops epilogue;
    if (flags["beta"] != 0) epilogue.append_sum(flags["beta"]);
    if (flags["residual"] != 0) {
        pipeline.input(DNNL_ARG_ATTR_MULTIPLE_POST_OP(epilogue.len()) | DNNL_ARG_SRC_1, c, c);
        epilogue.append_binary(dnnl::algorithm::binary_add, c);
    }
    if (flags["activMode"] != 0)
        epilogue.append_eltwise(fused_activation(flags["activMode"]), 0, 0);
    dnnl::primitive_attr attributes;
    attributes.set_post_ops(epilogue);
    if (problem["type"] == "tf32") attributes.set_fpmath_mode(dnnl::fpmath_mode::tf32);

    const dnnl::matmul::primitive_desc plan(pipeline.engine(), a, reorder_weights ? any(b) : b,
                                            bias, c, attributes);
    if (std::string(plan.impl_info_str()).starts_with("ref")) return std::nullopt;
    pipeline.input(DNNL_ARG_SRC, a, a);
    pipeline.weights(problem, b, plan.weights_desc());
    pipeline.input(DNNL_ARG_DST, c, c);
    return pipeline.around(dnnl::primitive(plan));
}

/** The peer gets the faster of plain weights and those in its own layout. */
inline Pipeline matmul(const Json& problem) {
    const std::optional<Pipeline> reordered = matmul_with(problem, true);
    const std::optional<Pipeline> in_place = matmul_with(problem, false);
    if (reordered && in_place) return faster(*reordered, *in_place);
    if (reordered) return *reordered;
    if (in_place) return *in_place;
    throw dnnl::error(dnnl_unimplemented, "a product for which oneDNN has no optimised kernel");
}

}  // namespace tandem::peer
