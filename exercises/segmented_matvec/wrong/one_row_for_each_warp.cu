// Fails: results. A warp's entries need not be in one row.
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    int row = e < entries ? rows[e] : -1;
    float sum = e < entries ? values[e] * x[cols[e]] : 0.0f;
    for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(ALL_LANES, sum, gap);
    if (e < entries && lane == 0) atomicAdd(&y[row], sum);
}
