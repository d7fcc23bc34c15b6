#include <string>

__global__ void twice(float *value) { *value *= 2; }

std::string toolkit_version() { return std::to_string(CUDART_VERSION); }

extern "C" int cudart_version() { return CUDART_VERSION; }
