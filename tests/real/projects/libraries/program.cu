#include <cstdio>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusparse.h>
#include <nvrtc.h>

// A stub would leave these numbers at 0.
int main() {
    int blas = 0, fft = 0, sparse = 0, major = 0, minor = 0;
    cublasGetProperty(MAJOR_VERSION, &blas);
    cufftGetProperty(MAJOR_VERSION, &fft);
    cusparseGetProperty(MAJOR_VERSION, &sparse);
    nvrtcVersion(&major, &minor);
    std::printf("%d.%d\n", major, minor);
    return blas && fft && sparse ? 0 : 1;
}
