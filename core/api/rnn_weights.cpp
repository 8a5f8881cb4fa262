// The sizes of a recurrent network's weights, and access to single matrices and biases.
#include "core/api/handle.hpp"
#include "core/api/rnn.hpp"
#include "core/ops/tensor_ops/problems.hpp"

using namespace tandem;
using namespace tandem::api;
using rnn::Network;
using rnn::Side;

namespace {

Network network_of(miopenRNNDescriptor_t rnnDesc, miopenTensorDescriptor_t xDesc,
                   std::optional<DataType> type = {}) {
    const Network& network = already_set(rnnDesc).network;
    require(type.value_or(network.type) == network.type, "dtype is not the network's {}",
            name_of(network.type));
    const Tensor& x = tensor(xDesc, "xDesc");
    require(x.rank() >= 2, "xDesc has one axis, and not batch and width");
    return network.taking(x.lengths[1]);
}

/// One gate's matrix or bias.
class Part {
public:
    enum class Kind { matrix, bias };

    Part(Kind kind, const Network& network, int layer_and_direction, int id)
        : network_(network), exists_(kind == Kind::matrix || network.has_biases) {
        const int layer = layer_and_direction / network.directions;
        const int direction = layer_and_direction % network.directions;
        require(layer_and_direction >= 0 && layer < network.layers,
                "layer is {}, but there are {} layers of {} directions", layer_and_direction,
                network.layers, network.directions);
        require(id >= 0 && id < 2 * network.gates(), "the id is {}, and not 0 to {}", id,
                2 * network.gates() - 1);
        const Side side = id < network.gates() ? Side::input : Side::recurrent;
        lengths_ = {network.units};
        if (kind == Kind::matrix) {
            require(network.columns(layer, side) > 0, "the first layer skips its input matrices");
            lengths_.push_back(network.columns(layer, side));
        }
        first_ = (kind == Kind::matrix ? network.matrix_offset(layer, side, direction)
                                       : network.bias_offset(layer, side, direction)) +
                 id % network.gates() * lengths_.product();
    }

    [[nodiscard]] size_t bytes() const { return lengths_.product() * size_of(network_.type); }

    void describe(miopenTensorDescriptor_t described, size_t* offset) const {
        if (!exists_) return;
        object(described, "the part's descriptor") = TensorDescriptor(network_.type, lengths_);
        set_if_wanted(offset, first_);
    }

    void read(miopenHandle_t handle, miopenTensorDescriptor_t wDesc, const void* w,
              miopenTensorDescriptor_t described, void* part) const {
        not_null(handle, "handle");
        const int64_t offset = object(described, "the part's descriptor").offset();
        if (exists_ && part != nullptr) {
            copy(handle, inside(wDesc, w, lengths_),
                 {{"the part", Tensor::packed(network_.type, lengths_)},
                  {part, offset * size_of(network_.type)}});
        }
        describe(described, nullptr);
        object(described, "").set_offset(offset);
    }

    void write(miopenHandle_t handle, miopenTensorDescriptor_t wDesc, void* w,
               miopenTensorDescriptor_t described, const void* part) const {
        not_null(handle, "handle");
        if (!exists_) return;
        const Tensor& given = tensor(described, "the part's descriptor");
        require(given.type == network_.type && given.element_count() == lengths_.product(),
                "the part is {} {}, and not {} {}", given.lengths, name_of(given.type), lengths_,
                name_of(network_.type));
        copy(handle, {{"the part", given}, buffer(described, part, "the part")},
             inside(wDesc, w, given.lengths));
    }

private:
    [[nodiscard]] tensor_ops::Placed inside(miopenTensorDescriptor_t wDesc, const void* w,
                                            const Extents& lengths) const {
        require_room(miopenStatusBadParm, "w", w, tensor(wDesc, "wDesc").bytes(),
                     network_.weight_count() * size_of(network_.type));
        return {{"w", Tensor::packed(network_.type, lengths)},
                optional_buffer(wDesc, w) + first_ * size_of(network_.type)};
    }

    static void copy(miopenHandle_t handle, const tensor_ops::Placed& from,
                     const tensor_ops::Placed& to) {
        const tensor_ops::Operation operation = tensor_ops::transform({from, 1}, {to, 0});
        run(handle, operation.problem, operation.call);
    }

    Network network_;
    bool exists_;
    Extents lengths_;
    int64_t first_;
};

using enum Part::Kind;

}  // namespace

