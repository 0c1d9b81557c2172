// Each thread slides a five-cell window of its own column along z, loading one new cell per plane.
constexpr int PLANES = 16;

__constant__ float weights[3];

struct Box {
    const float* cells;
    int depth, rows, cols;

    __device__ float at(int z, int y, int x) const {
        bool is_inside = z >= 0 && z < depth && y >= 0 && y < rows && x >= 0 && x < cols;
        return is_inside ? cells[(z * rows + y) * cols + x] : 0.0f;
    }

    // The sum of the four cells that are `d` away in the same plane.
    __device__ float ring(int z, int y, int x, int d) const {
        return at(z, y - d, x) + at(z, y + d, x) + at(z, y, x - d) + at(z, y, x + d);
    }
};

__global__ void star_sweep(const float* u, float* out, int depth, int rows, int cols) {
    Box box{u, depth, rows, cols};
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int first = blockIdx.z * PLANES;
    if (x >= cols || y >= rows) return;

    // The window shifts before each use, so it starts one plane early.
    float window[5];
    for (int k = 1; k < 5; ++k) window[k] = box.at(first - 3 + k, y, x);
    for (int z = first; z < min(first + PLANES, depth); ++z) {
        for (int k = 0; k < 4; ++k) window[k] = window[k + 1];
        window[4] = box.at(z + 2, y, x);
        float inner = window[1] + window[3] + box.ring(z, y, x, 1);
        float outer = window[0] + window[4] + box.ring(z, y, x, 2);
        out[(z * rows + y) * cols + x] =
            weights[0] * window[2] + weights[1] * inner + weights[2] * outer;
    }
}
