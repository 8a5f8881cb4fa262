// The saved form is JSON: a signature, a version, and the contents as a string with its checksum.
// The checksum catches damage that would still parse. Even so, all that is read passes through the
// checks that the C functions apply.
#include "core/ops/find/solution.hpp"

#include <bit>

#include <nlohmann/json.hpp>

#include "core/runtime/json_integer.hpp"
#include "core/runtime/store.hpp"

namespace tandem::fusion {
namespace {

using nlohmann::json;

constexpr std::string_view signature = "tandem solution";
constexpr int format_version = 1;

template <class Integer>
Integer member(const json& saved, const char* name) {
    return json_integer<Integer>(saved.at(name));
}

/// JSON has no infinity, which is an unknown time and may be an activation's limit.
json write(double value) {
    return std::bit_cast<std::uint64_t>(value);
}

double read_real(const json& saved) {
    return std::bit_cast<double>(json_integer<std::uint64_t>(saved));
}

json write(const Extents& extents) {
    return std::vector(extents.begin(), extents.end());
}

template <class Integer>
Extents read_extents(const json& saved) {
    const auto values = json_integers<Integer>(saved);
    return Extents::copy_of(values.data(), static_cast<int>(values.size()));
}

json write(TensorId id, const TensorDescriptor& descriptor) {
    json saved{
        {"id", id}, {"type", descriptor.type()}, {"lengths", write(descriptor.tensor().lengths)}};
    if (const std::optional<Layout> label = descriptor.label()) {
        saved["layout"] = *label;
    } else {
        saved["strides"] = write(descriptor.strides());
    }
    if (descriptor.offset() > 0) saved["offset"] = descriptor.offset();
    return saved;
}

TensorDescriptor read_tensor(const json& saved) {
    const auto type = member<DataType>(saved, "type");
    const Extents lengths = read_extents<int64_t>(saved.at("lengths"));
    if (saved.contains("layout")) return {type, lengths, member<Layout>(saved, "layout")};
    const Extents strides = read_extents<int64_t>(saved.at("strides"));
    require(strides.size() == lengths.size(), "the strides do not match the lengths");
    return {type, lengths, std::nullopt, strides};
}

json write(const convolution::Descriptor& descriptor) {
    return {{"kind", "convolution"},
            {"mode", descriptor.transposed ? miopenTranspose : miopenConvolution},
            {"pads", write(descriptor.window.pads)},
            {"strides", write(descriptor.window.strides)},
            {"dilations", write(descriptor.window.dilations)},
            {"output_pads", write(descriptor.output_pads)},
            {"groups", descriptor.groups},
            {"deterministic", descriptor.deterministic},
            {"math_type", descriptor.math_type}};
}

convolution::Descriptor read_convolution(const json& saved) {
    auto descriptor = convolution::Descriptor::make(
        member<miopenConvolutionMode_t>(saved, "mode"),
        {read_extents<int>(saved.at("pads")), read_extents<int>(saved.at("strides")),
         read_extents<int>(saved.at("dilations"))});
    descriptor.set_output_pads(read_extents<int>(saved.at("output_pads")));
    descriptor.set_groups(member<int>(saved, "groups"));
    descriptor.deterministic = member<int>(saved, "deterministic");
    descriptor.math_type = member<int>(saved, "math_type");
    return descriptor;
}

json write(const BiasOperator& /*bias*/) {
    return {{"kind", "bias"}};
}

json write(const BatchNormOperator& norm) {
    return {{"kind", "batch_norm"}, {"mode", norm.mode}, {"running", norm.has_running_statistics}};
}

json write(const ActivationDescriptor& activation) {
    return {{"kind", "activation"},
            {"mode", activation.mode},
            {"alpha", write(activation.alpha)},
            {"beta", write(activation.beta)},
            {"gamma", write(activation.gamma)}};
}

json write(const softmax::Descriptor& descriptor) {
    return {{"kind", "softmax"},
            {"algorithm", descriptor.algorithm},
            {"mode", descriptor.mode},
            {"alpha", write(descriptor.scalars.alpha)},
            {"beta", write(descriptor.scalars.beta)}};
}

json write(const mha::Descriptor& descriptor) {
    return {{"kind", "mha"}, {"scale", write(descriptor.scale)}};
}

Operator read_operator(const json& saved) {
    const auto kind = saved.at("kind").get<std::string>();
    if (kind == "convolution") return read_convolution(saved);
    if (kind == "bias") return BiasOperator{};
    if (kind == "batch_norm") {
        return BatchNormOperator{member<miopenBatchNormMode_t>(saved, "mode"), saved.at("running")};
    }
    if (kind == "activation") {
        return ActivationDescriptor{member<miopenActivationMode_t>(saved, "mode"),
                                    read_real(saved.at("alpha")), read_real(saved.at("beta")),
                                    read_real(saved.at("gamma"))};
    }
    if (kind == "softmax") {
        return softmax::Descriptor{{read_real(saved.at("alpha")), read_real(saved.at("beta"))},
                                   member<miopenSoftmaxAlgorithm_t>(saved, "algorithm"),
                                   member<miopenSoftmaxMode_t>(saved, "mode")};
    }
    if (kind == "mha") return mha::Descriptor{static_cast<float>(read_real(saved.at("scale")))};
    fail(miopenStatusVersionMismatch, "the solution has an operator of an unknown kind");
}

json write(const Step& step) {
    json saved = std::visit([](const auto& applied) { return write(applied); }, step.applied);
    saved["direction"] = step.direction;
    json& tensors = saved["tensors"] = json::array();
    for (const auto& [id, descriptor] : step.tensors) tensors.push_back(write(id, descriptor));
    return saved;
}

Step read_step(const json& saved) {
    Step step =
        Step::make(read_operator(saved), member<miopenProblemDirection_t>(saved, "direction"));
    for (const json& tensor : saved.at("tensors")) {
        TensorDescriptor descriptor = read_tensor(tensor);
        if (tensor.contains("offset"))
            descriptor.set_offset(member<std::uint64_t>(tensor, "offset"));
        step.tensors.emplace(member<TensorId>(tensor, "id"), descriptor);
    }
    return step;
}

Solution read_solution(const json& saved) {
    Solution solution{.solver = member<SolverId>(saved, "solver"),
                      .config = json_integers<int>(saved.at("config")),
                      .milliseconds = static_cast<float>(read_real(saved.at("time"))),
                      .workspace_bytes = member<std::size_t>(saved, "workspace")};
    for (const json& step : saved.at("steps")) solution.steps.push_back(read_step(step));
    require(!solution.steps.empty(), "the solution has no operators");
    return solution;
}

const std::string& open(const json& envelope) {
    if (!envelope.contains("signature") || envelope.at("signature") != std::string(signature)) {
        fail(miopenStatusInvalidValue, "the bytes are not those of a solution");
    }
    if (const int version = member<int>(envelope, "version"); version != format_version) {
        fail(miopenStatusVersionMismatch, "the solution was saved in format {}, and not in {}",
             version, format_version);
    }
    const auto& contents = envelope.at("contents").get_ref<const std::string&>();
    if (envelope.at("checksum") != digest(contents)) {
        fail(miopenStatusUnknownError, "the solution is damaged: its checksum is wrong");
    }
    return contents;
}

}  // namespace

std::string save(const Solution& solution) {
    json saved{{"solver", solution.solver},
               {"config", solution.config},
               {"time", write(solution.milliseconds)},
               {"workspace", solution.workspace_bytes}};
    for (const Step& step : solution.steps) saved["steps"].push_back(write(step));
    const std::string contents = saved.dump();
    return json{{"signature", signature},
                {"version", format_version},
                {"checksum", digest(contents)},
                {"contents", contents}}
        .dump();
}

Solution load(std::string_view bytes) {
    // A solution of many operators takes a few kilobytes.
    constexpr std::size_t max_bytes = std::size_t{1} << 20;
    if (bytes.size() > max_bytes) {
        fail(miopenStatusInvalidValue, "{} bytes are more than a solution's limit of {}",
             bytes.size(), max_bytes);
    }
    try {
        const json envelope = json::parse(bytes);
        return read_solution(json::parse(open(envelope)));
    } catch (const json::exception&) {
        // The parser's own message would quote the bytes, which may be anything.
        fail(miopenStatusUnknownError, "the solution is damaged: it cannot be parsed");
    }
}

}  // namespace tandem::fusion
