// A wrapped loop whose body returns values, which are joined into one.
#pragma once

#include <gridstride/detail/cpu_reduce.hpp>
#include <gridstride/detail/gpu_reduce.hpp>
#include <gridstride/loop.hpp>

namespace gridstride {
namespace detail {

// Leaves out the overloads whose reducer would be something else, such as a label or a range.
template <class T, class = void>
inline constexpr bool is_reducer = false;
template <class T>
inline constexpr bool is_reducer<T, std::void_t<decltype(std::declval<const T&>().identity())>> = true;
template <class... Ts>
inline constexpr bool is_reducer<several<Ts...>> = (is_reducer<Ts> && ...);

template <class Reducer>
using if_reducer = std::enable_if_t<is_reducer<Reducer>, int>;

// Where a result is stored. A literal 0 does not convert to it, and so stays the default stream.
template <class Result>
struct destination {
    template <class T, std::enable_if_t<std::is_same_v<T, Result>, int> = 0>
    destination(T* pointer) : at(pointer) {
        if (at == nullptr) refuse("the pointer for a reduction's result is null");
    }

    Result* at;
};

template <class Reducer>
using destination_for = destination<result_of<Reducer>>;

}  // namespace detail

inline namespace GRIDSTRIDE_COMPILER {

// Joins what `body` returns for every index, and waits for the result. The label is optional.
//
// The order of the joins depends only on the number of items, so no tuning changes the result's bits.
template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
[[nodiscard]] detail::result_of<Reducer> reduce_auto(detail::label name,
                                                     const detail::range_for<Body>& indices,
                                                     const Reducer& by, const Body& body,
                                                     [[maybe_unused]] stream on = {}) {
    const detail::region whole = detail::region_for<Body>(indices);
    const detail::profiler_range profiled(name);
#ifdef __CUDACC__
    if (detail::enter_gpu()) return detail::reduce_on_gpu(name, by, body, whole, on);
#endif
    return detail::reduce_on_cpu(by, body, whole);
}

// Stores the result in memory that loops can reach. With a queue or a stream it does not wait.
template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
void reduce_auto(detail::label name, const detail::range_for<Body>& indices, const Reducer& by,
                 const Body& body, detail::destination_for<Reducer> result, [[maybe_unused]] stream on = {}) {
    const detail::region whole = detail::region_for<Body>(indices);
    const detail::profiler_range profiled(name);
#ifdef __CUDACC__
    if (detail::enter_gpu()) {
        detail::store_on_gpu(name, by, body, whole, result.at, on);
        return detail::finish(on);
    }
#endif
    *result.at = detail::reduce_on_cpu(by, body, whole);
}

template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
[[nodiscard]] detail::result_of<Reducer> reduce_auto(const detail::range_for<Body>& indices,
                                                     const Reducer& by, const Body& body, stream on = {}) {
    return gridstride::reduce_auto(detail::default_label<Body>(), indices, by, body, on);
}

template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
void reduce_auto(const detail::range_for<Body>& indices, const Reducer& by, const Body& body,
                 detail::destination_for<Reducer> result, stream on = {}) {
    gridstride::reduce_auto(detail::default_label<Body>(), indices, by, body, result, on);
}

// Says how `reduce_auto` would run, and launches nothing.
template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
std::string explain(detail::label name, const detail::range_for<Body>& indices, const Reducer& /*by*/,
                    const Body& /*body*/) {
    const detail::region whole = detail::region_for<Body>(indices);
#ifdef __CUDACC__
    if (whole.items() > 0 && detail::enter_gpu()) {
        return detail::reduction_for<Reducer, Body>(name, detail::strips(whole), {}).explain();
    }
#endif
    return detail::explain_on_cpu(name, whole, detail::threads_name());
}

template <class Reducer, class Body, detail::if_reducer<Reducer> = 0>
std::string explain(const detail::range_for<Body>& indices, const Reducer& by, const Body& body) {
    return gridstride::explain(detail::default_label<Body>(), indices, by, body);
}

}  // namespace GRIDSTRIDE_COMPILER
}  // namespace gridstride
