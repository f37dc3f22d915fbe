#ifdef __NVCC__  // Keeps nvcc's errors here from being hidden: see detail/compiler.hpp.
# 3 __FILE__
#endif

// A reduction on a GPU: a tuned kernel in which each warp folds strips, and then a launch for each level.
#pragma once

#include <gridstride/detail/fold_order.hpp>
#include <gridstride/detail/gpu_launch.hpp>

namespace gridstride::detail {

// What one GPU thread folds of a strip. It takes its position as values, so a host can run it too.
template <class Reducer, class Body>
GRIDSTRIDE_FUNCTION inline result_of<Reducer> fold_lane(const Reducer& by, const Body& body,
                                                        const strips& cut, std::uint64_t strip,
                                                        unsigned lane) {
    using types = indices_of<Body>;
    constexpr int in_flight = 8;
    result_of<Reducer> folded = folding<Reducer>::identity(by);
    const std::uint64_t strip_end = (strip + 1) * cut.len,
                        end = strip_end < cut.items ? strip_end : cut.items;
    const std::uint64_t stride = warp * cut.whole.steps.on[last_axis];
    GRIDSTRIDE_ON_GPU(unroll 1)
    for (std::uint64_t item = strip * cut.len + lane; item < end;) {
        const point place = cut.whole.template place_of<types::rank>(item);
        point index = cut.whole.index_at(place);
        const std::uint64_t row_end = item + cut.whole.lens.on[last_axis] - place.on[last_axis];
        const std::uint64_t stop = row_end < end ? row_end : end;
        // These are a fixed distance apart, so their loads all start before the first is needed.
        GRIDSTRIDE_ON_GPU(unroll 1)
        while (cut.whole.has_adjacent_items() && item + std::uint64_t{warp} * (in_flight - 1) < stop) {
            GRIDSTRIDE_ON_GPU(unroll)
            for (int step = 0; step < in_flight; step++) {
                folded = fold_item(by, folded, body, index, item,
                                   static_cast<typename types::offset>(step) * int{warp});
            }
            item += std::uint64_t{warp} * in_flight;
            index.on[last_axis] += std::uint64_t{warp} * in_flight;
        }
        GRIDSTRIDE_ON_GPU(unroll 1)
        for (; item < stop; item += warp, index.on[last_axis] += stride) {
            folded = fold_item(by, folded, body, index, item, 0);
        }
    }
    return folded;
}

#ifdef __CUDACC__
// Lane 0 gets the result. The whole warp calls this.
template <class Reducer>
__device__ inline result_of<Reducer> fold_warp(const Reducer& by, result_of<Reducer> own) {
    constexpr std::size_t count = (sizeof own + 3) / 4;
#pragma unroll
    for (unsigned distance = warp / 2; distance > 0; distance /= 2) {
        unsigned words[count] = {};
        result_of<Reducer> other = own;
        memcpy(words, &own, sizeof own);
#pragma unroll
        for (std::size_t at = 0; at < count; at++) words[at] = __shfl_down_sync(~0U, words[at], distance);
        memcpy(static_cast<void*>(&other), words, sizeof other);
        own = folding<Reducer>::join(by, own, other);
    }
    return own;
}

template <class Reducer, class Body>
__global__ void strip_kernel(const Reducer by, const Body body, const strips cut,
                             result_of<Reducer>* partials) {
    follow_previous_kernel();
    const unsigned lane = threadIdx.x % warp, warps = blockDim.x / warp;
    for (std::uint64_t strip = std::uint64_t{blockIdx.x} * warps + threadIdx.x / warp; strip < cut.count;
         strip += std::uint64_t{gridDim.x} * warps) {
        const result_of<Reducer> folded = fold_warp(by, fold_lane(by, body, cut, strip, lane));
        if (lane == 0) partials[strip] = folded;
    }
}

// A block is one warp, and folds one group.
template <class Reducer>
__global__ void level_kernel(const Reducer by, const result_of<Reducer>* from, std::uint64_t count,
                             result_of<Reducer>* to) {
    follow_previous_kernel();
    const auto folded = fold_warp(by, fold_partials(by, from, count, blockIdx.x * fold_width + threadIdx.x));
    if (threadIdx.x == 0) to[blockIdx.x] = count == 0 ? folding<Reducer>::identity(by) : folded;
}

// Device memory for the work that is put on one stream while this lives.
template <class T>
class scratch {
public:
    scratch(std::uint64_t count, stream on) {
        if (count == 0) return;
        check(gridstride_scratch_new(static_cast<std::int64_t>(count), sizeof(T), alignof(T), on.handle(),
                                     &owner_, &address_));
    }
    ~scratch() { gridstride_scratch_free(owner_); }
    scratch(const scratch&) = delete;
    scratch& operator=(const scratch&) = delete;

