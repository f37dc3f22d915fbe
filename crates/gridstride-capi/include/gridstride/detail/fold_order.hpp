// The one order in which reductions fold, which is also that of Rust kernels.
//
// Items are cut into strips of `32 × steps`. Lane `l` of a strip's 32 folds items `l`, `l + 32`, ... in
// turn, and the lanes then fold as a tree. The strips' results fold in the same way, `fold_width` at a
// time, until one is left. Nothing here depends on a launch's shape or on the number of threads.
#pragma once

#include <algorithm>
#include <gridstride/detail/folding.hpp>
#include <gridstride/detail/region.hpp>

namespace gridstride::detail {

inline constexpr std::uint64_t fold_width = 1024;

// The strips of a region.
struct strips {
    region whole;
    std::uint64_t items;
    // Items in each: a power of two. Results depend on it, so it must never change.
    std::uint64_t len = warp;
    std::uint64_t count;

    explicit strips(const region& of) : whole(of), items(of.items()) {
        const std::uint64_t loads = parts_of(items, warp);
        const std::uint64_t filling = std::clamp<std::uint64_t>(loads >> 14, 1, 32);
        const std::uint64_t steps = std::min(std::max(filling, loads >> 19), std::uint64_t{1} << 31);
        while (len * 2 <= steps * warp) len *= 2;
        count = parts_of(items, len);
    }
};

// The item that is `ahead` of item number `item` in its row, as a result.
template <class Reducer, class Body>
GRIDSTRIDE_FUNCTION inline result_of<Reducer> value_at(const Body& body, const point& index,
                                                       std::uint64_t item,
                                                       typename indices_of<Body>::offset ahead) {
    static_assert(!std::is_void_v<decltype(call_at(body, index, ahead))>,
                  "a reduction's body returns a value");
    const std::uint64_t first = indices_of<Body>::rank == 1 ? index.on[last_axis] : item;
    const auto position = static_cast<std::int64_t>(first + static_cast<std::uint64_t>(ahead));
    return folding<Reducer>::lift(call_at(body, index, ahead), position);
}

template <class Reducer, class Body>
GRIDSTRIDE_FUNCTION inline result_of<Reducer> fold_item(const Reducer& by, const result_of<Reducer>& folded,
                                                        const Body& body, const point& index,
                                                        std::uint64_t item,
                                                        typename indices_of<Body>::offset ahead) {
    return folding<Reducer>::join(by, folded, value_at<Reducer>(body, index, item, ahead));
}

// One lane's part of a later level: every 32nd partial result from `first`, to the end of its group.
template <class Reducer>
GRIDSTRIDE_FUNCTION inline result_of<Reducer> fold_partials(const Reducer& by,
                                                            const result_of<Reducer>* partials,
                                                            std::uint64_t count, std::uint64_t first) {
    result_of<Reducer> folded = folding<Reducer>::identity(by);
    // A level is a few warps that only wait for memory, so a whole group has all of its loads in flight.
    if (sizeof folded <= 8 && first + fold_width - warp < count) {
        GRIDSTRIDE_ON_GPU(unroll)
        for (unsigned ahead = 0; ahead < fold_width; ahead += warp) {
            folded = folding<Reducer>::join(by, folded, partials[first + ahead]);
        }
        return folded;
    }
    const std::uint64_t end = count < first + fold_width ? count : first + fold_width;
    GRIDSTRIDE_ON_GPU(unroll 8)
    for (; first < end; first += warp) folded = folding<Reducer>::join(by, folded, partials[first]);
    return folded;
}

// Folds 32 lanes as a warp's shuffles do.
template <class Reducer>
result_of<Reducer> fold_lanes(const Reducer& by, result_of<Reducer> (&lanes)[warp]) {
    const auto halve = [&](auto distance) {
        for (unsigned lane = 0; lane < distance; lane++) {
            lanes[lane] = folding<Reducer>::join(by, lanes[lane], lanes[lane + distance]);
        }
    };
    // As constants, the distances let the compiler keep the lanes in vector registers.
    halve(std::integral_constant<unsigned, 16>());
    halve(std::integral_constant<unsigned, 8>());
    halve(std::integral_constant<unsigned, 4>());
    halve(std::integral_constant<unsigned, 2>());
    return folding<Reducer>::join(by, lanes[0], lanes[1]);
}

}  // namespace gridstride::detail
