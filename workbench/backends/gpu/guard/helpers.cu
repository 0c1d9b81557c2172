// Functions that guarded code calls off its fast path. records.py mirrors State and Record.

typedef unsigned long long u64;

struct Extent {
    u64 start, size;
};

struct State {
    volatile unsigned* fault_flag;  // In host memory, so that a clean launch needs no copy back.
    const Extent* tensors;          // Sorted, and not overlapping.
    u64 tensor_count;
    u64 timeout;                    // Nanoseconds.
    u64 max_depth;
    u64 deadline;                   // 0 until the first thread reads the clock.
    u64 has_timed_out;
};

// Each word of `first` has a thread's rank above 24 bits of its details. Taking the maximum of each
// thus leaves the details of the lowest-numbered thread, with no lock.
struct Record {
    u64 threads;
    u64 first[4];
};

struct Variable {
    u64 start;
    unsigned size, space;  // Each space is one bit.
};

// A function's variables. They are numbered from 1 across all frames.
struct Frame {
    const Frame* caller;
    unsigned first_number, count;
    Variable variables[1];
};

extern __device__ State wb_guard_state;
extern __device__ Record wb_guard_records[];

constexpr int DETAIL_BITS = 24;
constexpr u64 DETAIL_MASK = (1ull << DETAIL_BITS) - 1;
constexpr u64 LAST_THREAD = (1ull << (64 - DETAIL_BITS)) - 2;
constexpr unsigned ITERATIONS_BETWEEN_CHECKS = 1024;
// After the deadline each iteration is recorded for this long, to see which loops still run.
constexpr u64 GRACE = 50'000'000;
// An access further than this from every variable was not meant for one.
constexpr u64 NEAR = 1 << 16;

static __device__ __forceinline__ u64 now() {
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

static __device__ __forceinline__ u64 rank() {
    u64 block = (u64(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    return ~min(block * (blockDim.x * blockDim.y * blockDim.z) + thread, LAST_THREAD) << DETAIL_BITS;
}

static __device__ __forceinline__ u64 load_volatile(const u64& word) {
    return *static_cast<const volatile u64*>(&word);
}

static __device__ __forceinline__ void record(unsigned site, u64 value, unsigned variable) {
    Record& own = wb_guard_records[site];
    if (atomicAdd(&own.threads, 1) == 0) *wb_guard_state.fault_flag = 1;
    u64 details[4] = {value, value >> DETAIL_BITS, value >> 2 * DETAIL_BITS, variable};
    for (int k = 0; k < 4; k++) atomicMax(own.first + k, rank() | (details[k] & DETAIL_MASK));
}

// An offset from 0 up to `limit` is in bounds, and so was misaligned. The site before counts those.
extern "C" __device__ void wb_guard_fault(unsigned site, u64 value, long long limit) {
    record(site - (limit > 0 && value < limit), value, 0);
}

// Returns the iterations until the loop's next check of the clock, or 0 if the thread must exit.
extern "C" __device__ unsigned wb_guard_check_clock(unsigned site) {
    State& state = wb_guard_state;
    u64 time = now(), deadline = load_volatile(state.deadline);
    // Several threads may race to set the deadline, and any of their values will do.
    if (deadline == 0) *static_cast<volatile u64*>(&state.deadline) = time + state.timeout;
    if (deadline == 0 || time < deadline) return ITERATIONS_BETWEEN_CHECKS;
    bool in_grace = time < deadline + GRACE;
    Record& own = wb_guard_records[site];
    if ((in_grace || !load_volatile(state.has_timed_out)) && load_volatile(own.first[0]) < rank()) {
        atomicMax(own.first, rank());
        if (atomicAdd(&own.threads, 1) == 0) *state.fault_flag = 1;
        *static_cast<volatile u64*>(&state.has_timed_out) = 1;
    }
    return in_grace;
}

static __device__ __forceinline__ bool holds(Extent extent, u64 address, unsigned size) {
    return extent.size >= size && address - extent.start <= extent.size - size;
}

// For an address that cannot be traced to one argument or variable. Returns whether it is in any.
extern "C" __device__ unsigned wb_guard_search(unsigned site, u64 address, unsigned size,
                                               unsigned spaces, const Frame* frame) {
    bool is_aligned = (address & (size - 1)) == 0;
    const Extent* tensors = wb_guard_state.tensors;
    u64 low = 0, high = wb_guard_state.tensor_count;
    while (low < high) {
        u64 middle = (low + high) / 2;
        if (tensors[middle].start <= address) low = middle + 1;
        else high = middle;
    }
    bool is_inside = low && holds(tensors[low - 1], address, size);
    if (is_inside && is_aligned) return true;
    u64 least_distance = NEAR, value = address;
    unsigned nearest = 0;
    for (; frame; frame = frame->caller) {
        const Variable* variables = frame->variables;
#pragma unroll 1
        for (unsigned k = 0; k < frame->count; k++) {
            Variable variable = variables[k];
            if (variable.space & spaces)
                is_inside |= holds({variable.start, variable.size}, address, size);
            if (is_inside && is_aligned) return true;
            u64 offset = address - variable.start;
            u64 past_end = offset < variable.size ? 0 : offset - variable.size + 1;
            u64 distance = address < variable.start ? -offset : past_end;
            if (distance < least_distance) {
                least_distance = distance, value = offset, nearest = frame->first_number + k;
            }
        }
    }
    record(site - is_inside, value, nearest);
    return false;
}
