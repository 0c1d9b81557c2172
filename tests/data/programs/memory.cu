// Each kind of memory, and pointers that lead into it in roundabout ways.
#include <cstdio>
#include <vector>

__constant__ float taps[3] = {1, 1, 1};
__device__ int launches;
__managed__ int total = 100;

struct Matrix {
    int width;
    float* host;
    float* device;
};

struct Node {
    int value;
    Node* next;
};

__global__ void blur(const float* x, float* y) {
    int i = threadIdx.x;
    y[i] = taps[0] * x[i - 1] + taps[1] * x[i] + taps[2] * x[i + 1];
    if (i == 0) launches++;
}

__global__ void count_up(float* x, int n) {
    for (int i = threadIdx.x; i < n; i += blockDim.x) x[i] = i;
}

__global__ void add_to_total(const float* begin, const float* end) {
    if (begin + threadIdx.x < end) atomicAdd(&total, int(begin[threadIdx.x]));
}

__global__ void corner(Matrix matrix) { matrix.device[0] = matrix.device[matrix.width - 1]; }
__global__ void rows_plus_row(float** rows) { rows[blockIdx.x][threadIdx.x] += blockIdx.x + 1; }

__global__ void pitched(char* x, size_t pitch) {
    ((int*)(x + blockIdx.x * pitch))[threadIdx.x] *= 10;
}

__global__ void reverse_list(Node** head) {
    Node* done = nullptr;
    for (Node *node = *head, *next; node; done = node, node = next) {
        next = node->next;
        node->next = done;
    }
    *head = done;
}

int main() {
    float *x, *y, *pinned, first;
    cudaMalloc(&x, 10 * sizeof(float));
    cudaMallocManaged(&y, 8 * sizeof(float));
    cudaMallocHost(&pinned, 8 * sizeof(float));
    count_up<<<1, 4>>>(x, 10);
    const float weights[] = {10, 100};
    cudaMemcpyToSymbol(taps, weights, sizeof weights, sizeof(float));
    blur<<<1, 8>>>(x + 1, y);
    blur<<<1, 8>>>(x + 1, pinned);
    add_to_total<<<1, 32>>>(x + 5, x + 10);
    cudaDeviceSynchronize();
    int count;
    cudaMemcpyFromSymbol(&count, launches, sizeof count);
    printf("blur %g %g, launches %d, total %d\n", y[0], pinned[7], count, total);
    total = 1;
    add_to_total<<<1, 32>>>(x, x + 3);
    corner<<<1, 1>>>(Matrix{10, &first, x});
    cudaMemcpy(&first, x, sizeof first, cudaMemcpyDefault);
    printf("total %d, struct %g\n", total, first);

    std::vector<float*> rows(2);
    for (float*& row : rows) cudaMalloc(&row, 4 * sizeof(float));
    cudaMemset(rows[0], 0, 4 * sizeof(float));
    cudaMemcpy(rows[1], x + 2, 4 * sizeof(float), cudaMemcpyDeviceToDevice);
    float** table;
    cudaMalloc(&table, 2 * sizeof(float*));
    cudaMemcpy(table, rows.data(), 2 * sizeof(float*), cudaMemcpyHostToDevice);
    rows_plus_row<<<2, 4>>>(table);
    float* second;
    cudaMemcpy(&second, table + 1, sizeof second, cudaMemcpyDeviceToHost);
    cudaMemcpy(&first, second + 3, sizeof first, cudaMemcpyDeviceToHost);
    printf("table %g\n", first);

    int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
    char* padded;
    size_t pitch;
    cudaMallocPitch(&padded, &pitch, sizeof grid[0], 2);
    cudaMemcpy2D(padded, pitch, grid, sizeof grid[0], sizeof grid[0], 2, cudaMemcpyHostToDevice);
    pitched<<<2, 3>>>(padded, pitch);
    cudaMemcpy2D(grid, sizeof grid[0], padded, pitch, sizeof grid[0], 2, cudaMemcpyDeviceToHost);
    cudaMemcpy(x, grid[0], sizeof grid, cudaMemcpyHostToDevice);
    printf("pitch %zu, %d %d\n", pitch, grid[0][2], grid[1][0]);

    Node** head;
    cudaMallocManaged(&head, sizeof(Node*));
    *head = nullptr;
    for (int value = 1; value <= 3; value++) {
        Node* node;
        cudaMallocManaged(&node, sizeof(Node));
        *node = {value, *head};
        *head = node;
    }
    reverse_list<<<1, 1>>>(head);
    cudaDeviceSynchronize();
    for (Node* node = *head; node; node = node->next) printf("node %d\n", node->value);
    return cudaFreeHost(pinned) || cudaFree(y) || cudaFree(nullptr) || cudaGetLastError();
}
// Prints:
// blur 210 987, launches 2, total 135
// total 4, struct 9
// table 7
// pitch 512, 30 40
// node 1
// node 2
// node 3
