__global__ void smooth_chunk(const float* piece, float* y, int first, int count, int radius, int n) {
    // Which element of the signal is this thread's, and where is that in piece?
}
