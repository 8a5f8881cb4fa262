/** @file
 * ResNet-50 v1.5 (He et al., arXiv:1512.03385), with its tensors named as timm names them. */
#pragma once

#include "examples/classify/layers.hpp"
#include "examples/classify/safetensors.hpp"

namespace tandem::classify {

/** Gives the logits of ImageNet's 1000 classes, for an image of 1x3x224x224. */
Tensor resnet50(const Layers& layers, const Safetensors& weights, const HostTensor& image);

}  // namespace tandem::classify
