#include <ATen/cuda/CUDAContext.h>

__global__ void twice(float *value) { *value *= 2; }

extern "C" int cudart_version() { return CUDART_VERSION; }
