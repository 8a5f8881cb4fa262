#include "tests/compile/layers.hpp"

#include <fstream>
#include <map>
#include <sstream>

#include "core/error.hpp"
#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/convolution/problem.hpp"

namespace tandem::test {
namespace {

using Flags = std::map<std::string, int64_t>;

/// The ways in which frameworks hold a network's tensors.
struct Format {
    DataType type;
    Layout layout;

    [[nodiscard]] TensorDescriptor describe(const Extents& lengths) const {
        return {type, lengths, layout};
    }

    [[nodiscard]] std::string use(bool trains) const {
        return fmt::format("{} {}, channels {}", name_of(type), trains ? "training" : "inference",
                           layout == miopenTensorNCHW ? "first" : "last");
    }
};

constexpr Format fp32{miopenFloat, miopenTensorNCHW};
constexpr Format fp16{miopenHalf, miopenTensorNHWC};
constexpr Format fp16_planes{miopenHalf, miopenTensorNCHW};
constexpr Format bf16{miopenBFloat16, miopenTensorNHWC};

Flags read_flags(std::istream& words) {
    Flags flags;
    // A comment such as "# x3" is read like a flag, and gives the occurrences.
    for (std::string name, value; !flags.contains("#") && words >> name >> value;) {
        flags[name] = std::strtoll(value.c_str() + (name == "#" ? 1 : 0), nullptr, 10);
    }
    return flags;
}

Extents input_lengths(const Flags& flags) {
    return {flags.at("-n"), flags.at("-c"), flags.at("-H"), flags.at("-W")};
}

void add_convolution(std::vector<Pass>& passes, const Flags& flags) {
    using namespace convolution;
    const auto pair = [&](const char* height, const char* width) {
        return Extents{flags.at(height), flags.at(width)};
    };
    Descriptor descriptor =
        Descriptor::make(miopenConvolution, {pair("-p", "-q"), pair("-u", "-v"), pair("-l", "-j")});
    descriptor.set_groups(static_cast<int>(flags.at("-g")));
    const int64_t filters = flags.at("-k");

    const auto add = [&](Format format, Direction direction) {
        const TensorDescriptor x = format.describe(input_lengths(flags));
        const TensorDescriptor w = format.describe(
            {filters, flags.at("-c") / descriptor.groups, flags.at("-y"), flags.at("-x")});
        Epilogue epilogue;
        if (direction == Direction::forward) {
            epilogue.bias = Tensor::packed(format.type, {1, filters, 1, 1});
            epilogue.activation = miopenActivationRELU;
        }
        const ForwardNames<Tensor> tensors{x.tensor(), w.tensor(),
                                           derive_output(descriptor, x, w).tensor()};
        passes.push_back(
            {std::make_shared<convolution::Problem>(descriptor, direction, tensors, epilogue),
             format.use(direction != Direction::forward), is_16_bit(format.type)});
    };
    for (const Format format : {fp32, fp16, fp16_planes}) {
        add(format, Direction::forward);
        // Training never asks for the gradient of the images.
        if (flags.at("-c") > 3) add(format, Direction::backward_data);
        add(format, Direction::backward_weights);
    }
    // It differs from fp16 only in the instruction.
    add(bf16, Direction::forward);
}

void add_batch_norm(std::vector<Pass>& passes, const Flags& flags) {
    using batch_norm::Problem;
    const auto parameters =
        batch_norm::Parameters::all(Tensor::packed(miopenFloat, {1, flags.at("-c"), 1, 1}));
    for (const Format format : {fp32, fp16}) {
        const Tensor x = format.describe(input_lengths(flags)).tensor();
        for (Problem problem : {Problem::training(miopenBNSpatial, x, x, parameters),
                                Problem::backward(miopenBNSpatial, x, x, x, parameters)}) {
            problem.has_saved = true;
            problem.has_running = !problem.is_backward;
            passes.push_back({std::make_shared<Problem>(problem), format.use(true)});
        }
    }
}

}  // namespace

std::vector<Pass> passes_of_workload(const std::string& path, int batch_factor) {
    std::vector<Pass> passes;
    std::ifstream file(path);
    int number = 0;
    for (std::string line; std::getline(file, line);) {
        const std::size_t earlier = passes.size();
        std::istringstream words(line);
        std::string command;
        words >> command;
        Flags flags = read_flags(words);
        flags["-n"] *= batch_factor;
        if (command == "conv") add_convolution(passes, flags);
        if (command == "bnorm") add_batch_norm(passes, flags);
        ++number;
        for (Pass& pass : std::span(passes).subspan(earlier)) {
            pass.line = number;
            pass.occurrences = flags.at("-c") > 3 ? static_cast<int>(flags["#"]) : 0;
        }
    }
    require(!passes.empty(), "{} cannot be read, or holds no layer", path);
    return passes;
}

}  // namespace tandem::test
