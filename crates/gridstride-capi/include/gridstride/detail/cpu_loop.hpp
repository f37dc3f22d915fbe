// A wrapped loop on the CPU's threads.
#pragma once

#include <algorithm>
#include <gridstride/detail/region.hpp>
#include <gridstride/detail/threads.hpp>

namespace gridstride::detail {

// No store can change a local copy's captures, so the compiler may vectorise the loop.
template <class Body>
using local_copy =
    std::conditional_t<std::is_trivially_copyable_v<Body> && sizeof(Body) <= 1024, const Body, const Body&>;

// Lets a lambda capture a body or a reducer as a `local_copy`.
template <class T>
struct captured {
    local_copy<T> value;
};

// Cuts the items from `first` up to `end` into runs of adjacent indices, in row-major order, and calls
// `visit(index, item, count)` for each. No run crosses a multiple of `Most`.
//
// A range with a step has runs of one item. A second loop for it would be faster, but compilers inline
// a long body only if it is called from one place.
template <unsigned Rank, std::uint64_t Most, class Visit>
[[gnu::always_inline]] inline void for_each_run(const region whole, std::uint64_t first, std::uint64_t end,
                                                const Visit& visit) {
    point place = whole.place_of<Rank>(first);
    while (first < end) {
        point index = whole.index_at(place);
        const std::uint64_t row_end = std::min(end, first + whole.lens.on[last_axis] - place.on[last_axis]);
        while (first < row_end) {
            const std::uint64_t count =
                whole.has_adjacent_items() ? std::min(row_end - first, Most - first % Most) : 1;
            visit(index, first, count);
            index.on[last_axis] += count * whole.steps.on[last_axis];
            first += count;
        }
        place.on[last_axis] = 0;
        for (unsigned at = last_axis; at-- > most_axes - Rank && ++place.on[at] == whole.lens.on[at];) {
            place.on[at] = 0;
        }
    }
}

template <class Body>
void run_on_cpu(const Body& shared, const region& whole) {
    using types = indices_of<Body>;
    parallel_for(whole.items(),
                 [whole, held = captured<Body>{shared}](std::uint64_t first, std::uint64_t end) {
                     local_copy<Body> body = held.value;
                     const auto run = [&](const point index, std::uint64_t /*item*/, std::uint64_t count) {
                         const auto len = static_cast<typename types::offset>(count);
                         for (typename types::offset ahead = 0; ahead < len; ahead++)
                             call_at(body, index, ahead);
                     };
                     for_each_run<types::rank, std::uint64_t{1} << 30>(whole, first, end, run);
                 });
}

}  // namespace gridstride::detail
