// A convolution with bias and ReLU, on the best device or on the one named: portable [DEVICE]
#include <iostream>

#include <tandem/tandem.hpp>

int main(int argc, char** argv) try {
    const tandem::Handle handle(argc > 1 ? argv[1] : "");
    const tandem::Convolution convolution({.pads = {1, 1}});
    const tandem::Tensor x(handle, miopenFloat, {1, 3, 8, 8});
    const tandem::Tensor w(handle, miopenFloat, {16, 3, 3, 3});
    const tandem::Tensor bias(handle, miopenFloat, {1, 16, 1, 1});
    const tandem::Tensor y(handle, miopenFloat, convolution.output_lengths(x, w));
    x.write(std::vector(x.size(), 1.0F));
    w.write(std::vector(w.size(), 1.0F));
    bias.write(std::vector(bias.size(), -15.0F));

    convolution.forward(x, w, bias, miopenActivationRELU, y);

    const std::vector<float> values = y.read<float>();
    std::cout << "On " << handle.device().name << ": corner " << values[0] << ", edge " << values[1]
              << ", inside " << values[9] << '\n';
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
