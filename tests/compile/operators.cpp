#include "tests/compile/operators.hpp"

#include "core/ops/attention/problem.hpp"
#include "core/ops/batch_norm/problem.hpp"
#include "core/ops/convolution/problem.hpp"
#include "core/ops/ctc/problem.hpp"
#include "core/ops/dropout/problem.hpp"
#include "core/ops/layer_norm/problem.hpp"
#include "core/ops/lrn/problem.hpp"
#include "core/ops/matmul/problem.hpp"
#include "core/ops/mha/problem.hpp"
#include "core/ops/misc/problems.hpp"
#include "core/ops/pooling/problem.hpp"
#include "core/ops/reduction/problem.hpp"
#include "core/ops/rnn/problem.hpp"
#include "core/ops/softmax/problem.hpp"
#include "core/ops/tensor_ops/problems.hpp"
#include "core/tensor/descriptor.hpp"

namespace tandem::test {
namespace {

struct Format {
    DataType type;
    Layout layout;

    [[nodiscard]] Tensor tensor(const Extents& lengths) const {
        return TensorDescriptor(type, lengths, layout).tensor();
    }

    [[nodiscard]] Format transposed() const {
        return {type, layout == miopenTensorNCHW ? miopenTensorNHWC : miopenTensorNCHW};
    }
};

template <class Kind>
void add(Problems& problems, Kind problem) {
    problems.push_back(std::make_shared<Kind>(std::move(problem)));
}

struct Layer {
    Extents x;
    Extents w;
    int64_t stride = 1;
};

void add_convolutions(Problems& problems, Format format, const Layer& layer) {
    using namespace convolution;
    const Window window{{layer.w[2] / 2, layer.w[3] / 2}, {layer.stride, layer.stride}};
    auto descriptor = Descriptor::make(miopenConvolution, window);
    descriptor.set_groups(static_cast<int>(layer.x[1] / layer.w[1]));
    const Tensor x = format.tensor(layer.x);
    const Tensor w = format.tensor(layer.w);
    const Tensor y = format.tensor(output_lengths(descriptor, x, w));
    for (const Direction direction :
         {Direction::forward, Direction::backward_data, Direction::backward_weights}) {
        add(problems, convolution::Problem(descriptor, direction, {x, w, y}));
    }
    const Tensor per_filter = format.tensor({1, layer.w[0], 1, 1});
    const Epilogue everything{true, y, per_filter, per_filter, miopenActivationTANH};
    add(problems, convolution::Problem(descriptor, Direction::forward, {x, w, y}, everything));
    convolution::Problem measured(descriptor, Direction::forward, {x, w, y});
    measured.gives_statistics = true;
    if (is_real(format.type) && layer.w[2] == 1) add(problems, measured);
}

void add_matmuls(Problems& problems, DataType type, DataType result) {
    for (const int64_t rows : {3, 500}) {
        const Tensor a = Tensor::packed(type, {rows, 1024});
        const Tensor c = Tensor::packed(result, {rows, 512});
        const Tensor bias = Tensor::packed(result, {512});
        add(problems, matmul::Problem(a, Tensor::packed(type, {1024, 512}), c));
        matmul::Problem fused(a, {type, {1024, 512}, {1, 1024}}, c,
                              {false, c, bias, {}, miopenActivationRELU});
        fused.has_integer_epilogue = fused.has_only_integers();
        fused.has_packed_weights = true;
        fused.allows_tf32 = type == miopenFloat;
        add(problems, fused);
    }
}

/// Both passes, and a forward pass of one query, whose keys are split.
void add_attentions(Problems& problems, DataType type, int64_t size, bool has_options) {
    namespace slot = attention::slot;
    constexpr int64_t keys = 2048;
    const attention::Options options{.dropout = has_options ? 0.1F : 0};
    attention::Tensors tensors;
    tensors[slot::k] = tensors[slot::v] = Tensor::packed(type, {4, 8, keys, size});
    if (has_options) {
        tensors[slot::bias] = Tensor::packed(type, {keys});
        tensors[slot::seed] = Tensor::packed(miopenInt64, {2});
    }
    for (const int64_t queries : {int64_t{1}, keys}) {
        tensors[slot::q] = tensors[slot::o] = Tensor::packed(type, {4, 16, queries, size});
        add(problems, attention::Problem(tensors, options));
    }
    tensors[slot::lse] = Tensor::packed(miopenFloat, {4, 16, keys});
    tensors[slot::d_o] = tensors[slot::dq] = tensors[slot::q];
    tensors[slot::dk] = tensors[slot::dv] = tensors[slot::k];
    add(problems, attention::Problem(tensors, options));
}

void add_mha(Problems& problems) {
    mha::Tensors tensors;
    for (const Slot place : {mha::slot::q, mha::slot::k, mha::slot::v, mha::slot::o})
        tensors[place] = {"data", Tensor::packed(miopenFloat, {2, 8, 512, 32})};
    add(problems, mha::Problem(tensors, tandemCausalNone));
}

void add_elementwise(Problems& problems, Format format, const Extents& lengths) {
    const Tensor x = format.tensor(lengths);
    const tensor_ops::Scaled data{{{"data", x}}};
    const tensor_ops::Scaled bias{{{"bias", format.tensor({1, lengths[1], 1, 1})}}};
    const tensor_ops::Scaled other{{{"other", format.transposed().tensor(lengths)}}, 0};
    constexpr double zero = 0;
    add(problems, tensor_ops::set(data, &zero).problem);
    add(problems, tensor_ops::transform(data, other).problem);
    if (format.type != miopenInt8)
        add(problems, tensor_ops::combine(miopenTensorOpAdd, data, bias, data).problem);
}

void add_batch_norms(Problems& problems, const Tensor& x) {
    using batch_norm::Problem;
    const auto parameters =
        batch_norm::Parameters::all(batch_norm::derive_parameters(miopenBNSpatial, x));
    add(problems, batch_norm::inference(miopenBNSpatial, x, x, parameters));
    for (const miopenActivationMode_t activation : {miopenActivationRELU, miopenActivationTANH}) {
        add(problems, Problem::training(miopenBNSpatial, x, x, parameters, activation));
        add(problems, Problem::backward(miopenBNSpatial, x, x, x, parameters, activation));
    }
    for (Problem problem :
         {Problem::training(miopenBNSpatial, x, x, parameters, miopenActivationRELU),
          Problem::backward(miopenBNSpatial, x, x, x, parameters, miopenActivationRELU)}) {
        problem.has_saved = problem.has_residual = true;
        add(problems, problem);
        problem.has_given = !problem.is_backward;
        problem.has_mask = true;
        add(problems, problem);
    }
}

void add_reductions(Problems& problems, Format format, const Extents& lengths) {
    const Tensor a = format.tensor(lengths);
    const Tensor c = format.tensor({1, lengths[1], 1, 1});
    for (const miopenReduceTensorOp_t operation :
         {MIOPEN_REDUCE_TENSOR_ADD, MIOPEN_REDUCE_TENSOR_MUL, MIOPEN_REDUCE_TENSOR_AMAX}) {
        reduction::Descriptor descriptor{.operation = operation};
        // An index has 32 bits.
        if (a.element_count() <= kernel::max_narrow_index)
            descriptor.indices = MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES;
        add(problems, reduction::Problem(descriptor, a, c));
    }
}

void add_poolings(Problems& problems, Format format, const Extents& lengths) {
    const Tensor x = format.tensor(lengths);
    for (const miopenPoolingMode_t mode : {miopenPoolingMax, miopenPoolingAverage}) {
        const auto descriptor = pooling::Descriptor::make(mode, {3, 3}, {1, 1}, {2, 2});
        const Tensor y = format.tensor(descriptor.output_lengths(x));
        add(problems, pooling::Problem::forward(descriptor, x, y, mode == miopenPoolingMax));
        add(problems, pooling::Problem::backward(descriptor, y, y, x));
    }
    const auto global =
        pooling::Descriptor::make(miopenPoolingAverage, {lengths[2], lengths[3]}, {0, 0}, {1, 1});
    const Tensor means = format.tensor(global.output_lengths(x));
    add(problems, pooling::Problem::backward(global, means, means, x));
}

void add_layer_norms(Problems& problems, const Tensor& x) {
    using layer_norm::Kind;
    constexpr int64_t groups = 2;
    const auto flat = [&](int64_t length) { return Tensor::packed(x.type, {length}); };
    const Tensor images = flat(x.lengths[0]);
    const Tensor row = flat(x.element_count() / x.lengths[0]);
    const Tensor channels = flat(x.lengths[1]);
    const Tensor of_groups = flat(x.lengths[0] * groups);
    add(problems, layer_norm::Problem(Kind::layer, false, 1, {x, x, x, row, row, images, images}));
    add(problems,
        layer_norm::Problem(Kind::layer, true, 1, {x, x, x, row, {}, images, images, row, row}));
    add(problems, layer_norm::Problem(Kind::group, false, groups,
                                      {x, x, {}, channels, channels, of_groups, of_groups}));
}

/// These have no fp64.
void add_narrow_operators(Problems& problems, Format format, const Extents& lengths) {
    const Tensor x = format.tensor(lengths);
    add_poolings(problems, format, lengths);
    add_layer_norms(problems, x);
    for (const miopenSoftmaxMode_t mode :
         {MIOPEN_SOFTMAX_MODE_CHANNEL, MIOPEN_SOFTMAX_MODE_INSTANCE}) {
        add(problems, softmax::Problem({.mode = mode}, x, x));
        add(problems, softmax::Problem({.mode = mode}, x, x, x));
    }
    const lrn::Descriptor responses{miopenLRNCrossChannel, 5, 1e-4, 0.75, 1};
    add(problems, lrn::Problem(responses, x, x, true));
    add(problems, lrn::Problem(responses, x, x, true, lrn::Gradients{x, x}));
    add(problems, dropout::Problem({0.5, dropout::Mask::drawn_and_stored, true}, x, x));
}

void add_sequence_operators(Problems& problems, DataType type) {
    const Tensor scores = Tensor::packed(type, {50, 2, 28});
    add(problems, ctc::Problem({.type = type}, scores, scores, {{1, 2, 3}, {2, 1}, {50, 40}},
                               miopenStatusBadParm));

    constexpr int64_t width = 256;
    const rnn::Sequences x{type, miopenRNNDataSeqMajorPadded, 3, width, {3, 2, 3, 1}};
    for (const miopenRNNMode_t cell : {miopenRNNTANH, miopenLSTM, miopenGRU}) {
        const rnn::Network network{
            .cell = cell, .type = type, .layers = 2, .units = width, .has_biases = true};
        for (const rnn::Pass pass : {rnn::Pass::inference, rnn::Pass::training,
                                     rnn::Pass::backward_data, rnn::Pass::backward_weights}) {
            add(problems, rnn::Problem(network, pass, x, x));
        }
    }
}

void add_small_operators(Problems& problems, Format format, const Extents& lengths) {
    using namespace misc;
    const Tensor x = format.tensor(lengths);
    const Tensor channels = Tensor::packed(x.type, {lengths[1]});
    const Tensor table = Tensor::packed(x.type, {lengths[1], lengths[2], lengths[3]});
    const Tensor half = format.tensor({lengths[0] / 2, lengths[1], lengths[2], lengths[3]});
    const Tensor images = Tensor::packed(miopenInt64, {lengths[0]});
    add(problems, Glu(x, half, &x, 0));
    add(problems, Pointwise::cast(x, Tensor::packed(miopenInt64, lengths)));
    add(problems, Rope(x, table, table, x, false));
    add(problems, Adam({DECAY_IN_GRADIENT}, {&x, &x, &x, &x, &x, &x, &x, &x, &x}, false));
    add(problems, TermSum::prelu_gradients(x, channels, x, &x, &channels));
    add(problems, Getitem(x, half, Tensor::packed(miopenInt32, {1}), images, std::array{0}, {}, 0));
    add(problems,
        Resample::interpolate(tandemResizeLinear, tandemResizeHalfPixel, nullptr, half, x));
    if (x.type == miopenDouble) return;
    add(problems, Kthvalue(x, table, Tensor::packed(miopenInt64, table.lengths), 1, 0, false));
}

void add_streaming_operators(Problems& problems, Format format, const Extents& lengths) {
    add_elementwise(problems, format, lengths);
    if (format.type == miopenInt8 || format.type == miopenInt32) return;
    const Tensor x = format.tensor(lengths);
    add(problems, elementwise::activation_problem(miopenActivationELU, {{"y", x}, {"x", x}}));
    add(problems, elementwise::activation_problem(miopenActivationELU,
                                                  {{"dx", x}, {"dy", x}, {"x", x}, {"y", x}}));
    add_batch_norms(problems, x);
    add_reductions(problems, format, lengths);
    add_small_operators(problems, format, lengths);
    if (format.type != miopenDouble) add_narrow_operators(problems, format, lengths);
}

}  // namespace

Problems problems_of_every_operator() {
    const Extents small{2, 6, 5, 7};
    const Extents usual{16, 64, 28, 28};
    const Extents huge{256, 64, 512, 512};
    const std::array<Layer, 7> layers{{
        {{16, 128, 28, 28}, {128, 128, 3, 3}},
        {usual, {256, 64, 1, 1}},
        {{1, 1023, 7, 7}, {31, 1023, 5, 5}},  // Odd lengths, and a long sum that is split.
        {{16, 3, 224, 224}, {64, 3, 7, 7}, 2},
        {{16, 96, 56, 56}, {96, 1, 3, 3}},
        {{16, 96, 28, 28}, {96, 1, 5, 5}, 2},
        {{16, 128, 28, 28}, {128, 8, 3, 3}},
    }};
    constexpr Layout first = miopenTensorNCHW;
    constexpr Layout last = miopenTensorNHWC;

    Problems problems;
    for (const Format format : {Format{miopenFloat, first},
                                {miopenHalf, first},
                                {miopenHalf, last},
                                {miopenBFloat16, last},
                                {miopenDouble, last}}) {
        for (const Layer& layer : layers) add_convolutions(problems, format, layer);
        add_streaming_operators(problems, format, small);
        add_streaming_operators(problems, format, usual);
    }
    add_convolutions(problems, {miopenFloat, last}, {huge, {64, 64, 3, 3}});
    add_streaming_operators(problems, {miopenFloat, last}, huge);
    add_streaming_operators(problems, {miopenInt8, first}, usual);
    add_streaming_operators(problems, {miopenInt32, last}, usual);
    for (const DataType type : {miopenFloat, miopenHalf}) add_sequence_operators(problems, type);
    for (const DataType type : {miopenFloat, miopenBFloat16, miopenDouble})
        add_matmuls(problems, type, type);
    add_matmuls(problems, miopenHalf, miopenFloat);
    add_matmuls(problems, miopenInt8, miopenInt32);
    add_attentions(problems, miopenBFloat16, 128, false);
    add_attentions(problems, miopenHalf, 64, true);
    add_mha(problems);

    const Tensor bytes = Tensor::packed(miopenInt8, {8, 8, 1, 1});
    add(problems, convolution::Problem({}, convolution::Direction::forward,
                                       {bytes, bytes, Tensor::packed(miopenInt32, bytes.lengths)}));
    return problems;
}

void for_each_offer(const Problems& problems, const DeviceFacts& device,
                    const std::function<void(const Offer&)>& visit) {
    for (const auto& problem : problems) {
        for (const Solver* solver : problem->solvers()) {
            if (!solver->refusal(*problem, device).empty()) continue;
            const std::vector<Config> configs = solver->configs(*problem, device);
            for (const Config& config : configs) {
                visit({*solver, *problem, solver->plan(*problem, device, config),
                       &config == &configs.front()});
            }
        }
    }
}

}  // namespace tandem::test
