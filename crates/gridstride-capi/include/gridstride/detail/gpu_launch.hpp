// Hands the program's own GPU functions to the tuner.
#pragma once

#include <atomic>
#include <gridstride/detail/label.hpp>
#include <gridstride/device.hpp>
#include <memory>

namespace gridstride::detail {

#ifdef __CUDACC__
// Set by the first allocation of managed memory.
inline std::atomic<bool> has_managed_memory{false};

// The handle of a `__global__` function in the current context.
template <class... Parameters>
void* function_of(void (*kernel)(Parameters...)) {
    cudaFunction_t function = nullptr;
    check("cudaGetFuncBySymbol", cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(kernel)));
    return function;
}

// Each of our kernels starts with this, so that it can be started while the previous one is finishing.
//
// None lets the next one start any earlier than its own blocks end. That gained nothing on an H100, and
// blocks that only wait would keep other streams' work off the GPU.
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline std::uint64_t context_id() {
    std::uint64_t id = 0;
    check(gridstride_context_id(&id));
    return id;
}

// The handle of one kernel in the context where a thread last used it, since CUDA is slow to look it up.
class known_function {
public:
    template <class... Parameters>
    void* of(void (*kernel)(Parameters...), std::uint64_t context) {
        if (context != context_ || context == no_context) {
            handle_ = function_of(kernel);
            context_ = context;
        }
        return handle_;
    }

private:
    static constexpr std::uint64_t no_context = UINT64_MAX;

    std::uint64_t context_ = no_context;
    void* handle_ = nullptr;
};

struct tuned_loop {
    gridstride_loop loop{};
    gridstride_loop_details details{};

    // The program's own kernel.
    template <class... Parameters>
    tuned_loop(void (*kernel)(Parameters...), label name, stream on)
        : tuned_loop(reinterpret_cast<const void*>(kernel), function_of(kernel), name, on) {}

    // One of ours, which starts with `follow_previous_kernel`.
    template <class... Parameters>
    tuned_loop(void (*kernel)(Parameters...), known_function& known, std::uint64_t context, label name,
               stream on)
        : tuned_loop(reinterpret_cast<const void*>(kernel), known.of(kernel, context), name, on) {
        details.is_dependent = true;
    }

    void launch(void** arguments) const { check(gridstride_loop_launch_with(&loop, &details, arguments)); }

    [[nodiscard]] std::string explain() const {
        return text_from(gridstride_loop_explain_with, &loop, &details);
    }

private:
    tuned_loop(const void* symbol, void* function, label name, stream on) {
        loop.name = name.text();
        loop.symbol = symbol;
        loop.scalar = function;
        loop.stream = on.handle();
        details.scalar_items = 1;
        details.has_managed_memory = has_managed_memory.load(std::memory_order_relaxed);
    }
};

// Refuses a body that captures host memory, whose first use would cost the process its CUDA context.
template <class Body>
void check_captures(const Body& body, label name, stream on) {
    addresses found;
    closure<Body>::find_addresses(body, found);
    check(gridstride_loop_check_addresses(name.text(), found.each, found.count, on.handle()));
}

// CUDA takes pointers that are not `const`, though it only copies from them.
template <class T>
void* as_argument(const T& value) {
    return const_cast<T*>(std::addressof(value));
}

// A launch without a stream went to the default one, and returns when it is done.
inline void finish(stream on) {
    if (!on.is_given()) check(gridstride_stream_synchronize(nullptr));
}
#endif

}  // namespace gridstride::detail