miopenStatus_t miopenGetRNNParamsSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                      miopenTensorDescriptor_t xDesc, size_t* numBytes,
                                      miopenDataType_t dtype) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        result(numBytes, "numBytes") =
            network_of(rnnDesc, xDesc, dtype).weight_count() * size_of(dtype);
    });
}

miopenStatus_t miopenGetRNNParamsDescriptor(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                            miopenTensorDescriptor_t xDesc,
                                            miopenTensorDescriptor_t wDesc,
                                            miopenDataType_t dtype) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const Network network = network_of(rnnDesc, xDesc, dtype);
        const int64_t columns = network.directions * network.gate_units();
        object(wDesc, "wDesc") =
            TensorDescriptor(dtype, {network.weight_count() / columns, columns});
    });
}

miopenStatus_t miopenGetRNNLayerParamSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                          int layer, miopenTensorDescriptor_t xDesc, int paramID,
                                          size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        result(numBytes, "numBytes") =
            Part(matrix, network_of(rnnDesc, xDesc), layer, paramID).bytes();
    });
}

miopenStatus_t miopenGetRNNLayerBiasSize(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                         int layer, int biasID, size_t* numBytes) {
    return guard(__func__, [&] {
        not_null(handle, "handle");
        const Network& network = already_set(rnnDesc).network;
        result(numBytes, "numBytes") =
            Part(bias, network.taking(network.units), layer, biasID).bytes();
    });
}

miopenStatus_t miopenGetRNNLayerParamOffset(miopenRNNDescriptor_t rnnDesc, int layer,
                                            miopenTensorDescriptor_t xDesc, int paramID,
                                            miopenTensorDescriptor_t paramDesc,
                                            size_t* layerParamOffset) {
    return guard(__func__, [&] {
        Part(matrix, network_of(rnnDesc, xDesc), layer, paramID)
            .describe(paramDesc, layerParamOffset);
    });
}

miopenStatus_t miopenGetRNNLayerBiasOffset(miopenRNNDescriptor_t rnnDesc, int layer,
                                           miopenTensorDescriptor_t xDesc, int biasID,
                                           miopenTensorDescriptor_t biasDesc,
                                           size_t* layerBiasOffset) {
    return guard(__func__, [&] {
        Part(bias, network_of(rnnDesc, xDesc), layer, biasID).describe(biasDesc, layerBiasOffset);
    });
}

miopenStatus_t miopenGetRNNLayerParam(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                      int layer, miopenTensorDescriptor_t xDesc,
                                      miopenTensorDescriptor_t wDesc, const void* w, int paramID,
                                      miopenTensorDescriptor_t paramDesc, void* layerParam) {
    return guard(__func__, [&] {
        Part(matrix, network_of(rnnDesc, xDesc), layer, paramID)
            .read(handle, wDesc, w, paramDesc, layerParam);
    });
}

miopenStatus_t miopenGetRNNLayerBias(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                     int layer, miopenTensorDescriptor_t xDesc,
                                     miopenTensorDescriptor_t wDesc, const void* w, int biasID,
                                     miopenTensorDescriptor_t biasDesc, void* layerBias) {
    return guard(__func__, [&] {
        Part(bias, network_of(rnnDesc, xDesc), layer, biasID)
            .read(handle, wDesc, w, biasDesc, layerBias);
    });
}

miopenStatus_t miopenSetRNNLayerParam(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                      int layer, miopenTensorDescriptor_t xDesc,
                                      miopenTensorDescriptor_t wDesc, void* w, int paramID,
                                      miopenTensorDescriptor_t paramDesc, const void* layerParam) {
    return guard(__func__, [&] {
        Part(matrix, network_of(rnnDesc, xDesc), layer, paramID)
            .write(handle, wDesc, w, paramDesc, layerParam);
    });
}

miopenStatus_t miopenSetRNNLayerBias(miopenHandle_t handle, miopenRNNDescriptor_t rnnDesc,
                                     int layer, miopenTensorDescriptor_t xDesc,
                                     miopenTensorDescriptor_t wDesc, void* w, int biasID,
                                     miopenTensorDescriptor_t biasDesc, const void* layerBias) {
    return guard(__func__, [&] {
        Part(bias, network_of(rnnDesc, xDesc), layer, biasID)
            .write(handle, wDesc, w, biasDesc, layerBias);
    });
}
