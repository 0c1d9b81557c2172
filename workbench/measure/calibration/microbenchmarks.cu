// Each kernel loads one part of a GPU and as little else as it can. A loop's cost is the
// difference between two numbers of turns, which leaves out the launch and a cold cache.
#define UNROLLED 16

enum Operation { FLOAT, INTEGER, DOUBLE, SPECIAL, CONVERSION, SHUFFLE };

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ unsigned scrambled(unsigned x) {
    x *= 0x9E3779B1u;
    return (x ^ x >> 15) * 0x85EBCA77u >> 4;
}

// Inline PTX, so that the compiler can neither merge the steps nor choose other instructions.
template <int OPERATION> __device__ void step(float& x, double& wide, float a) {
    unsigned& bits = reinterpret_cast<unsigned&>(x);
    if (OPERATION == FLOAT) asm volatile("fma.rn.f32 %0, %0, %1, 0f3F800000;" : "+f"(x) : "f"(a));
    if (OPERATION == INTEGER) asm volatile("shf.l.wrap.b32 %0, %0, %0, %0;" : "+r"(bits));
    if (OPERATION == DOUBLE) asm volatile("fma.rn.f64 %0, %0, %1, %1;" : "+d"(wide) : "d"((double)a));
    if (OPERATION == SPECIAL) asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    if (OPERATION == CONVERSION) asm volatile("cvt.rzi.s32.f32 %0, %1;" : "=r"(bits) : "f"(x));
    if (OPERATION == SHUFFLE) x = __shfl_xor_sync(0xffffffff, x, 1);
}

// Many independent chains show a unit's rate, and one chain shows its latency.
template <int OPERATION, int CHAINS> __global__ void operate(float* sink, float a, int turns) {
    float x[CHAINS];
    double wide[CHAINS];
    for (int c = 0; c < CHAINS; ++c) wide[c] = x[c] = threadIdx.x + c;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int k = 0; k < UNROLLED * CHAINS; ++k) step<OPERATION>(x[k % CHAINS], wide[k % CHAINS], a);
    }
    float sum = 0.0f;
    for (int c = 0; c < CHAINS; ++c) sum += OPERATION == DOUBLE ? (float)wide[c] : x[c];
    sink[thread_number()] = sum;
}

// Each step is a 16 x 8 x 16 product of halves, which a T4 takes in two parts.
template <int CHAINS> __global__ void multiply_tiles(float* sink, unsigned a, int turns) {
    float d[CHAINS][4] = {};
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int k = 0; k < UNROLLED * CHAINS; ++k) {
            float* c = d[k % CHAINS];
#if __CUDA_ARCH__ >= 800
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                         "{%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
                         : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a));
#else
            for (int part = 0; part < 2; ++part)
                asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                             "{%4, %4}, {%4}, {%0, %1, %2, %3};"
                             : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a));
#endif
        }
    }
    float sum = 0.0f;
    for (int c = 0; c < CHAINS; ++c) sum += d[c][0] + d[c][1] + d[c][2] + d[c][3];
    sink[thread_number()] = sum;
}

// Every word holds its own address, so each load waits for the one before it in its chain.
template <int CHAINS> __global__ void load_shared(float* sink, int turns) {
    __shared__ unsigned words[256 * CHAINS];
    unsigned at[CHAINS];
    for (int c = 0; c < CHAINS; ++c) {
        unsigned* word = &words[256 * c + threadIdx.x];
        *word = at[c] = __cvta_generic_to_shared(word);
    }
    __syncthreads();
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int k = 0; k < UNROLLED * CHAINS; ++k)
            asm volatile("ld.volatile.shared.u32 %0, [%0];" : "+r"(at[k % CHAINS]));
    }
    unsigned sum = 0;
    for (int c = 0; c < CHAINS; ++c) sum += at[c];
    sink[thread_number()] = sum;
}

// All the lanes of a warp add to one word.
template <class T> __global__ void add_shared(float* sink, int turns) {
    __shared__ T totals[32];
    if (threadIdx.x < 32) totals[threadIdx.x] = 0;
    __syncthreads();
    // The compiler must not see that the lanes agree, or it would add them up beforehand.
    T* total = &totals[threadIdx.x / 32 + (turns < 0) * threadIdx.x];
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) atomicAdd(total, T(threadIdx.x));
    __syncthreads();
    sink[thread_number()] = *total;
}

__global__ void wait_at_barriers(int turns) {
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int k = 0; k < UNROLLED; ++k) __syncthreads();
    }
}

__global__ void count_cycles(int turns) {
    long long start = clock64();
    while (clock64() - start < turns) {}
}

__global__ void do_nothing() {}

// One thread follows a chain of indices.
__global__ void chase(const unsigned* next, float* sink, int turns) {
    unsigned at = 0;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
        for (int k = 0; k < UNROLLED; ++k) at = next[at];
    }
    *sink = at;
}

__global__ void copy(const float4* from, float4* to) { to[thread_number()] = from[thread_number()]; }

enum Access { LOAD, STORE, ATOMIC };

// Runs of LANES lanes take consecutive items, at scattered places among `mask + 1`. L1 is bypassed.
template <class T, int ACCESS, int LANES>
__global__ void scatter(T* items, float* sink, unsigned mask, int turns) {
    unsigned run = thread_number() / LANES, runs = gridDim.x * blockDim.x / LANES;
    float sum = 0.0f;
#pragma unroll 8
    for (int turn = 0; turn < turns; ++turn, run += runs) {
        T* item = &items[scrambled(run) * LANES + threadIdx.x % LANES & mask];
        if (ACCESS == LOAD) {
            T value = __ldcg(item);
            for (int k = 0; k < sizeof(T) / 4; ++k) sum += reinterpret_cast<float*>(&value)[k];
        }
        if (ACCESS == STORE) *item = T{};
        if constexpr (ACCESS == ATOMIC) atomicAdd(item, T(1));
    }
    sink[thread_number()] = sum;
}
