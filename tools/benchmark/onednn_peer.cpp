/** @file
 * Times one problem on oneDNN: a JSON object in on stdin, and one out on stdout.
 *
 * Tandem's callers hand it plain tensors on every call, so oneDNN starts from and ends with plain
 * tensors too, and the reorders to the layouts that it prefers are timed with it. */
#include <algorithm>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>
#include <oneapi/dnnl/dnnl.hpp>

#include "support/stopwatch.hpp"

namespace {

using dnnl::memory;
using Json = nlohmann::json;
using Tag = memory::format_tag;
using Arguments = std::unordered_map<int, memory>;

/** A primitive, with the reorders that lead from and to the caller's tensors. */
class Pipeline {
public:
    const dnnl::engine& engine() const { return engine_; }

    void input(int argument, const memory::desc& plain, const memory::desc& wanted) {
        const memory given = random_memory(plain);
        arguments_[argument] = plain == wanted ? given : memory(wanted, engine_);
        if (plain != wanted) before_.push_back(reorder(given, arguments_[argument]));
    }

    void output(int argument, const memory::desc& plain, const memory::desc& wanted) {
        arguments_[argument] = memory(wanted, engine_);
        if (plain != wanted)
            after_.push_back(reorder(arguments_[argument], memory(plain, engine_)));
    }

    double milliseconds(const dnnl::primitive& primitive) {
        const auto launch = [&] {
            for (const auto& [step, arguments] : before_) step.execute(stream_, arguments);
            primitive.execute(stream_, arguments_);
            for (const auto& [step, arguments] : after_) step.execute(stream_, arguments);
        };
        launch();
        return tandem::support::median_milliseconds(launch, [&] { stream_.wait(); });
    }

private:
    using Step = std::pair<dnnl::primitive, Arguments>;

    static Step reorder(const memory& from, const memory& to) {
        return {dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
    }

    memory random_memory(const memory::desc& plain) {
        memory floats({plain.get_dims(), memory::data_type::f32, plain.get_strides()}, engine_);
        std::generate_n(static_cast<float*>(floats.get_data_handle()),
                        floats.get_desc().get_size() / sizeof(float),
                        [&] { return std::uniform_real_distribution<float>(-1, 1)(random_); });
        memory typed(plain, engine_);
        dnnl::reorder(floats, typed).execute(stream_, floats, typed);
        stream_.wait();
        return typed;
    }

    dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream_{engine_};
    std::minstd_rand random_;
    std::vector<Step> before_;
    Arguments arguments_;
    std::vector<Step> after_;
};

memory::data_type type_of(const Json& problem) {
    using enum memory::data_type;
    const std::map<std::string, memory::data_type> types{
        {"fp32", f32}, {"tf32", f32}, {"fp16", f16}, {"bf16", bf16}};
    const auto found = types.find(problem["type"]);
    if (found == types.end()) throw dnnl::error(dnnl_unimplemented, "this data type");
    return found->second;
}

/** The caller's tensor of that name. */
memory::desc plain(const Json& problem, const char* name) {
    const memory::dims lengths = problem[name];
    const bool flat = lengths.size() == 4;
    const Tag first = flat ? Tag::nchw : Tag::ncdhw;
    const Tag last = flat ? Tag::nhwc : Tag::ndhwc;
    return {lengths, type_of(problem), problem["channels_last"] ? last : first};
}

/** Leaves the layout to oneDNN. */
memory::desc any(const memory::desc& tensor) {
    return {tensor.get_dims(), tensor.get_data_type(), Tag::any};
}

/** oneDNN gives groups an axis of their own. */
memory::desc plain_weights(const Json& problem) {
    const memory::desc weights = plain(problem, "w");
    const memory::dim groups = problem["groups"];
    if (groups == 1) return weights;
    memory::dims lengths = weights.get_dims();
    lengths[0] /= groups;
    lengths.insert(lengths.begin(), groups);
    return weights.reshape(lengths);
}

/** A transposed convolution is posed as the opposite pass of the plain one. */
double time_convolution(const Json& problem, bool reorder_data) {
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
        pipeline.input(DNNL_ARG_WEIGHTS, w, plan.weights_desc());
        pipeline.output(DNNL_ARG_DIFF_SRC, x, plan.diff_src_desc());
        return pipeline.milliseconds(dnnl::primitive(plan));
    }
    if (direction == "wrw") {
        const dnnl::convolution_backward_weights::primitive_desc plan(
            pipeline.engine(), algorithm, x_offered, any(w), y_offered, strides, gaps, pads, pads,
            forward, attributes);
        pipeline.input(DNNL_ARG_DIFF_DST, y, plan.diff_dst_desc());
        pipeline.input(DNNL_ARG_SRC, x, plan.src_desc());
        pipeline.output(DNNL_ARG_DIFF_WEIGHTS, w, plan.diff_weights_desc());
        return pipeline.milliseconds(dnnl::primitive(plan));
    }
    pipeline.input(DNNL_ARG_SRC, x, forward.src_desc());
    pipeline.input(DNNL_ARG_WEIGHTS, w, forward.weights_desc());
    pipeline.output(DNNL_ARG_DST, y, forward.dst_desc());
    return pipeline.milliseconds(dnnl::primitive(forward));
}

/** Channels-first data is often faster reordered than in place, so the peer gets the better. */
double time_convolution_at_best(const Json& problem) {
    const double in_place = time_convolution(problem, false);
    return problem["channels_last"] ? in_place
                                    : std::min(in_place, time_convolution(problem, true));
}

}  // namespace

int main() try {
    const std::map<std::string, double (*)(const Json&)> families{
        {"conv", time_convolution_at_best},
        {"CBAInfer", time_convolution_at_best},
    };
    const Json problem = Json::parse(std::cin);
    try {
        std::cout << Json{{"time_ms", families.at(problem["family"])(problem)}} << '\n';
    } catch (const dnnl::error& error) {
        std::cout << Json{{"unsupported", error.what()}} << '\n';
    }
} catch (const std::exception& error) {
    std::cerr << "onednn_peer: " << error.what() << '\n';
    return 1;
}
