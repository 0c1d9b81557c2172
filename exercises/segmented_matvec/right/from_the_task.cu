// A ballot marks where each run starts, and a shuffle scan adds only lanes from that start on.
constexpr unsigned ALL_LANES = 0xffffffff;

__global__ void segmented_matvec(const int* rows, const int* cols, const float* values,
                                 const float* x, float* y, int entries) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    int lane = threadIdx.x % 32;
    // Lanes past the end stay for the shuffles, as a run of their own.
    bool inside = e < entries;
    int row = inside ? rows[e] : -1;
    float sum = inside ? values[e] * x[cols[e]] : 0.0f;

    int row_before = __shfl_up_sync(ALL_LANES, row, 1);
    unsigned heads = __ballot_sync(ALL_LANES, lane == 0 || row != row_before);
    int head = 31 - __clz(heads & (ALL_LANES >> (31 - lane)));

    for (int distance = 1; distance < 32; distance *= 2) {
        float other = __shfl_up_sync(ALL_LANES, sum, distance);
        if (lane - distance >= head) sum += other;
    }

    bool is_tail = lane == 31 || ((heads >> (lane + 1)) & 1);
    if (inside && is_tail) atomicAdd(&y[row], sum);
}
