// A CUDA program's own memory, streams, graphs and kernels. It needs a GPU.
#include <algorithm>
#include <test_kernels.hpp>

#include "check.hpp"

#define CUDA(call) CHECK((call) == cudaSuccess)

using gridstride::borrow;

constexpr int n = 1 << 22;

bool all_are(const float* on_gpu, float expected) {
    std::vector<float> host(n);
    CUDA(cudaDeviceSynchronize());
    CUDA(cudaMemcpy(host.data(), on_gpu, n * sizeof(float), cudaMemcpyDeviceToHost));
    return std::all_of(host.begin(), host.end(), [=](float value) { return value == expected; });
}

__global__ void add_strided(float* x, size_t len, double amount) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x)
        x[i] += amount;
}

__global__ void add_through_shared(float* x, int len) {
    extern __shared__ float slots[];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    slots[threadIdx.x] = 1;
    __syncthreads();
    if (i < len) x[i] += slots[blockDim.x - 1 - threadIdx.x];
}

void global_functions(float* x) {
    CUDA(cudaMemset(x, 0, n * sizeof(float)));
    for (int call = 0; call < 50; call++) {
        launch_auto(gridstride::grid_stride(add_strided, x, n, 2), n);
        launch_auto(gridstride::thread_per_item(add_through_shared, x, n).shared_bytes(0, sizeof(float)), n);
    }
    launch_auto(gridstride::thread_per_item(add_through_shared, x, n).block(96).shared_bytes(100'000), n);
    CHECK(all_are(x, 151));
    REFUSED("2048", launch_auto(gridstride::grid_stride(add_strided, x, n, 2).block(2048), n));
    CHECK(explain(gridstride::grid_stride(add_strided, x, n, 2), n).find("threads") != std::string::npos);
}

void lambdas_and_rust_kernels_keep_their_order(float* x, cudaStream_t stream) {
    const auto decrement = [=] GRIDSTRIDE_LOOP(int i) { x[i] -= 1; };
    gridstride::launch_auto(
        n, [=] GRIDSTRIDE_LOOP(int i) { x[i] = 1; }, stream);
    for (int call = 0; call < 50; call++) {
        // Without a stream, it waits for every stream.
        launch_auto(kernels::double_f32(borrow(x, n)), n,
                    call % 2 ? gridstride::stream(stream) : gridstride::stream());
        gridstride::launch_auto(n, decrement, stream);
    }
    CHECK(launch_auto(kernels::dot(borrow(x, n), borrow(x, n)), n, stream) == float(n));
    CHECK(all_are(x, 1));
}

__constant__ float amount_to_add;

__global__ void fill_late(float* x, float value) {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
    for (const long long start = clock64(); clock64() - start < 100'000;) continue;
    x[threadIdx.x] = value;
}

// A loop may start before the work in front of it ends, and must still see all that this writes.
void loops_follow_whatever_is_before_them(float* x, cudaStream_t stream) {
    constexpr int len = 256, rounds = 50;
    gridstride::buffer<float> sums(len), source(std::vector<float>(n, 3));
    float* sum = sums.pointer();
    const float* threes = source.pointer();
    cudaStream_t other = nullptr;
    cudaEvent_t filled = nullptr, used = nullptr;
    CUDA(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CUDA(cudaEventCreateWithFlags(&filled, cudaEventDisableTiming));
    CUDA(cudaEventCreateWithFlags(&used, cudaEventDisableTiming));
    CUDA(cudaDeviceSynchronize());
    float* last = x + n - len;
    const auto gather = [=] GRIDSTRIDE_LOOP(int i) {
#ifdef __CUDA_ARCH__
        sum[i] += last[len - 1 - i] + __ldg(last) + amount_to_add;
#else
        sum[i] += last[len - 1 - i];
#endif
    };
    const auto add = [&] { gridstride::launch_auto(len, gather, stream); };
    for (int round = 0; round < rounds; round++) {
        CUDA(cudaMemsetAsync(x, 0, n * sizeof(float), stream));
        add();
        fill_late<<<1, len, 0, stream>>>(last, 1);
        add();
        CUDA(cudaMemcpyAsync(x, threes, n * sizeof(float), cudaMemcpyDeviceToDevice, stream));
        add();
        CUDA(cudaEventRecord(used, stream));
        CUDA(cudaStreamWaitEvent(other, used));
        fill_late<<<1, len, 0, other>>>(last, 5);
        CUDA(cudaEventRecord(filled, other));
        CUDA(cudaStreamWaitEvent(stream, filled));
        add();
        gridstride::launch_auto(
            n, [=] GRIDSTRIDE_LOOP(int i) { x[i] = 7; }, stream);
        add();
        for (const float* amount : {threes, static_cast<const float*>(nullptr)}) {
            const float zero = 0;
            CUDA(cudaMemcpyToSymbolAsync(amount_to_add, amount == nullptr ? &zero : amount, sizeof zero, 0,
                                         cudaMemcpyDefault, stream));
            add();
        }
    }
    CUDA(cudaStreamSynchronize(stream));
    CHECK(sums.to_vector() == std::vector<float>(len, rounds * (2 * (1 + 3 + 5 + 3 * 7) + 3)));
    CUDA(cudaStreamDestroy(other));
}

void a_capture_holds(float* x, cudaStream_t stream) {
    CUDA(cudaMemsetAsync(x, 0, n * sizeof(float), stream));
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    size_t nodes = 0;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    gridstride::launch_auto(
        n, [=] GRIDSTRIDE_LOOP(int i) { x[i] += 1; }, stream);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphGetNodes(graph, nullptr, &nodes));
    CUDA(cudaGraphInstantiate(&replay, graph, 0));
    for (int run = 0; run < 3; run++) CUDA(cudaGraphLaunch(replay, stream));
    CHECK(nodes == 1 && all_are(x, 3));
}

void a_capture_holds_a_reduction(float* x, cudaStream_t stream) {
    gridstride::vector<double> total(1);
    const auto value = [=] GRIDSTRIDE_LOOP(int i) { return x[i]; };
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REFUSED("cannot return its result", gridstride::reduce_auto(n, gridstride::sum<double>{}, value, stream));
    gridstride::reduce_auto(n, gridstride::sum<double>{}, value, total.data(), stream);
    CUDA(cudaStreamEndCapture(stream, &graph));
    CUDA(cudaGraphInstantiate(&replay, graph, 0));
    for (int run = 0; run < 3; run++) CUDA(cudaGraphLaunch(replay, stream));
    CUDA(cudaStreamSynchronize(stream));
    CHECK(total[0] == 3.0 * n);
}

void host_memory_is_refused_and_the_context_lives() {
    int is_reachable = 0;
    CUDA(cudaDeviceGetAttribute(&is_reachable, cudaDevAttrPageableMemoryAccess, 0));
    std::vector<float> host(100, 1);
    float* at = host.data();
    const auto increment = [=] GRIDSTRIDE_LOOP(int i) { at[i] += 1; };
    if (is_reachable) {
        gridstride::launch_auto(100, increment);
    } else {
        REFUSED("std::vector", gridstride::launch_auto(100, increment));
    }
    CHECK(host[99] == (is_reachable ? 2 : 1));
    CUDA(cudaDeviceSynchronize());
}

// It comes last, since it ends the process's use of Rust kernels.
void a_reset_is_an_error() {
    CUDA(cudaDeviceReset());
    CUDA(cudaSetDevice(0));
    CHECK(gridstride_stream_synchronize(nullptr) != GRIDSTRIDE_STATUS_OK);
    CHECK(contains(gridstride_last_error(), "cudaDeviceReset"));
}

void pointers_are_checked(float* x) {
    REFUSED("is on a GPU; borrow it", launch_auto(kernels::double_f32({x, n}), n));
    REFUSED("its allocation ends after", borrow(x, 64 * n));
}

void ranges_past_32_bits() {
    const size_t len = (size_t{1} << 32) + 3;
    gridstride::buffer<unsigned char> bytes(len + 1);
    gridstride::vector<unsigned> wrong(1);
    unsigned char* at = bytes.pointer();
    unsigned* count = wrong.data();
    gridstride::launch_auto(len, [=] GRIDSTRIDE_LOOP(size_t i) { at[i] += 1; });
    gridstride::launch_auto(len, [=] GRIDSTRIDE_LOOP(size_t i) {
        if (at[i] != 1) *count = 1;
    });
    const auto byte = [=] GRIDSTRIDE_LOOP(size_t i) { return at[i]; };
    CHECK(gridstride::reduce_auto(len, gridstride::sum<size_t>{}, byte) == len);
    CHECK(wrong[0] == 0 && bytes.slice(len - 2, len + 1).to_vector() == std::vector<unsigned char>{1, 1, 0});
}

int main() {
    float* x = nullptr;
    cudaStream_t stream = nullptr;
    CUDA(cudaMalloc(&x, n * sizeof(float)));
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (failures > 0) return 1;
    global_functions(x);
    lambdas_and_rust_kernels_keep_their_order(x, stream);
    loops_follow_whatever_is_before_them(x, stream);
    pointers_are_checked(x);
    a_capture_holds(x, stream);
    a_capture_holds_a_reduction(x, stream);
    host_memory_is_refused_and_the_context_lives();
    ranges_past_32_bits();
    gridstride::synchronize();
    CHECK(all_are(x, 3));
    CUDA(cudaFree(x));
    CUDA(cudaGetLastError());
    a_reset_is_an_error();
    return verdict();
}
