/* A program written for MIOpen on OpenCL: it finds the fastest algorithm for a convolution, and
 * runs it on buffers of its own. Nothing in it names Tandem. */
#include <stdio.h>
#include <stdlib.h>

#include <miopen/miopen.h>

/* Both APIs give 0 for success. */
static void check(int status, int line) {
    if (status == 0) return;
    fprintf(stderr, "line %d failed with status %d\n", line, status);
    exit(EXIT_FAILURE);
}
#define CHECK(call) check((int)(call), __LINE__)

typedef struct {
    miopenTensorDescriptor_t shape;
    cl_mem data;
} Tensor;

static Tensor make_ones(cl_command_queue queue, int n, int c, int h, int w) {
    Tensor tensor;
    size_t bytes;
    CHECK(miopenCreateTensorDescriptor(&tensor.shape));
    CHECK(miopenSet4dTensorDescriptor(tensor.shape, miopenFloat, n, c, h, w));
    CHECK(miopenGetTensorNumBytes(tensor.shape, &bytes));

    cl_context context;
    cl_int status;
    const float one = 1;
    CHECK(
        clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), (void*)&context, NULL));
    tensor.data = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    CHECK(status);
    CHECK(clEnqueueFillBuffer(queue, tensor.data, &one, sizeof(one), 0, bytes, 0, NULL, NULL));
    return tensor;
}

static void release(Tensor tensor) {
    CHECK(miopenDestroyTensorDescriptor(tensor.shape));
    CHECK(clReleaseMemObject(tensor.data));
}

int main(void) {
    miopenHandle_t handle;
    cl_command_queue queue;
    CHECK(miopenCreate(&handle));
    CHECK(miopenGetStream(handle, &queue));

    const Tensor x = make_ones(queue, 1, 3, 8, 8);
    const Tensor w = make_ones(queue, 16, 3, 3, 3);
    const Tensor y = make_ones(queue, 1, 16, 6, 6);
    miopenConvolutionDescriptor_t convolution;
    CHECK(miopenCreateConvolutionDescriptor(&convolution));
    CHECK(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 0, 0, 1, 1, 1, 1));

    int count;
    miopenConvAlgoPerf_t best;
    CHECK(miopenFindConvolutionForwardAlgorithm(handle, x.shape, x.data, w.shape, w.data,
                                                convolution, y.shape, y.data, 1, &count, &best,
                                                NULL, 0, false));
    const float alpha = 2;
    const float beta = 0;
    CHECK(miopenConvolutionForward(handle, &alpha, x.shape, x.data, w.shape, w.data, convolution,
                                   best.fwd_algo, &beta, y.shape, y.data, NULL, 0));

    float first;
    CHECK(clEnqueueReadBuffer(queue, y.data, CL_TRUE, 0, sizeof(first), &first, 0, NULL, NULL));
    printf("Twice a window of 27 ones is %g\n", first);

    CHECK(miopenDestroyConvolutionDescriptor(convolution));
    release(x);
    release(w);
    release(y);
    CHECK(miopenDestroy(handle));
    return 0;
}
