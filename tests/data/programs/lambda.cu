#include <cstdio>

template <class Function>
__global__ void call(Function function) { function(); }

int main() {
    int value = 5;
    call<<<1, 1>>>([=] __device__() { printf("%d\n", value); });
    cudaDeviceSynchronize();
}
// Prints:
// 5
