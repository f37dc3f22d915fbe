#ifdef __NVCC__  // Keeps nvcc's errors here from being hidden: see detail/compiler.hpp.
# 3 __FILE__
#endif

// A loop wrapped in place: a tuned kernel under nvcc, and the CPU's threads under any other compiler.
#pragma once

#include <gridstride/detail/cpu_loop.hpp>
#include <gridstride/detail/gpu_launch.hpp>
#include <gridstride/detail/gpu_loop.hpp>
#include <gridstride/detail/gpu_shaped.hpp>
#include <string>

namespace gridstride {
namespace detail {

#ifdef __CUDACC__
template <class Body>
tuned_loop loop_for(label name, const region& whole, stream on) {
    static thread_local known_function scalar, unrolled, shaped;
    const std::uint64_t context = context_id();
    tuned_loop tuned(loop_kernel<1, Body>, scalar, context, name, on);
    if (whole.has_adjacent_items()) {
        tuned.loop.unrolled = unrolled.of(loop_kernel<unrolled_items, Body>, context);
        tuned.loop.unrolled_items = unrolled_items;
        if constexpr (indices_of<Body>::rank > 1) {
            if (tiling::suits(whole)) tuned.details.shaped = shaped.of(shaped_kernel<Body>, context);
        }
    }
    return tuned;
}
#endif

inline std::string explain_on_cpu(label name, const region& whole, const std::string& threads) {
    return name.text() + (": a loop over " + std::to_string(whole.items())) + " items on " + threads;
}

}  // namespace detail

inline namespace GRIDSTRIDE_COMPILER {

// Calls `body` once for every index, in any order and many at a time. The label is optional.
//
// Without a queue or a stream it returns when the loop is done. With one, on a GPU, it does not wait.
template <class Body>
void launch_auto(detail::label name, const detail::range_for<Body>& indices, const Body& body,
                 [[maybe_unused]] stream on = {}) {
    const detail::region whole = detail::region_for<Body>(indices);
    if (whole.items() == 0) return;
    const detail::profiler_range profiled(name);
#ifdef __CUDACC__
    if (detail::enter_gpu()) {
        detail::tuned_loop tuned = detail::loop_for<Body>(name, whole, on);
        detail::check_captures(body, name, on);
        detail::tiling tiles(tuned.details.shaped == nullptr ? detail::region() : whole);
        tuned.details.shaped_width = &tiles.width;
        detail::for_each_box(whole, detail::most_box_items, [&](detail::box part) {
            void* arguments[] = {detail::as_argument(body), &part, &tiles};
            tuned.loop.items = part.items;
            tuned.launch(arguments);
        });
        return detail::finish(on);
    }
#endif
    detail::run_on_cpu(body, whole);
}

template <class Body>
void launch_auto(const detail::range_for<Body>& indices, const Body& body, stream on = {}) {
    gridstride::launch_auto(detail::default_label<Body>(), indices, body, on);
}

// Says how `launch_auto` would run, and launches nothing.
template <class Body>
std::string explain(detail::label name, const detail::range_for<Body>& indices, const Body& /*body*/) {
    const detail::region whole = detail::region_for<Body>(indices);
#ifdef __CUDACC__
    if (whole.items() > 0 && detail::enter_gpu()) {
        detail::tuned_loop tuned = detail::loop_for<Body>(name, whole, {});
        tuned.loop.items = static_cast<std::int64_t>(std::min(whole.items(), detail::most_box_items));
        return tuned.explain();
    }
#endif
    return detail::explain_on_cpu(name, whole, detail::threads_name());
}

template <class Body>
std::string explain(const detail::range_for<Body>& indices, const Body& body) {
    return gridstride::explain(detail::default_label<Body>(), indices, body);
}

}  // namespace GRIDSTRIDE_COMPILER
}  // namespace gridstride
