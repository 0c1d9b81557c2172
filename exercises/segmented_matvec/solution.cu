constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    // Spare lanes stay for the shuffles, in a row of their own.
    int row = e < entries ? rows[e] : -1;
    float sum = e < entries ? values[e] * x[cols[e]] : 0.0f;
    for (int gap = 1; gap < 32; gap *= 2) {
        float left_sum = __shfl_up_sync(ALL_LANES, sum, gap);
        int left_row = __shfl_up_sync(ALL_LANES, row, gap);
        // The rows are sorted, so if that lane is in this row, all the lanes between are too.
        if (lane >= gap && left_row == row) sum += left_sum;
    }
    int right_row = __shfl_down_sync(ALL_LANES, row, 1);
    bool is_last = lane == 31 || right_row != row;
    if (e < entries && is_last) atomicAdd(&y[row], sum);
}
