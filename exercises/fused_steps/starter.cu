__global__ void fused_steps(const float* u, float* out, int n, int steps) {
    // Load a tile with a wide halo, step it in shared memory, and store its middle.
}
