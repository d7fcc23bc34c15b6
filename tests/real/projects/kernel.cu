// Runs without a GPU: the kernel is compiled and linked, and the host part prints the toolkit's version.
#include <cstdio>
#include <cuda_fp16.h>
#include <thrust/host_vector.h>
#include <thrust/reduce.h>

__global__ void halve(__half *value) { *value = __float2half(cospif(1.0f) * rsqrtf(4.0f)); }

#ifdef WITH_ZLIB
#include <zlib.h>
#endif

int main() {
#ifdef WITH_ZLIB
    if (crc32(0, reinterpret_cast<const Bytef *>("a"), 1) != 0xE8B7BE43) return 1;
#endif
    thrust::host_vector<int> parts(2, CUDART_VERSION / 2);
    std::printf("%d\n", thrust::reduce(parts.begin(), parts.end()));
}
