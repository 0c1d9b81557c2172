#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/extension.h>

#define CHECK_CUDA(x) TORCH_CHECK(x.device().is_cuda(), #x " must be a CUDA tensor")
#define CHECK_CONTIGUOUS(x) TORCH_CHECK(x.is_contiguous(), #x " must be contiguous")
#define CHECK_INPUT(x) CHECK_CUDA(x); CHECK_CONTIGUOUS(x)

inline unsigned ceiling(unsigned a, unsigned b) { return (a + b - 1) / b; }

__global__ void square_kernel(const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}

torch::Tensor square(torch::Tensor x) {
    CHECK_INPUT(x);
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    auto y = torch::empty_like(x);
    auto stream = at::cuda::getCurrentCUDAStream();
    square_kernel<<<ceiling(x.numel(), 256), 256, 0, stream>>>(x.data_ptr<float>(), y.data_ptr<float>(), x.numel());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return y;
}

template <typename scalar_t>
__global__ void axpy_kernel(scalar_t a, const scalar_t* __restrict__ x, scalar_t* y, int64_t n) {
    using wide_t = at::acc_type<scalar_t, true>;
    CUDA_KERNEL_LOOP(i, n) y[i] = wide_t(a * x[i] + y[i]) * 2 / 2;
}

void axpy(float a, const torch::Tensor& x, torch::Tensor& y) {
    AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "axpy", ([&] {
        axpy_kernel<scalar_t><<<2, 64>>>(a, x.const_data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel());
    }));
}

template <typename scalar_t>
__global__ void rows_kernel(const torch::PackedTensorAccessor32<scalar_t, 2, torch::RestrictPtrTraits> x,
                            torch::PackedTensorAccessor64<scalar_t, 1> sums, int64_t* counts) {
    if (threadIdx.x < x.size(1)) gpuAtomicAdd(&sums[blockIdx.x], x[blockIdx.x][threadIdx.x]);
    if (threadIdx.x == 0) counts[blockIdx.x] = x.size(1);
}

std::vector<torch::Tensor> row_sums(torch::Tensor x) {
    assert(x.device().type() == torch::kCUDA);
    auto sums = torch::zeros({x.size(0)}, x.options());
    auto counts = torch::empty({x.size(0)}, torch::dtype(torch::kInt64).device(torch::kCUDA));
    AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "row_sums", [&] {
        rows_kernel<scalar_t><<<x.size(0), 32>>>(x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(),
                                                 sums.packed_accessor64<scalar_t, 1>(), counts.data_ptr<int64_t>());
    });
    return {sums, counts};
}

__constant__ float taps[2];

__global__ void pairs_kernel(const float* x, float* y) {
    y[threadIdx.x] = taps[0] * x[int(threadIdx.x) - 1] + taps[1] * x[threadIdx.x];
}

std::tuple<torch::Tensor, int, float> pairs(torch::Tensor x, std::vector<float> weights,
                                            c10::optional<torch::Tensor> bias, bool twice, std::string name) {
    const int n = x.numel() - 1;
    float *scratch, last;
    cudaMalloc(&scratch, n * sizeof(float));
    cudaMemcpyToSymbol(taps, weights.data(), sizeof taps);
    pairs_kernel<<<1, n>>>((float*)x.data_ptr() + 1, scratch);
    auto y = torch::empty({n}, x.options());
    cudaMemcpy(y.data_ptr(), scratch, n * sizeof(float), cudaMemcpyDeviceToDevice);
    cudaMemcpy(&last, y.data_ptr<float>() + n - 1, sizeof last, cudaMemcpyDeviceToHost);
    cudaFree(scratch);
    return {(bias ? y + *bias : y) * (twice ? 2 : 1), name.size(), last};
}

__global__ void gather_kernel(float** rows, float* y) { y[threadIdx.x] = rows[threadIdx.x][1]; }

torch::Tensor gather(std::vector<torch::Tensor> rows) {
    std::vector<int64_t> addresses;
    for (auto& row : rows) addresses.push_back((int64_t)row.data_ptr<float>());
    auto table = torch::tensor(addresses).to(rows[0].device());
    auto y = torch::empty({(int64_t)rows.size()}, rows[0].options());
    gather_kernel<<<1, rows.size()>>>((float**)table.data_ptr(), y.data_ptr<float>());
    return y;
}

int where(const char*, int line) { return line; }

int slip(torch::Tensor x, int which) {
    float host[4], *p = x.data_ptr<float>();
    if (which == 1) square_kernel<<<1, 2048>>>(p, p, 4);
    if (which == 2) square_kernel<<<1, 4>>>(host, p, 4);
    if (which == 3) p = (x + 1).data_ptr<float>();
    if (which == 3) square_kernel<<<1, 4>>>(p, p, 4);
    if (which == 4) cudaMemcpy(host, p, 64, cudaMemcpyDeviceToHost);
    if (which == 5) exit(1);
    assert(which != 6);
    return where(__FILE__, __LINE__);
}
