// Wrappers that are called again and again, for the launches that skip Python.
#include <c10/cuda/CUDAException.h>

__constant__ float bias;

__global__ void add_kernel(float* x, char sign, double amount, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += sign * amount;
}

__global__ void rows_kernel(torch::PackedTensorAccessor32<float, 2> x) { x[blockIdx.x][threadIdx.x] += 1; }
__global__ void bias_kernel(float* x) { x[threadIdx.x] += bias; }
__global__ void print_kernel(float* x) { printf("%g\n", x[0]); }
__global__ void table_kernel(float** rows) { rows[0][threadIdx.x] += 1; }

void check(cudaError_t status, int line) { TORCH_CHECK(!status, "line ", line); }

int add(torch::Tensor x, double amount, int threads, int shared, int times) {
    const int n = x.numel(), blocks = (n + threads - 1) / threads;
    for (int k = 0; k < times; k++) {
        add_kernel<<<blocks, threads, shared>>>(x.data_ptr<float>(), 1, amount, n);
        C10_CUDA_KERNEL_LAUNCH_CHECK();
        check(cudaPeekAtLastError(), __LINE__);
    }
    return __LINE__;
}

void allow_shared(int bytes) {
    cudaFuncSetAttribute(add_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

int query() { return cudaStreamQuery(nullptr); }

void other(torch::Tensor x, std::string which) {
    float host[4], *p = x.data_ptr<float>();
    if (which == "rows") rows_kernel<<<x.size(0), x.size(1)>>>(x.packed_accessor32<float, 2>());
    if (which == "wait") cudaDeviceSynchronize();
    if (which == "print") print_kernel<<<1, 1>>>(p);
    if (which == "host") add_kernel<<<1, 4>>>(host, 1, 1, 4);
    if (which == "freed") p = (x + 1).data_ptr<float>();
    if (which == "freed") add_kernel<<<1, 4>>>(p, 1, 1, 4);
    if (which == "stream") add_kernel<<<1, 4, 0, cudaStream_t(0x777)>>>(p, 1, 1, 4);
    if (which == "overrun") add_kernel<<<1, 3>>>(p, 1, 1, 3);
    if (which == "tall") add_kernel<<<dim3(1, 70000), 4>>>(p, 1, 1, 4);
    if (which == "bias") {
        cudaMemcpyToSymbol(bias, p, sizeof bias, 0, cudaMemcpyDeviceToDevice);
        bias_kernel<<<1, 4>>>(p);
    }
    if (which == "table") {
        auto table = torch::tensor({int64_t(p)}).to(x.device());
        table_kernel<<<1, 4>>>((float**)table.data_ptr());
    }
    if (which == "managed") {
        cudaMallocManaged(&p, sizeof host);
        add_kernel<<<1, 4>>>(p, 1, 5, 4);
        cudaDeviceSynchronize();
        x.fill_(p[3]);
        cudaFree(p);
    }
    if (which == "captured") {
        cudaStream_t stream;
        cudaStreamCreate(&stream);
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        add_kernel<<<1, 4, 0, 0>>>(p, 1, 1, 4);
    }
    if (which == "unchecked") {
        cudaFree(host);
        add_kernel<<<1, 4>>>(p, 1, 1, 4);
    }
}
