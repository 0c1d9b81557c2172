// Prints the microseconds between events around copies, kernels, streams and graphs.
#include <cstdio>
#include <cstdlib>

constexpr int N = 1 << 22, CHUNKS = 4, CHUNK = N / CHUNKS;
constexpr size_t BYTES = N * sizeof(float);

__global__ void churn(float* x, int turns) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float value = x[i];
    for (int turn = 0; turn < turns; turn++) value = 0.5f * value + 1.0f;
    x[i] = value;
}

__global__ void gather(const float* x, float* y, int stride) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = x[i * stride];
}

// The last of REPEATS counts, since on a GPU the first ones warm it up.
template <class Work>
void show(const char* name, Work work) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    float milliseconds = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        cudaEventRecord(start);
        work();
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&milliseconds, start, stop);
    }
    printf("%s: %.3f\n", name, 1e3 * milliseconds);
}

int main() {
    float *pageable = (float*)calloc(N, sizeof(float)), *pinned, *x, *y;
    cudaMallocHost(&pinned, 2 * BYTES);
    cudaMalloc(&x, BYTES);
    cudaMalloc(&y, BYTES);
    for (int i = 0; i < N; i++) pinned[i] = pageable[i] = i % 7;
    cudaStream_t streams[CHUNKS];
    for (auto& stream : streams) cudaStreamCreate(&stream);
    const auto up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost;

    show("pageable up", [&] { cudaMemcpy(x, pageable, BYTES, up); });
    show("pageable down", [&] { cudaMemcpy(pageable, x, BYTES, down); });
    show("pinned up", [&] { cudaMemcpyAsync(x, pinned, BYTES, up); });
    show("fill", [&] { cudaMemset(y, 0, BYTES); });
    show("within the card", [&] { cudaMemcpy(y, x, BYTES, cudaMemcpyDeviceToDevice); });
    show("two up", [&] {
        cudaMemcpyAsync(x, pinned, BYTES, up, streams[0]);
        cudaMemcpyAsync(y, pinned, BYTES, up, streams[1]);
    });
    show("up and down", [&] {
        cudaMemcpyAsync(x, pinned, BYTES, up, streams[0]);
        cudaMemcpyAsync(pinned + N, y, BYTES, down, streams[1]);
    });
    show("in a row", [&] { gather<<<N / 32 / 256, 256>>>(x, y, 1); });
    show("strided", [&] { gather<<<N / 32 / 256, 256>>>(x, y, 32); });

    const auto pipeline = [&](float* host, int used) {
        for (int k = 0; k < CHUNKS; k++) {
            const cudaStream_t stream = streams[k % used];
            cudaMemcpyAsync(x + k * CHUNK, host + k * CHUNK, BYTES / CHUNKS, up, stream);
            churn<<<CHUNK / 256, 256, 0, stream>>>(x + k * CHUNK, TURNS);
            cudaMemcpyAsync(host + k * CHUNK, x + k * CHUNK, BYTES / CHUNKS, down, stream);
        }
    };
    show("pipeline in one stream", [&] { pipeline(pinned, 1); });
    show("pipeline in four", [&] { pipeline(pinned, CHUNKS); });
    show("pageable pipeline in one stream", [&] { pipeline(pageable, 1); });
    show("pageable pipeline in four", [&] { pipeline(pageable, CHUNKS); });

    const auto kernels = [&](int blocks, int turns, int used) {
        for (int k = 0; k < CHUNKS; k++) {
            churn<<<blocks, 256, 0, streams[k % used]>>>(x + k * CHUNK, turns);
        }
    };
    show("large kernels in one stream", [&] { kernels(CHUNK / 256, TURNS, 1); });
    show("large kernels in four", [&] { kernels(CHUNK / 256, TURNS, CHUNKS); });
    show("small kernels in one stream", [&] { kernels(1, 100000, 1); });
    show("small kernels in four", [&] { kernels(1, 100000, CHUNKS); });

    const auto tiny = [&] {
        for (int k = 0; k < 100; k++) churn<<<1, 32, 0, streams[0]>>>(x, 1);
    };
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    tiny();
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
    show("100 tiny kernels", tiny);
    show("a graph of those", [&] { cudaGraphLaunch(executable, streams[0]); });
}
