constexpr int THREADS = 256;
constexpr int TILE = 1024;
constexpr int DIGITS = 256;

__global__ void count_tile(const int* keys, int* counts, int n, int shift) {
    // Count this tile's digits, and write all 256 counts.
}

__global__ void scatter_tile(const int* keys, const int* values, int* new_keys, int* new_values,
                             const int* starts, int n, int shift) {
    // A key's place is its digit's start, plus the earlier keys of this tile with that digit.
}
