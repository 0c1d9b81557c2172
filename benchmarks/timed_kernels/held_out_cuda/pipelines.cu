// A filter of 16 taps, which wraps around within each frame of 1,024 samples. A block of 256
// threads takes many frames in turn. Only whole frames are handled.

#include <cuda_pipeline.h>

constexpr int FRAME = 1024;

__device__ void filter_frame(const float* frame, float* out) {
    for (int turn = 0; turn < 4; turn++) {
        unsigned at = turn * 256 + threadIdx.x;
        float sum = 0.0f;
        for (int tap = 0; tap < 16; tap++) sum += frame[(at + tap) % FRAME] * (1.0f / (tap + 1));
        out[at] = sum;
    }
}

__global__ void filter_one_buffer(const float* x, float* y, int n) {
    __shared__ __align__(16) float frame[FRAME];
    for (int start = blockIdx.x * FRAME; start < n; start += gridDim.x * FRAME) {
        const float4* samples = reinterpret_cast<const float4*>(x + start);
        reinterpret_cast<float4*>(frame)[threadIdx.x] = samples[threadIdx.x];
        __syncthreads();
        filter_frame(frame, y + start);
        __syncthreads();
    }
}

// Past the end it commits an empty group, so that the count to wait for is always the same.
__device__ void prefetch(float* frame, const float* x, int start, int n) {
    int at = 4 * threadIdx.x;
    if (start < n) __pipeline_memcpy_async(frame + at, x + start + at, 16);
    __pipeline_commit();
}

__global__ void filter_two_buffers(const float* x, float* y, int n) {
    __shared__ __align__(16) float frames[2][FRAME];
    int stride = gridDim.x * FRAME, current = 0;
    prefetch(frames[0], x, blockIdx.x * FRAME, n);
    for (int start = blockIdx.x * FRAME; start < n; start += stride, current ^= 1) {
        prefetch(frames[current ^ 1], x, start + stride, n);
        __pipeline_wait_prior(1);
        __syncthreads();
        filter_frame(frames[current], y + start);
        __syncthreads();
    }
}
