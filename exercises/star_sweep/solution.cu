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
    float two_below = box.at(first - 2, y, x);
    float below = box.at(first - 1, y, x);
    float here = box.at(first, y, x);
    float above = box.at(first + 1, y, x);
    for (int z = first; z < min(first + PLANES, depth); ++z) {
        float two_above = box.at(z + 2, y, x);
        float near = below + above + box.ring(z, y, x, 1);
        float far = two_below + two_above + box.ring(z, y, x, 2);
        out[(z * rows + y) * cols + x] = weights[0] * here + weights[1] * near + weights[2] * far;
        // Oldest first, so that no value is overwritten before it has been passed on.
        two_below = below;
        below = here;
        here = above;
        above = two_above;
    }
}
