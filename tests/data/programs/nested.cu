#include <cstdio>

__global__ void child() { printf("child\n"); }
__global__ void parent() { child<<<1, 1>>>(); }

int main() {
    parent<<<1, 1>>>();
    cudaDeviceSynchronize();
}
// Prints:
// child
