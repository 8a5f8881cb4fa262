/** @file
 * Every function of MIOpen's API that Tandem implements, without any vendor header. */
#pragma once

#include <miopen/activation.h>
#include <miopen/batch_norm.h>
#include <miopen/convolution.h>
#include <miopen/convolution_descriptor.h>
#include <miopen/convolution_immediate.h>
#include <miopen/ctc.h>
#include <miopen/dropout.h>
#include <miopen/find.h>
#include <miopen/fusion.h>
#include <miopen/handle.h>
#include <miopen/layer_norm.h>
#include <miopen/lrn.h>
#include <miopen/mha.h>
#include <miopen/pooling.h>
#include <miopen/reduction.h>
#include <miopen/rnn.h>
#include <miopen/rnn_descriptor.h>
#include <miopen/softmax.h>
#include <miopen/solver.h>
#include <miopen/tensor.h>
#include <miopen/tensor_ops.h>
#include <miopen/tuning.h>
#include <miopen/types.h>
