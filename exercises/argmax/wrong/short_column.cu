// Fails: results. An unsigned short cannot hold a column above 65,535.
constexpr int THREADS = 256;

struct Candidate {
    float value;
    int column;
};

__device__ Candidate better(Candidate a, Candidate b) {
    bool a_wins = a.value > b.value || (a.value == b.value && a.column < b.column);
    return a_wins ? a : b;
}

__global__ void argmax(const float* x, int* positions, int rows, int cols) {
    __shared__ Candidate candidates[THREADS];
    const float* row = x + blockIdx.x * cols;
    int t = threadIdx.x;
    Candidate best = {-INFINITY, cols};
    for (int c = t; c < cols; c += THREADS) best = better(best, {row[c], (unsigned short)c});
    candidates[t] = best;
    for (int half = THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) candidates[t] = better(candidates[t], candidates[t + half]);
    }
    if (t == 0) positions[blockIdx.x] = candidates[0].column;
}
