// One encoder block of DINOv2-small (Oquab et al., arXiv:2304.07193): dinov2_block FOLDER [DEVICE]
//
// FOLDER holds files of raw fp32 values: `input`, with 384 for each token, and each parameter under
// its name in a layer of Hugging Face's checkpoint. Each step's result goes to STEP.out.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>

#include <tandem/tandem.hpp>

namespace {

using tandem::Tensor;
using tandem::View;
using Path = std::filesystem::path;

constexpr int width = 384;
constexpr int heads = 6;
constexpr int head_width = width / heads;
constexpr int mlp_width = 4 * width;
constexpr float epsilon = 1e-6F;

/** A linear layer. The weights are packed once, as the matmul's b. */
struct Linear {
    tandem::PackedWeights weight;
    Tensor bias;
};

class Folder {
public:
    Folder(const tandem::Handle& handle, Path path) : handle_(handle), path_(std::move(path)) {}

    int tokens() const {
        return static_cast<int>(file_size(path_ / "input") / sizeof(float) / width);
    }

    /** Fills a view from a file of its size. */
    void read(const std::string& name, const View& view) const {
        std::vector<float> values(view.size());
        std::ifstream file(path_ / name, std::ios::binary);
        if (file_size(path_ / name) != view.bytes() ||
            !file.read(reinterpret_cast<char*>(values.data()), std::streamsize(view.bytes()))) {
            throw std::runtime_error(name + " does not hold " + std::to_string(view.size()) +
                                     " floats");
        }
        view.write(values);
    }

    Tensor tensor(const std::string& name, const tandem::Lengths& lengths) const {
        Tensor tensor(handle_, miopenFloat, lengths);
        read(name, tensor);
        return tensor;
    }

    /** Joins the layers of these names into one. A layer scale is folded into the parameters. */
    Linear linear(const std::vector<std::string>& names, int inputs, int outputs,
                  const std::string& layer_scale = {}) const {
        const int count = static_cast<int>(names.size());
        const Tensor weight(handle_, miopenFloat, {count * outputs, inputs});
        const Tensor bias(handle_, miopenFloat, {count * outputs});
        for (int part = 0; part < count; ++part) {
            read(names[part] + ".weight", weight.reshape({count, -1}).select(0, part));
            read(names[part] + ".bias", bias.reshape({count, -1}).select(0, part));
        }
        if (!layer_scale.empty()) {
            const Tensor lambda = tensor(layer_scale + ".lambda1", {outputs});
            tandem::combine(miopenTensorOpMul, weight, lambda.reshape({outputs, 1}), weight);
            tandem::combine(miopenTensorOpMul, bias, lambda, bias);
        }
        return {tandem::PackedWeights(weight.transpose()), bias};
    }

    void write(const std::string& step, const Tensor& result) const {
        const std::vector<float> values = result.read<float>();
        std::ofstream file(path_ / (step + ".out"), std::ios::binary);
        file.write(reinterpret_cast<const char*>(values.data()), std::streamsize(result.bytes()));
        if (!file.flush()) throw std::runtime_error("cannot write " + step + ".out");
    }

private:
    tandem::Handle handle_;
    Path path_;
};

/** Each head's softmax(q k^T / sqrt(d)) v, where q, k and v lie side by side in each row of `qkv`.
 */
void attend(const View& qkv, const View& scores, const View& output) {
    const int tokens = qkv.length(0);
    const View parts = qkv.reshape({tokens, 3, heads, head_width}).permute({1, 2, 0, 3});
    const View q = parts.select(0, 0);
    const View k = parts.select(0, 1);
    const View v = parts.select(0, 2);
    tandem::matmul(q, k.transpose(), scores, {.alpha = 1 / std::sqrt(head_width)});
    tandem::Softmax{}.forward(scores, scores);
    tandem::matmul(scores, v, output.reshape({tokens, heads, head_width}).transpose(0, 1));
}

void run_block(const tandem::Handle& handle, const Folder& folder) {
    const std::string self = "attention.attention.";
    const Linear to_qkv =
        folder.linear({self + "query", self + "key", self + "value"}, width, width);
    const Linear dense = folder.linear({"attention.output.dense"}, width, width, "layer_scale1");
    const Linear up = folder.linear({"mlp.fc1"}, width, mlp_width);
    const Linear down = folder.linear({"mlp.fc2"}, mlp_width, width, "layer_scale2");
    const Tensor weight1 = folder.tensor("norm1.weight", {width});
    const Tensor bias1 = folder.tensor("norm1.bias", {width});
    const Tensor weight2 = folder.tensor("norm2.weight", {width});
    const Tensor bias2 = folder.tensor("norm2.bias", {width});

    const int tokens = folder.tokens();
    const Tensor x = folder.tensor("input", {tokens, width});
    const Tensor scores(handle, miopenFloat, {heads, tokens, tokens});
    std::vector<std::pair<std::string, Tensor>> steps;
    const auto step = [&](const char* name, int columns) {
        return steps.emplace_back(name, Tensor(handle, miopenFloat, {tokens, columns})).second;
    };
    const Tensor norm1 = step("norm1", width);
    const Tensor qkv = step("qkv", 3 * width);
    const Tensor attention = step("attention", width);
    const Tensor projection = step("projection", width);
    const Tensor norm2 = step("norm2", width);
    const Tensor fc1 = step("fc1", mlp_width);
    const Tensor gelu = step("gelu", mlp_width);
    const Tensor fc2 = step("fc2", width);

    tandem::Norm{weight1, bias1, epsilon}.layer(x, norm1);
    tandem::matmul(norm1, to_qkv.weight, qkv, {.bias = to_qkv.bias});
    attend(qkv, scores, attention);
    tandem::matmul(attention, dense.weight, projection, {.bias = dense.bias, .residual = x});
    tandem::Norm{weight2, bias2, epsilon}.layer(projection, norm2);
    // `.activation = tandemActivationGELU` would fuse the next two calls, and leave no fc1 to
    // check.
    tandem::matmul(norm2, up.weight, fc1, {.bias = up.bias});
    tandem::Activation(tandemActivationGELU).forward(fc1, gelu);
    tandem::matmul(gelu, down.weight, fc2, {.bias = down.bias, .residual = projection});

    for (const auto& [name, result] : steps) folder.write(name, result);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 2 || argc > 3) throw std::invalid_argument("usage: dinov2_block FOLDER [DEVICE]");
    const tandem::Handle handle(argc > 2 ? argv[2] : "");
    run_block(handle, Folder(handle, argv[1]));
    std::cout << handle.device().name << " (" << handle.device().model << ")\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
