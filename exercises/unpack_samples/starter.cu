__global__ void unpack_samples(const unsigned char* packed, float* y, float scale, int n) {
    // Find the bytes of this thread's sample, and put it together.
}
