/** @file
 * oneDNN's convolution and its gradients. */
#pragma once

#include "benchmark/peers/onednn/pipeline.hpp"

namespace tandem::peer {

/** oneDNN gives groups an axis of their own. */
inline memory::desc plain_weights(const Json& problem) {
    const memory::desc weights = plain(problem, "w");
    const memory::dim groups = problem["groups"];
    if (groups == 1) return weights;
    memory::dims lengths = weights.get_dims();
    lengths[0] /= groups;
    lengths.insert(lengths.begin(), groups);
    return weights.reshape(lengths);
}

/** A transposed convolution is posed as the opposite pass of the plain one. */
inline Pipeline convolution_with(const Json& problem, bool reorder_data) {
    std::string direction = problem["direction"];
    memory::desc x = plain(problem, "x");
    memory::desc y = plain(problem, "y");
    if (problem["transposed"]) {
        if (direction == "fused")
            throw dnnl::error(dnnl_unimplemented, "a fused transposed convolution");
        std::swap(x, y);
        if (direction != "wrw") direction = direction == "fwd" ? "bwd" : "fwd";
    }
    const memory::desc w = plain_weights(problem);
    const memory::desc x_offered = reorder_data ? any(x) : x;
    const memory::desc y_offered = reorder_data ? any(y) : y;
    const memory::dims strides = problem["strides"];
    const memory::dims pads = problem["pads"];
    memory::dims gaps = problem["dilations"];
    for (memory::dim& gap : gaps) --gap;

    Pipeline pipeline;
    memory::desc bias;
    dnnl::primitive_attr attributes;
    if (problem["type"] == "tf32") attributes.set_fpmath_mode(dnnl::fpmath_mode::tf32);
    if (direction == "fused") {
        bias = {{y.get_dims()[1]}, y.get_data_type(), Tag::a};
        pipeline.input(DNNL_ARG_BIAS, bias, bias);
        dnnl::post_ops relu;
        relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
        attributes.set_post_ops(relu);
    }
    const auto algorithm = dnnl::algorithm::convolution_auto;
    const bool inference = direction == "fwd" || direction == "fused";
    const dnnl::convolution_forward::primitive_desc forward(
        pipeline.engine(),
        inference ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training,
        algorithm, x_offered, any(w), bias, y_offered, strides, gaps, pads, pads, attributes);
    if (direction == "bwd") {
        const dnnl::convolution_backward_data::primitive_desc plan(
            pipeline.engine(), algorithm, x_offered, any(w), y_offered, strides, gaps, pads, pads,
            forward, attributes);
        pipeline.input(DNNL_ARG_DIFF_DST, y, plan.diff_dst_desc());
        pipeline.weights(problem, w, plan.weights_desc());
        pipeline.output(DNNL_ARG_DIFF_SRC, x, plan.diff_src_desc());
        return pipeline.around(dnnl::primitive(plan));
    }
    if (direction == "wrw") {
        const dnnl::convolution_backward_weights::primitive_desc plan(
            pipeline.engine(), algorithm, x_offered, any(w), y_offered, strides, gaps, pads, pads,
            forward, attributes);
        pipeline.input(DNNL_ARG_DIFF_DST, y, plan.diff_dst_desc());
        pipeline.input(DNNL_ARG_SRC, x, plan.src_desc());
        pipeline.output(DNNL_ARG_DIFF_WEIGHTS, w, plan.diff_weights_desc());
        return pipeline.around(dnnl::primitive(plan));
    }
    pipeline.input(DNNL_ARG_SRC, x, forward.src_desc());
    pipeline.weights(problem, w, forward.weights_desc());
    pipeline.output(DNNL_ARG_DST, y, forward.dst_desc());
    return pipeline.around(dnnl::primitive(forward));
}

/** Channels-first data is often faster reordered than in place, so the peer gets the better. */
inline Pipeline convolution(const Json& problem) {
    const Pipeline in_place = convolution_with(problem, false);
    return problem["channels_last"] ? in_place : faster(in_place, convolution_with(problem, true));
}

}  // namespace tandem::peer
