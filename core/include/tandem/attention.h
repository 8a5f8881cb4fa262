/** @file
 * Fused attention, whose memory is linear in the lengths:
 *
 *     o = dropout(softmax(scale * q k^T + bias)) v
 *
 * Every tensor has the axes batch, head, position and element, in that order, and any strides.
 *
 * | Tensor | Lengths | Type |
 * |---|---|---|
 * | q, dq | batch, heads, queries, key size | fp32, fp16 or bf16 |
 * | k, dk | batch, key heads, keys, key size | q's |
 * | v, dv | batch, key heads, keys, value size | q's |
 * | o, dO | batch, heads, queries, value size | q's |
 * | lse | batch, heads, queries | fp32 |
 *
 * Both sizes are at most 512. The key heads divide the heads, and neighbouring heads share one. A
 * query that sees no key has zeros for o and dq, and minus infinity for lse. Neither call needs a
 * workspace, and both repeat bit for bit. */
#pragma once

#include <miopen/api.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Which keys a query sees. */
typedef enum {
    tandemCausalNone = 0,    /**< All of its sequence's keys. */
    tandemCausalTopLeft = 1, /**< Query i sees the keys 0 to i. */
    /** The last query sees all of its sequence's keys, and each earlier query one fewer, as when
     * the keys are a cache that ends with the queries' own. */
    tandemCausalBottomRight = 2,
} tandemCausal_t;

/** The options of both passes. A tensor whose descriptor and buffer are null is left out. */
typedef struct {
    float scale; /**< Usually 1 / sqrt(key size). */
    tandemCausal_t causal;
    /** Of fp32 or q's type. It broadcasts to batch, heads, queries and keys as in NumPy, and minus
     * infinity hides a key. */
    miopenTensorDescriptor_t biasDesc;
    const void* bias;
    /** An int32 for each sequence, which is clamped to the range from 0 to k's length. The keys and
     * values past it are never read, and their gradients are zeros. */
    miopenTensorDescriptor_t keyLengthsDesc;
    const void* keyLengths;
    float dropout; /**< The probability that a weight is dropped. */
    /** With dropout, two neighbouring int64: Philox's seed, and an offset that the caller changes
     * from step to step. */
    miopenTensorDescriptor_t seedDesc;
    const void* seed;
} tandemAttentionOptions_t;

/** Computes o.
 * @param lseDesc,lse Each query's log-sum-exp of its scores, for the gradient. Both may be null. */
MIOPEN_EXPORT miopenStatus_t tandemAttentionForward(miopenHandle_t handle,
                                                    const tandemAttentionOptions_t* options,
                                                    miopenTensorDescriptor_t qDesc, const void* q,
                                                    miopenTensorDescriptor_t kDesc, const void* k,
                                                    miopenTensorDescriptor_t vDesc, const void* v,
                                                    miopenTensorDescriptor_t oDesc, void* o,
                                                    miopenTensorDescriptor_t lseDesc, void* lse);

/** Computes dq, dk and dv from dO, and from the options and the tensors of the forward call. */
MIOPEN_EXPORT miopenStatus_t tandemAttentionBackward(
    miopenHandle_t handle, const tandemAttentionOptions_t* options, miopenTensorDescriptor_t qDesc,
    const void* q, miopenTensorDescriptor_t kDesc, const void* k, miopenTensorDescriptor_t vDesc,
    const void* v, miopenTensorDescriptor_t oDesc, const void* o, miopenTensorDescriptor_t lseDesc,
    const void* lse, miopenTensorDescriptor_t dODesc, const void* dO,
    miopenTensorDescriptor_t dqDesc, void* dq, miopenTensorDescriptor_t dkDesc, void* dk,
    miopenTensorDescriptor_t dvDesc, void* dv);

/** Ends a descriptor of MIOpen's attention, for which its API has no call. */
MIOPEN_EXPORT miopenStatus_t tandemDestroyMhaDescriptor(miopenMhaDescriptor_t mhaDesc);

#ifdef __cplusplus
}
#endif
