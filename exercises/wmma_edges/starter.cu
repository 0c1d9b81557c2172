#include <mma.h>
using namespace nvcuda;

__global__ void wmma_edges(const half* a, const half* b, half* c, int m, int n, int k) {
    // Bring tiles through shared memory, on the way in and on the way out.
}
