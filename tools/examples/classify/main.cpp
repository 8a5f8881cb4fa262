/** @file
 * Names what a photo shows, with a pretrained ResNet-50 on Tandem's public API. */
#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <numeric>

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "driver/files.hpp"
#include "examples/classify/preprocess.hpp"
#include "examples/classify/resnet50.hpp"

namespace tandem::classify {
namespace {

using Json = nlohmann::json;

constexpr std::size_t shown = 5;
constexpr std::size_t labels_limit = 1 << 20;

struct Options {
    std::string photo;
    std::filesystem::path weights;
    std::string device;
    std::string type = "fp32";
    bool json = false;
};

/** The classes' names by their numbers, from the `id2label` of a Hugging Face configuration. */
std::map<std::string, std::string> read_labels(const std::filesystem::path& path) {
    if (!exists(path)) return {};
    try {
        return Json::parse(driver::read_file(path, labels_limit)).at("id2label");
    } catch (const Json::exception& error) {
        throw std::runtime_error(fmt::format("cannot use {}: {}", path.string(), error.what()));
    }
}

void print_likeliest(const std::vector<double>& probabilities,
                     const std::map<std::string, std::string>& labels) {
    std::vector<std::size_t> classes(probabilities.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::partial_sort(classes, classes.begin() + shown, std::greater(),
                              [&](std::size_t each) { return probabilities[each]; });
    for (const std::size_t each : std::span(classes).first(shown)) {
        const auto label = labels.find(std::to_string(each));
        std::string name = label == labels.end() ? "" : label->second;
        // The labels are a download, whose control characters a terminal would obey.
        std::ranges::replace_if(
            name, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
        fmt::print("{:6.2f}%  {:3}  {}\n", 100 * probabilities[each], each, name);
    }
}

void classify(const Options& options) {
    const HostTensor image =
        preprocess(decode_photo(driver::read_file(options.photo, photo_file_limit), options.photo));
    const std::string file = options.weights / "model.safetensors";
    const Safetensors weights(driver::read_file(file, Safetensors::file_limit), file);
    const auto labels = read_labels(options.weights / "labels.json");

    const Handle handle(options.device);
    const Layers layers(handle, options.type == "fp16" ? miopenHalf : miopenFloat);
    const Tensor logits = resnet50(layers, weights, image);
    const std::vector<double> probabilities = download(layers.softmax(logits)).values;
    if (!std::ranges::all_of(probabilities, [](double each) { return std::isfinite(each); })) {
        throw std::runtime_error(
            fmt::format("the network overflows {} with these weights", options.type));
    }
    if (!options.json) return print_likeliest(probabilities, labels);
    const Json report{{"device", handle.device().name},
                      {"model", handle.device().model},
                      {"input", image.values},
                      {"logits", download(logits).values},
                      {"probabilities", probabilities}};
    fmt::print("{}\n", report.dump());
}

}  // namespace
}  // namespace tandem::classify

int main(int argc, char** argv) try {
    tandem::classify::Options options;
    CLI::App program("Prints the five likeliest ImageNet classes of a photo.", "classify");
    program.add_option("PHOTO", options.photo, "A JPEG or PNG")->required();
    program
        .add_option("--weights", options.weights,
                    "The folder of timm's model.safetensors, and of labels.json")
        ->required();
    program.add_option("--device", options.device, "A name from `tandem devices`");
    program.add_option("--type", options.type, "The data type")
        ->check(CLI::IsMember({"fp32", "fp16"}));
    program.add_flag("--json", options.json,
                     "Print the input tensor, and all logits and probabilities");
    CLI11_PARSE(program, argc, argv);
    tandem::classify::classify(options);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
}
