/* Run where OpenCL has no driver: creating a handle must fail, and say what to install. */
#include <string.h>

#include <tandem/tandem.h>

static bool explains(miopenStatus_t status, miopenHandle_t handle) {
    return status == miopenStatusNotInitialized && handle == NULL &&
           strstr(tandemGetLastError(), "apt install pocl-opencl-icd") != NULL;
}

int main(void) {
    miopenHandle_t handle = NULL;
    miopenStatus_t status = tandemCreate(&handle, "opencl");
    if (!explains(status, handle)) return 1;
#if MIOPEN_BACKEND_OPENCL
    status = miopenCreate(&handle);
    if (!explains(status, handle)) return 1;
#endif
    return 0;
}
