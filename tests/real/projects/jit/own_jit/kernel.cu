#include <thrust/version.h>

__global__ void fill(int *values) { values[threadIdx.x] = THRUST_VERSION; }

extern "C" int runtime_version() { return CUDART_VERSION; }
