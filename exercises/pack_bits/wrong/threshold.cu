// Fails: results. A float can be far below 1e-7 and still above zero.
__global__ void pack_bits(const float* x, int* words, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bool is_positive = i < n && x[i] > 1e-7f;
    unsigned votes = __ballot_sync(0xffffffff, is_positive);
    if (i % 32 == 0 && i < n) words[i / 32] = votes;
}
