// Every way of defining a kernel and of writing its launch.
#include <cuda_fp16.h>
#include <iostream>
#include "cuda_runtime.h"
#include "device_launch_parameters.h"

#ifdef __CUDACC__
#define BOTH __host__ __device__
#define GPU __device__ __forceinline__
#else
#define BOTH
#endif
#define ONE_WARP(kernel, ...) \
    kernel<<<1, 32>>>(__VA_ARGS__)
#define DEFINE(name, op)                                  \
    __global__ void name##_all(int* x, int amount) {      \
        x[threadIdx.x] = x[threadIdx.x] op amount;        \
    }
#define RUN(name, amount) name##_all<<<1, 32>>>(x, amount)

DEFINE(add, +)
DEFINE(multiply, *)

enum class Sign { plus, minus };
BOTH inline int twice(int value) { return 2 * min(value, 1000); }
GPU int lane() { return threadIdx.x % warpSize; }

struct Offset {
    int amount;
    BOTH explicit Offset(int amount) : amount(amount) {}
    __device__ int operator()(int value) const { return value + amount + 0 * __popc(value); }
};

template <class T, int factor = 3, Sign sign = Sign::plus>
__global__ void scale(T* __restrict__ x) {
    x[lane()] *= sign == Sign::plus ? factor : -factor;
}

template <class Function>
__global__ void apply(int* x, Function function) { x[lane()] = function(x[lane()]); }

template <class... Amounts>
__global__ void add_each(int* x, Amounts... amounts) { x[lane()] += (amounts + ...); }

__global__ void fill(int* x, int value = 1);
__global__ void fill(int* x, int value) { x[lane()] = value; }
__global__ void fill(int* x, float value) { x[lane()] = 10 * value; }
__global__ void fill(int* x, int64_t value, char) { x[lane()] = value; }
__global__ void from_half(int* x, half value) { x[lane()] = __half2int_rn(value); }
__global__ void diagonal(int (*rows)[4]) { rows[threadIdx.x][threadIdx.x] = -1; }
extern "C" __global__ void __launch_bounds__(64) negate(int* x) { x[lane()] *= -1; }

namespace outer::inner {
static __global__ void double_all(int* x) { x[lane()] = twice(x[lane()]); }
}
namespace {
__global__ void reverse(int* x) {
    extern __shared__ int held[];
#pragma unroll
    for (int turn = 0; turn < 1; turn++) held[lane()] = x[lane()] + lane();
    __syncthreads();
#if __CUDA_ARCH__ >= 700
    x[lane()] = held[31 - lane()];
#endif
}
}

int* x;

void show(const char* what) {
    int first;
    cudaMemcpy(&first, x, sizeof first, cudaMemcpyDeviceToHost);
    std::cout << what << ' ' << first << std::endl;
}

template <class T>
void launch_for(T* memory) { return scale<T, (4 > 2) + 1><<<dim3(1), dim3{32, 1, 1}>>>(memory); }

int main() {
    cudaMalloc(&x, 32 * sizeof(int));
    fill<<<1, 32>>>(x), show("default");
    fill << <1, 32 >> > (x, 0.5f), show("overload");
    fill<<<1, 32>>>(x, int64_t(7), 'a'), show("unnamed");
    ONE_WARP(scale<int>, x), show("macro");
    scale<<<1, 64 >> 1>>>(x), show("deduced");
    if (x) ::scale<int, 2, Sign::minus>
        <<<1,
           32>>>(x);
    else fill<<<1, 1>>>(x);
    show("spread");
    negate<<<1, 32, 0, 0>>>(x), show("extern");
    RUN(add, 4), RUN(multiply, 2), show("pasted");
    outer::inner::double_all<<<1, 32>>>(x), show("namespace");
    apply<<<1, 32>>>(x, Offset(twice(5))), show("functor");
    add_each<<<1, 32>>>(x, 1, 2, 3), show("pack");
    launch_for(x), show("inside");
    void (*kernels[])(int*) = {negate, scale<int>};
    kernels[0]<<<1, 32>>>(x), (*kernels[1])<<<1, 32>>>(x), show("pointer");
    from_half<<<1, 32>>>(x, __float2half(9.0f)), show("half");
    reverse<<<1, 32, 32 * sizeof(int)>>>(x), show("shared");
    diagonal<<<1, 4>>>((int (*)[4])x), show("rows");
    std::cout << "line " << __LINE__ << '\n';
    return cudaDeviceReset();
}
// Prints:
// default 1
// overload 5
// unnamed 7
// macro 21
// deduced 63
// spread -126
// extern 126
// pasted 260
// namespace 520
// functor 530
// pack 536
// inside 1072
// pointer -3216
// half 9
// shared 40
// rows -1
// line 102
