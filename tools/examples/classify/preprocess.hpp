/** @file
 * Makes of a photo what the network was trained on, by timm's recipe for resnet50.a1_in1k: a
 * bicubic resize, the central 95% as 224x224, and ImageNet's mean and deviation taken out. */
#pragma once

#include "examples/classify/photo.hpp"
#include "reference/host_tensor.hpp"

namespace tandem::classify {

/** Gives floats of lengths 1x3x224x224. */
reference::HostTensor preprocess(const Photo& photo);

}  // namespace tandem::classify
