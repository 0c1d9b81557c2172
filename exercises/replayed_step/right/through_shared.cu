// The rate is the lower of the two curves, and one thread of each block reads the state.
__global__ void next_step(int* step, float* rate, float peak, int warmup) {
    double s = atomicAdd(step, 1) + 1;
    rate[0] = peak * fmin(s / warmup, sqrt(warmup / s));
}

__global__ void descend(float* param, const float* grads, const int* step, const float* rate,
                        int batches, int n) {
    __shared__ float lr;
    __shared__ int batch;
    if (threadIdx.x == 0) {
        lr = rate[0];
        batch = (step[0] + batches - 1) % batches;
    }
    __syncthreads();
    const float* grad = grads + (size_t)batch * n;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        param[i] = fmaf(-lr, grad[i], param[i]);
    }
}
