/** @file
 * oneDNN's batch norm, activations and tensor operations. */
#pragma once

#include "benchmark/peers/onednn/pipeline.hpp"

namespace tandem::peer {

inline memory::desc with_layout(Json problem, bool channels_last) {
    problem["channels_last"] = channels_last;
    return plain(problem, "x");
}

/** @param data is the layout that oneDNN works in. */
inline Pipeline batch_norm_with(const Json& problem, const memory::desc& data) {
    using Flags = dnnl::normalization_flags;
    constexpr float epsilon = 1e-3F;
    const bool infers = problem["direction"] == "infer";
    Flags flags = Flags::use_scale | Flags::use_shift;
    if (infers) flags |= Flags::use_global_stats;
    if (problem["flags"]["activ_mode"] != 0) flags |= Flags::fuse_norm_relu;

    Pipeline pipeline;
    const dnnl::batch_normalization_forward::primitive_desc forward(
        pipeline.engine(),
        infers ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training, data, data,
        epsilon, flags);
    const memory::desc given = plain(problem, "x");
    const memory::desc parameter = forward.mean_desc();
    pipeline.input(DNNL_ARG_SRC, given, data);
    for (const int argument : {DNNL_ARG_SCALE, DNNL_ARG_SHIFT, DNNL_ARG_MEAN})
        pipeline.input(argument, parameter, parameter);
    pipeline.input(DNNL_ARG_VARIANCE, parameter, parameter, 0.5F);
    pipeline.output(DNNL_ARG_WORKSPACE, forward.workspace_desc(), forward.workspace_desc());
    if (problem["direction"] != "bwd") {
        pipeline.output(DNNL_ARG_DST, given, data);
        return pipeline.around(dnnl::primitive(forward));
    }
    const dnnl::batch_normalization_backward::primitive_desc backward(
        pipeline.engine(), dnnl::prop_kind::backward, data, data, data, epsilon, flags, forward);
    pipeline.input(DNNL_ARG_DIFF_DST, given, data);
    pipeline.output(DNNL_ARG_DIFF_SRC, given, data);
    for (const int argument : {DNNL_ARG_DIFF_SCALE, DNNL_ARG_DIFF_SHIFT})
        pipeline.output(argument, parameter, parameter);
    return pipeline.around(dnnl::primitive(backward));
}

/** Its best kernels need channels last, which may be worth the reorders. */
inline Pipeline batch_norm(const Json& problem) {
    const Pipeline last = batch_norm_with(problem, with_layout(problem, true));
    return problem["channels_last"] ? last
                                    : faster(last, batch_norm_with(problem, plain(problem, "x")));
}

inline Pipeline activation(const Json& problem) {
    using enum dnnl::algorithm;
    const Json& flags = problem["flags"];
    const float alpha = flags["alpha"];
    const std::map<int, std::tuple<dnnl::algorithm, float, float>> by_mode{
        {1, {eltwise_logistic, 0, 0}},
        {2, {eltwise_tanh, 0, 0}},
        {3, {eltwise_relu, 0, 0}},
        {4, {eltwise_soft_relu, 1, 0}},
        {5, {eltwise_abs, 0, 0}},
        {7, {eltwise_clip, 0, alpha}},
        {8, {eltwise_relu, alpha, 0}},
        {9, {eltwise_elu, alpha, 0}},
        {10, {eltwise_clip, alpha, flags["beta"]}}};
    if (!by_mode.contains(flags["mode"])) throw dnnl::error(dnnl_unimplemented, "this activation");
    const auto [function, first, second] = by_mode.at(flags["mode"]);

    Pipeline pipeline;
    const memory::desc x = plain(problem, "x");
    const dnnl::eltwise_forward::primitive_desc forward(
        pipeline.engine(), dnnl::prop_kind::forward_training, function, x, x, first, second);
    pipeline.input(DNNL_ARG_SRC, x, x);
    if (problem["direction"] == "fwd") {
        pipeline.output(DNNL_ARG_DST, x, x);
        return pipeline.around(dnnl::primitive(forward));
    }
    pipeline.input(DNNL_ARG_DIFF_DST, x, x);
    pipeline.output(DNNL_ARG_DIFF_SRC, x, x);
    return pipeline.around(dnnl::primitive(dnnl::eltwise_backward::primitive_desc(
        pipeline.engine(), function, x, x, x, first, second, forward)));
}

inline Pipeline tensor_op(const Json& problem) {
    using enum dnnl::algorithm;
    const Json& flags = problem["flags"];
    if (flags["alpha1"] != 1 || flags["alpha2"] != 1 || flags["beta"] != 0)
        throw dnnl::error(dnnl_unimplemented, "factors other than 1, 1 and 0");
    Pipeline pipeline;
    const memory::desc a = plain(problem, "x");
    pipeline.input(DNNL_ARG_SRC, a, a);
    if (problem["direction"] == "trans") {
        const std::string layout = flags["out_layout"];
        if (layout == "CHWN") throw dnnl::error(dnnl_unimplemented, "the layout CHWN");
        const memory::desc c = layout.empty() ? a : with_layout(problem, layout.ends_with('C'));
        pipeline.output(DNNL_ARG_DST, c, c);
        return pipeline.around(dnnl::reorder(
            dnnl::reorder::primitive_desc(pipeline.engine(), a, pipeline.engine(), c)));
    }
    const std::map<std::string, dnnl::algorithm> by_name{
        {"add", binary_add}, {"mul", binary_mul}, {"min", binary_min}, {"max", binary_max}};
    if (!by_name.contains(problem["direction"]))
        throw dnnl::error(dnnl_unimplemented, "this operation");
    Json second = problem;
    if (flags["broadcast"] != 0) {
        second["x"] = memory::dims(a.get_ndims(), 1);
        second["x"][1] = problem["x"][1];
    }
    const memory::desc b = plain(second, "x");
    pipeline.input(DNNL_ARG_SRC_1, b, b);
    pipeline.output(DNNL_ARG_DST, a, a);
    return pipeline.around(dnnl::primitive(dnnl::binary::primitive_desc(
        pipeline.engine(), by_name.at(problem["direction"]), a, b, a)));
}

}  // namespace tandem::peer
