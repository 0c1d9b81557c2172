// Kernels that wait: for loads that depend on loads, with too few threads, or on local memory.

template <int LANES>
__global__ void sparse_matvec(
    const float* x, const int* starts, const int* columns, const float* values, float* y, int n
) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    if (row >= n) return;
    float sum = 0.0f;
    for (int at = starts[row] + lane; at < starts[row + 1]; at += LANES)
        sum += values[at] * x[columns[at]];
    for (int step = LANES / 2; step > 0; step /= 2) sum += __shfl_down_sync(0xffffffff, sum, step);
    if (lane == 0) y[row] = sum;
}

__global__ void binary_search(const int* keys, const int* sorted, int* places, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int key = keys[i], low = 0, high = n;
        while (low < high) {
            int middle = (low + high) / 2;
            if (sorted[middle] < key) low = middle + 1;
            else high = middle;
        }
        places[i] = low;
    }
}

__global__ void moving_average(const float* x, float* y, int n) {
    float average = 0.0f;
    for (int i = 0; i < n; i++) y[i] = average = 0.9f * average + 0.1f * x[i];
}

__global__ void column_sums(const float* x, float* sums, int rows, int columns) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column >= columns) return;
    float sum = 0.0f;
    for (int row = 0; row < rows; row++) sum += x[row * columns + column];
    sums[column] = sum;
}

// A block of 1,024 takes 32 whole columns.
__global__ void column_sums_shared(const float* x, float* sums, int rows, int columns) {
    __shared__ float partial[32][32];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32, column = blockIdx.x * 32 + lane;
    float sum = 0.0f;
    for (int row = warp; row < rows; row += 32) sum += x[row * columns + column];
    partial[warp][lane] = sum;
    __syncthreads();
    if (warp > 0) return;
    for (int other = 1; other < 32; other++) sum += partial[other][lane];
    sums[column] = sum;
}

// The image's edges are repeated. Its side is a multiple of the block's.
__device__ void load_window(const float* in, float* window, int y, int x, int n) {
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < 5; j++) {
            int row = min(max(y + i - 2, 0), n - 1), column = min(max(x + j - 2, 0), n - 1);
            window[5 * i + j] = in[row * n + column];
        }
}

__global__ void median_by_selection(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float window[25];
    load_window(in, window, y, x, n);
    for (int i = 0; i <= 12; i++) {
        int least = i;
        for (int j = i + 1; j < 25; j++)
            if (window[j] < window[least]) least = j;
        float displaced = window[i];
        window[i] = window[least];
        window[least] = displaced;
    }
    out[y * n + x] = window[12];
}

// The median is the greatest value that has at most 12 below it.
__global__ void median_by_rank(const float* in, float* out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float window[25], median = -INFINITY;
    load_window(in, window, y, x, n);
#pragma unroll
    for (int i = 0; i < 25; i++) {
        int below = 0;
#pragma unroll
        for (int j = 0; j < 25; j++) below += window[j] < window[i];
        if (below <= 12) median = fmaxf(median, window[i]);
    }
    out[y * n + x] = median;
}