    [[nodiscard]] T* data() const { return static_cast<T*>(address_); }

private:
    gridstride_scratch* owner_ = nullptr;
    void* address_ = nullptr;
};

// Device memory for partial results, and a place in host memory to which the last level writes.
template <class T>
class workspace {
public:
    workspace(std::uint64_t count, stream on) : on_(on) {
        check(gridstride_workspace_new(static_cast<std::int64_t>(count), sizeof(T), alignof(T), on.handle(),
                                       &owner_, &on_gpu_, &on_host_));
    }
    // After an exception, a pass may still be using the memory.
    ~workspace() {
        if (!is_done_) cudaStreamSynchronize(for_runtime(on_));
        gridstride_workspace_free(owner_);
    }
    workspace(const workspace&) = delete;
    workspace& operator=(const workspace&) = delete;

    [[nodiscard]] T* partials() const { return static_cast<T*>(on_gpu_); }
    [[nodiscard]] T* last() const { return static_cast<T*>(on_host_); }

    T wait() {
        check(gridstride_stream_synchronize(on_.handle()));
        is_done_ = true;
        return *last();
    }

private:
    stream on_;
    gridstride_workspace* owner_ = nullptr;
    void* on_gpu_ = nullptr;
    void* on_host_ = nullptr;
    bool is_done_ = false;
};

template <class Reducer, class Body>
tuned_loop reduction_for(label name, const strips& cut, stream on) {
    static thread_local known_function known;
    tuned_loop tuned(strip_kernel<Reducer, Body>, known, context_id(), name, on);
    tuned.loop.items = static_cast<std::int64_t>(cut.items);
    tuned.details.scalar_items = static_cast<std::uint32_t>(cut.len / warp);
    return tuned;
}

// Queues a level, which folds `count` results into `groups`.
template <class Reducer>
void launch_level(label name, const Reducer& by, const result_of<Reducer>* from, std::uint64_t count,
                  result_of<Reducer>* to, std::uint64_t groups, stream on) {
    static thread_local known_function known;
    tuned_loop level(level_kernel<Reducer>, known, context_id(), name, on);
    level.loop.is_thread_per_item = level.details.is_untuned = true;
    level.loop.block = warp;
    level.loop.items = static_cast<std::int64_t>(groups * warp);
    void* arguments[] = {as_argument(by), &from, &count, &to};
    level.launch(arguments);
}

// How many results all passes but the last leave.
inline std::uint64_t count_partials(const strips& cut) {
    std::uint64_t partials = 0;
    for (std::uint64_t count = cut.count; count > 1; count = parts_of(count, fold_width)) partials += count;
    return partials;
}

// Queues the passes. The result goes to `last`.
template <class Reducer, class Body>
void launch_passes(label name, const Reducer& by, const Body& body, const strips& cut,
                   result_of<Reducer>* partials, result_of<Reducer>* last, stream on) {
    result_of<Reducer>* from = cut.count > 1 ? partials : last;
    void* arguments[] = {as_argument(by), as_argument(body), as_argument(cut), &from};
    reduction_for<Reducer, Body>(name, cut, on).launch(arguments);
    // For no items, one level writes the identity.
    for (std::uint64_t count = cut.count, groups = 0; count != 1; count = groups) {
        groups = std::max<std::uint64_t>(parts_of(count, fold_width), 1);
        result_of<Reducer>* to = groups == 1 ? last : from + count;
        launch_level(name, by, from, count, to, groups, on);
        from = to;
    }
}

// Leaves the result in memory that the GPU can reach, and does not wait.
template <class Reducer, class Body>
void store_on_gpu(label name, const Reducer& by, const Body& body, const region& whole,
                  result_of<Reducer>* result, stream on) {
    const void* const address = result;
    check(gridstride_loop_check_addresses(name.text(), &address, 1, on.handle()));
    const strips cut(whole);
    if (cut.items > 0) check_captures(body, name, on);
    const scratch<result_of<Reducer>> memory(count_partials(cut), on);
    launch_passes(name, by, body, cut, memory.data(), result, on);
}

template <class Reducer, class Body>
result_of<Reducer> reduce_on_gpu(label name, const Reducer& by, const Body& body, const region& whole,
                                 stream on) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (on.is_given()) check("cudaStreamIsCapturing", cudaStreamIsCapturing(for_runtime(on), &status));
    if (status != cudaStreamCaptureStatusNone) {
        refuse(
            "a reduction in a capture cannot return its result; give reduce_auto a pointer to store it in");
    }
    const strips cut(whole);
    if (cut.items > 0) check_captures(body, name, on);
    workspace<result_of<Reducer>> memory(count_partials(cut), on);
    launch_passes(name, by, body, cut, memory.partials(), memory.last(), on);
    return memory.wait();
}
#endif

}  // namespace gridstride::detail
