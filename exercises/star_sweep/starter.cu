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
    // Load the start of your column here.
    for (int z = first; z < min(first + PLANES, depth); ++z) {
        // Add the other twelve points, and pass the column's values along.
        out[(z * rows + y) * cols + x] = weights[0] * box.at(z, y, x);
    }
}
