// A reduction on the CPU's threads.
#pragma once

#include <atomic>
#include <gridstride/detail/cpu_loop.hpp>
#include <gridstride/detail/fold_order.hpp>
#include <iterator>
#include <memory>

namespace gridstride::detail {

// Joins `count` values to the lanes in turn. The lanes advance together, so that memory is read in
// order and the joins are vectorised.
template <class Reducer>
[[gnu::always_inline]] inline void join_to_lanes(const Reducer& by, result_of<Reducer> (&lanes)[warp],
                                                 const result_of<Reducer>* values, std::uint64_t count) {
    for (; count >= warp; count -= warp, values += warp) {
        for (unsigned lane = 0; lane < warp; lane++)
            lanes[lane] = folding<Reducer>::join(by, lanes[lane], values[lane]);
    }
    for (unsigned lane = 0; lane < count; lane++)
        lanes[lane] = folding<Reducer>::join(by, lanes[lane], values[lane]);
}

// Folds a strip or a group. Where `count` is a constant, the lanes stay in registers.
template <class Reducer>
[[gnu::always_inline]] inline result_of<Reducer> fold_values(const Reducer& by,
                                                             const result_of<Reducer>* values,
                                                             std::uint64_t count) {
    result_of<Reducer> lanes[warp];
    std::fill(std::begin(lanes), std::end(lanes), folding<Reducer>::identity(by));
    join_to_lanes(by, lanes, values, count);
    return fold_lanes(by, lanes);
}

// Folds a level's results down to one, and overwrites them.
template <class Reducer>
result_of<Reducer> fold_levels(const Reducer& by, result_of<Reducer>* partials, std::uint64_t count) {
    for (; count > 1; count = parts_of(count, fold_width)) {
        for (std::uint64_t first = 0; first < count; first += fold_width) {
            partials[first / fold_width] =
                fold_values(by, partials + first, std::min(count - first, fold_width));
        }
    }
    return partials[0];
}

// How many strips of a group have been folded.
struct alignas(64) group_progress {
    std::atomic<std::uint64_t> done{0};
};

// Counts the strips from `first` up to `end` as folded, and folds each group that they complete into its
// place after the `count` strips' results. So the first level needs no barrier, and no one thread has to
// fetch every strip's result from the others' caches.
template <class Reducer>
void fold_finished_groups(const Reducer& by, result_of<Reducer>* partials, std::uint64_t count,
                          group_progress* progress, std::uint64_t first, std::uint64_t end) {
    for (std::uint64_t group = first / fold_width; group * fold_width < end; group++) {
        const std::uint64_t start = group * fold_width, width = std::min(count - start, fold_width);
        const std::uint64_t own = std::min(end, start + width) - std::max(first, start);
        if (own == width || progress[group].done.fetch_add(own, std::memory_order_acq_rel) + own == width) {
            partials[count + group] = fold_values(by, partials + start, width);
        }
    }
}

// Writes the results of the strips from `first` up to `end` to their places in `partials`.
//
// The body fills a batch of values in one plain loop, and those are then folded.
template <class Reducer, class Body>
[[gnu::always_inline]] inline void fold_strips(const Reducer& by, const Body& body, const strips& cut,
                                               std::uint64_t first, std::uint64_t end,
                                               result_of<Reducer>* partials) {
    using result = result_of<Reducer>;
    using types = indices_of<Body>;
    constexpr std::uint64_t batch = sizeof(result) <= 32 ? 8 * warp : warp;
    const std::uint64_t len = cut.len, end_item = std::min(end * len, cut.items);
    result values[batch], lanes[warp];
    result* next = partials + first;
    std::uint64_t folded = first * len;
    const auto fold_up_to = [&](std::uint64_t stop) {
        for (; len == warp && folded + warp <= stop; folded += warp) {
            *next++ = fold_values(by, values + folded % batch, warp);
        }
        while (folded < stop) {
            const std::uint64_t done = folded & (len - 1), count = std::min(stop - folded, len - done);
            if (done == 0) std::fill(std::begin(lanes), std::end(lanes), folding<Reducer>::identity(by));
            join_to_lanes(by, lanes, values + folded % batch, count);
            folded += count;
            if (done + count == len || folded == end_item) *next++ = fold_lanes(by, lanes);
        }
    };
    const auto run = [&](const point index, std::uint64_t item, std::uint64_t count) {
        result* const own = values + item % batch;
        const auto most = static_cast<typename types::offset>(count);
        for (typename types::offset ahead = 0; ahead < most; ahead++) {
            own[ahead] = value_at<Reducer>(body, index, item, ahead);
        }
        if ((item + count) % batch == 0 || item + count == end_item) fold_up_to(item + count);
    };
    for_each_run<types::rank, batch>(cut.whole, first * len, end_item, run);
}

template <class Reducer, class Body>
result_of<Reducer> reduce_on_cpu(const Reducer& by, const Body& shared, const region& whole) {
    using result = result_of<Reducer>;
    const strips cut(whole);
    if (cut.items == 0) return folding<Reducer>::identity(by);
    const std::uint64_t groups = parts_of(cut.count, fold_width);
    const std::unique_ptr<result[]> partials(new result[cut.count + groups]);
    const std::unique_ptr<group_progress[]> progress(new group_progress[groups]);
    const auto work = [cut, body = captured<Body>{shared}, reducer = captured<Reducer>{by},
                       to = partials.get(), counts = progress.get()](std::uint64_t first, std::uint64_t end) {
        local_copy<Body> own_body = body.value;
        local_copy<Reducer> own_reducer = reducer.value;
        fold_strips(own_reducer, own_body, cut, first, end, to);
        if (cut.count > 1) fold_finished_groups(own_reducer, to, cut.count, counts, first, end);
    };
    parallel_for(cut.count, work);
    return cut.count == 1 ? partials[0] : fold_levels(by, &partials[cut.count], groups);
}

}  // namespace gridstride::detail
