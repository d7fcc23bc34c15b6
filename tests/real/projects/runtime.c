#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void) {
    int loaded = 0;
    cudaRuntimeGetVersion(&loaded);
    printf("%d\n", CUDART_VERSION);
    return loaded != 0 && loaded != CUDART_VERSION;
}
