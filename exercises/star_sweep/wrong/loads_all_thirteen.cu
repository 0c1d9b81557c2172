// Fails: global_load_requests. Nothing is kept from one plane to the next.
constexpr int PLANES = 16;

__constant__ float weights[3];

struct Box {
    const float* cells;
    int depth, rows, cols;

    __device__ float at(int z, int y, int x) const {
        bool is_inside = z >= 0 && z < depth && y >= 0 && y < rows && x >= 0 && x < cols;
        return is_inside ? cells[(z * rows + y) * cols + x] : 0.0f;
    }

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
    for (int z = first; z < min(first + PLANES, depth); ++z) {
        float sum = weights[0] * box.at(z, y, x);
        for (int d = 1; d <= 2; ++d) {
            sum += weights[d] * (box.at(z - d, y, x) + box.at(z + d, y, x) + box.ring(z, y, x, d));
        }
        out[(z * rows + y) * cols + x] = sum;
    }
}
