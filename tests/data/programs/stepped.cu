// Three launches for `workbench debug`. With an argument, the last one overruns its output.
#include <cstdio>

struct Particle { float x, v; };
__constant__ float taps[2];
__device__ int visits;

__global__ void fill(float* x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i;
}

__global__ void blur(const float* x, float* y) {
    __shared__ float s[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    s[t] = x[i];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 2; k++)
        sum += taps[k] * s[(t + k) % blockDim.x];
    y[i] = sum;
    atomicAdd(&visits, 1);
}

__global__ void move(Particle* p, const float* y, int shift) {
    int i = threadIdx.y * blockDim.x + threadIdx.x;
    Particle mine = p[i];
    mine.x += mine.v * y[i];
    p[i + shift] = mine;
}

int main(int argc, char**) {
    float *x, *y, weights[2] = {1, 10}, patch = 100;
    Particle* p;
    cudaMalloc(&x, 16 * sizeof(float));
    cudaMalloc(&y, 16 * sizeof(float));
    cudaMallocManaged(&p, 8 * sizeof(Particle));
    for (int i = 0; i < 8; i++) p[i] = {1.0f * i, 2};
    cudaMemcpyToSymbol(taps, weights, sizeof weights);
    fill<<<2, 8>>>(x);
    cudaMemcpy(x + 11, &patch, sizeof patch, cudaMemcpyHostToDevice);
    blur<<<2, 8>>>(x, y);
    move<<<1, dim3(4, 2)>>>(p, y, argc > 1 ? 8 : 0);
    cudaDeviceSynchronize();
    printf("p[1].x is %g\n", p[1].x);
}
