// Idioms that books and blog posts are fond of.
#include <cuda/atomic>
#include <iostream>
#include <map>
using namespace std;

__device__ float relu(float x) { return fmaxf(x, 0); }
__host__ __device__ float chance(float x) { return normcdff(x); }
__device__ int counts[2];

template <float (*activation)(float)>
__global__ void activate(float* x) { x[threadIdx.x] = activation(x[threadIdx.x]); }

struct Managed {
    void* operator new(size_t bytes) {
        void* memory;
        cudaMallocManaged(&memory, bytes);
        return memory;
    }
    void operator delete(void* memory) { cudaFree(memory); }
};

struct Tally : Managed {
    int threads = 0;
};

__global__ void count(Tally& tally, int* by_address) {
    cuda::atomic_ref<int, cuda::thread_scope_device>(tally.threads)++;
    auto add = [] __device__(int* to) { atomicAdd(to, 1); };
    add(&counts[0]);
    atomicAdd(&by_address[1], 2);
}

template <class Key, class Value>
Value* first_of(map<Key, Value>& values) { return &values.begin()->second; }

int main() {
    cudaDeviceProp wanted = {};
    int device, *address, host[2];
    cudaChooseDevice(&device, &wanted);
    float* x;
    cudaMalloc(&x, sizeof(float));
    map<int, float> values{{0, -3}};
    cudaMemcpy(x, first_of<int, float>(values), sizeof(float), cudaMemcpyHostToDevice);
    void* arguments[] = {&x};
    cudaLaunchKernel((void*)activate<relu>, 1, 1, arguments, 0, nullptr);
    cudaMemcpy(&values[0], x, sizeof(float), cudaMemcpyDeviceToHost);
    cout << device << ' ' << chance(values[0]) << endl;

    Tally* tally = new Tally;
    cudaGetSymbolAddress((void**)&address, counts);
    cudaMemset(address, 1, 1);
    count<<<2, 8>>>(*tally, address);
    cudaMemcpyFromSymbol(host, counts, sizeof host);
    cout << tally->threads << ' ' << host[0] << ' ' << host[1] << endl;
    delete tally;
}
// Prints:
// 0 0.5
// 16 17 32
