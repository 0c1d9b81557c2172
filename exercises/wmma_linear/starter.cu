#include <mma.h>
using namespace nvcuda;

__global__ void wmma_linear(const half* x, const half* w, float* y, int m, int n, int k) {
    // Find this warp's tile of y. Then walk along k, 16 at a time.
}
