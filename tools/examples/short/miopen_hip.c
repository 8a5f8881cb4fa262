/* A program written for MIOpen on HIP: it fuses a convolution, a bias and a ReLU, captures the call
 * from its own stream into a graph, and replays that. Nothing in it names Tandem. */
#include <stdio.h>
#include <stdlib.h>

#include <miopen/miopen.h>

static void fail(const char* cause, int line) {
    fprintf(stderr, "line %d: %s\n", line, cause);
    exit(EXIT_FAILURE);
}
static void check_hip(hipError_t error, int line) {
    if (error != hipSuccess) fail(hipGetErrorString(error), line);
}
static void check_miopen(miopenStatus_t status, int line) {
    if (status != miopenStatusSuccess) fail(miopenGetErrorString(status), line);
}
#define HIP(call) check_hip(call, __LINE__)
#define MIOPEN(call) check_miopen(call, __LINE__)

typedef struct {
    miopenTensorDescriptor_t shape;
    void* data;
} Tensor;

static Tensor make_filled(float value, int n, int c, int h, int w) {
    Tensor tensor;
    MIOPEN(miopenCreateTensorDescriptor(&tensor.shape));
    MIOPEN(miopenSet4dTensorDescriptor(tensor.shape, miopenFloat, n, c, h, w));

    const size_t count = (size_t)n * c * h * w;
    float* values = malloc(count * sizeof(float));
    if (values == NULL) fail("out of memory", __LINE__);
    for (size_t i = 0; i < count; ++i) values[i] = value;
    HIP(hipMalloc(&tensor.data, count * sizeof(float)));
    HIP(hipMemcpy(tensor.data, values, count * sizeof(float), hipMemcpyHostToDevice));
    free(values);
    return tensor;
}

static void release(Tensor tensor) {
    MIOPEN(miopenDestroyTensorDescriptor(tensor.shape));
    HIP(hipFree(tensor.data));
}

static void plan_layer(miopenFusionPlanDescriptor_t plan, miopenOperatorArgs_t arguments, Tensor w,
                       Tensor bias) {
    miopenConvolutionDescriptor_t convolution;
    MIOPEN(miopenCreateConvolutionDescriptor(&convolution));
    MIOPEN(miopenInitConvolutionDescriptor(convolution, miopenConvolution, 0, 0, 1, 1, 1, 1));

    miopenFusionOpDescriptor_t step;
    const float one = 1;
    const float zero = 0;
    MIOPEN(miopenCreateOpConvForward(plan, &step, convolution, w.shape));
    MIOPEN(miopenSetOpArgsConvForward(arguments, step, &one, &zero, w.data));
    MIOPEN(miopenCreateOpBiasForward(plan, &step, bias.shape));
    MIOPEN(miopenSetOpArgsBiasForward(arguments, step, &one, &zero, bias.data));
    MIOPEN(miopenCreateOpActivationForward(plan, &step, miopenActivationRELU));
    MIOPEN(miopenSetOpArgsActivForward(arguments, step, &one, &zero, 0, 0, 0));
    MIOPEN(miopenDestroyConvolutionDescriptor(convolution));
}

int main(void) {
    hipStream_t stream;
    miopenHandle_t handle;
    HIP(hipStreamCreate(&stream));
    MIOPEN(miopenCreateWithStream(&handle, stream));

    const Tensor x = make_filled(1, 1, 3, 8, 8);
    const Tensor w = make_filled(1, 16, 3, 3, 3);
    const Tensor bias = make_filled(-15, 1, 16, 1, 1);
    const Tensor y = make_filled(0, 1, 16, 6, 6);
    miopenFusionPlanDescriptor_t plan;
    miopenOperatorArgs_t arguments;
    MIOPEN(miopenCreateFusionPlan(&plan, miopenVerticalFusion, x.shape));
    MIOPEN(miopenCreateOperatorArgs(&arguments));
    plan_layer(plan, arguments, w, bias);
    MIOPEN(miopenCompileFusionPlan(handle, plan));

    /* A compiled plan neither allocates nor waits, so it can be captured. */
    hipGraph_t graph;
    hipGraphExec_t replay;
    HIP(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
    MIOPEN(miopenExecuteFusionPlan(handle, plan, x.shape, x.data, y.shape, y.data, arguments));
    HIP(hipStreamEndCapture(stream, &graph));
    HIP(hipGraphInstantiate(&replay, graph, NULL, NULL, 0));
    HIP(hipGraphLaunch(replay, stream));

    float first;
    HIP(hipMemcpy(&first, y.data, sizeof(first), hipMemcpyDeviceToHost));
    printf("A window of 27 ones, less 15, is %g\n", first);

    HIP(hipGraphExecDestroy(replay));
    HIP(hipGraphDestroy(graph));
    MIOPEN(miopenDestroyOperatorArgs(arguments));
    MIOPEN(miopenDestroyFusionPlan(plan));
    release(x);
    release(w);
    release(bias);
    release(y);
    MIOPEN(miopenDestroy(handle));
    HIP(hipStreamDestroy(stream));
    return 0;
}
