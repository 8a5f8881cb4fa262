/** @file
 * The families, each defined by one file of this folder. What they are built from is in parts/. */
#pragma once

#include "driver/family.hpp"

namespace tandem::driver {

const Family& activation_family();
const Family& attention_family();
const Family& batch_norm_family();
const Family& convolution_family();
const Family& fusion_family();
const Family& gemm_family();
const Family& mha_family();
const Family& pooling_family();
const Family& softmax_family();
const Family& reduction_family();
const Family& lrn_family();
const Family& dropout_family();
const Family& layer_norm_family();
const Family& add_layer_norm_family();
const Family& group_norm_family();
const Family& t5_norm_family();
const Family& ctc_family();
const Family& rnn_family();
const Family& tensor_op_family();

/** The small operators have several families to a file. */
std::span<const Family> adam_families();
std::span<const Family> misc_families();
std::span<const Family> tensor_function_families();

}  // namespace tandem::driver
