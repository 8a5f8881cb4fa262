/** @file
 * A primitive of oneDNN on the plain tensors that a problem describes, ready to be timed. */
#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>
#include <oneapi/dnnl/dnnl.hpp>

#include "driver/stopwatch.hpp"

namespace tandem::peer {

using dnnl::memory;
using Json = nlohmann::json;
using Tag = memory::format_tag;
using Arguments = std::unordered_map<int, memory>;

/** A primitive, with the reorders that lead from and to the caller's tensors. */
class Pipeline {
public:
    const dnnl::engine& engine() const { return engine_; }

    /** Its values lie between `least` and 1. */
    void input(int argument, const memory::desc& plain, const memory::desc& wanted,
               float least = -1) {
        const memory given = random_memory(plain, least);
        arguments_[argument] = plain == wanted ? given : memory(wanted, engine_);
        if (plain != wanted) before_.push_back(reorder(given, arguments_[argument]));
    }

    /** Weights that the problem packs are reordered here, and otherwise on every launch. */
    void weights(const Json& problem, const memory::desc& plain, const memory::desc& wanted) {
        input(DNNL_ARG_WEIGHTS, plain, wanted);
        if (plain == wanted || problem["flags"]["pack_weights"] == 0) return;
        before_.back().first.execute(stream_, before_.back().second);
        stream_.wait();
        before_.pop_back();
    }

    void output(int argument, const memory::desc& plain, const memory::desc& wanted) {
        arguments_[argument] = memory(wanted, engine_);
        if (plain != wanted)
            after_.push_back(reorder(arguments_[argument], memory(plain, engine_)));
    }

    /** Completes the pipeline, and launches it once. */
    Pipeline around(const dnnl::primitive& primitive) {
        primitive_ = primitive;
        launch();
        return *this;
    }

    double round_milliseconds() {
        return driver::round_milliseconds([&] { launch(); }, [&] { stream_.wait(); });
    }

private:
    using Step = std::pair<dnnl::primitive, Arguments>;

    void launch() const {
        for (const auto& [step, arguments] : before_) step.execute(stream_, arguments);
        primitive_.execute(stream_, arguments_);
        for (const auto& [step, arguments] : after_) step.execute(stream_, arguments);
    }

    static Step reorder(const memory& from, const memory& to) {
        return {dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
    }

    memory random_memory(const memory::desc& plain, float least) {
        memory floats({plain.get_dims(), memory::data_type::f32, plain.get_strides()}, engine_);
        std::generate_n(static_cast<float*>(floats.get_data_handle()),
                        floats.get_desc().get_size() / sizeof(float),
                        [&] { return std::uniform_real_distribution<float>(least, 1)(random_); });
        memory typed(plain, engine_);
        dnnl::reorder(floats, typed).execute(stream_, floats, typed);
        stream_.wait();
        return typed;
    }

    dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
    dnnl::stream stream_{engine_};
    std::minstd_rand random_;
    std::vector<Step> before_;
    dnnl::primitive primitive_;
    Arguments arguments_;
    std::vector<Step> after_;
};

/** Noise only lengthens a round, so each candidate is judged by its best. */
inline Pipeline faster(Pipeline first, Pipeline second) {
    constexpr int rounds = 3;
    double first_best = HUGE_VAL;
    double second_best = HUGE_VAL;
    for (int round = 0; round < rounds; ++round) {
        first_best = std::min(first_best, first.round_milliseconds());
        second_best = std::min(second_best, second.round_milliseconds());
    }
    return first_best <= second_best ? first : second;
}

/** Leaves the layout to oneDNN. */
inline memory::desc any(const memory::desc& tensor) {
    return {tensor.get_dims(), tensor.get_data_type(), Tag::any};
}

inline memory::data_type type_of(const Json& problem) {
    using enum memory::data_type;
    const std::map<std::string, memory::data_type> types{
        {"fp32", f32}, {"tf32", f32}, {"fp16", f16}, {"bf16", bf16}};
    const auto found = types.find(problem["type"]);
    if (found == types.end()) throw dnnl::error(dnnl_unimplemented, "this data type");
    return found->second;
}

/** The caller's tensor of that name. */
inline memory::desc plain(const Json& problem, const char* name) {
    const memory::dims lengths = problem[name];
    const bool flat = lengths.size() == 4;
    const Tag first = flat ? Tag::nchw : Tag::ncdhw;
    const Tag last = flat ? Tag::nhwc : Tag::ndhwc;
    return {lengths, type_of(problem), problem["channels_last"] ? last : first};
}

}  // namespace tandem::peer
