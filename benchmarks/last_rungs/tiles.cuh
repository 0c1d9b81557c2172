// Tiles of halves in shared memory, and the instructions that fill, read and multiply them.
// They need an A100 or newer.
#include <cuda_fp16.h>

// A row is cut into chunks of 8 halves, which the row's number shuffles. One chunk from each of
// eight rows, as ldmatrix reads them, then covers all the banks.
template <int COLS>
__device__ half* swizzled(half* tile, int row, int col) {
    return tile + row * COLS + (col ^ (row % 8 * 8));
}

__device__ unsigned shared_address(const half* pointer) {
    return __cvta_generic_to_shared(pointer);
}

__device__ void copy_chunk(half* to, const half* from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}

__device__ void commit_copies() { asm volatile("cp.async.commit_group;"); }

template <int STILL_IN_FLIGHT>
__device__ void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(STILL_IN_FLIGHT) : "memory");
}

template <int ROWS, int COLS, int THREADS>
__device__ void copy_tile(half* tile, const half* from, int stride) {
    int row = threadIdx.x * 8 / COLS, col = threadIdx.x * 8 % COLS;
#pragma unroll
    for (int down = 0; down < ROWS; down += THREADS * 8 / COLS) {
        copy_chunk(swizzled<COLS>(tile, row + down, col), from + (row + down) * stride + col);
    }
}

// Lanes 0 to 7 name the rows of the first 8 x 8 matrix, 8 to 15 those of the second, and so on.
__device__ void load_matrices(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row)));
}

__device__ void load_matrices_turned(unsigned (&to)[4], const half* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(shared_address(row)));
}

// Adds a product of 16 x 16 by 16 x 8. A lane has the sums of row lane / 4, at column lane % 4 * 2
// and the next, and then the same two from eight rows down.
__device__ void multiply_add(float (&sums)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ unsigned two_halves(float first, float second) {
    half2 pair = __floats2half2_rn(first, second);
    return reinterpret_cast<unsigned&>(pair);
}
