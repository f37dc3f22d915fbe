// What one GPU thread does in a wrapped loop. It takes its position as a value, so a host can run it too.
#pragma once

#include <gridstride/detail/gpu_launch.hpp>
#include <gridstride/detail/region.hpp>

namespace gridstride::detail {

inline constexpr std::uint32_t unrolled_items = 4;

// With at most this many items in a launch, an index plus a grid's stride fits in 32 bits.
inline constexpr std::uint64_t most_box_items = std::uint64_t{1} << 30;

// Divides numbers below 2^31 by multiplying with a reciprocal.
struct divisor {
    std::uint32_t value;
    // With this, a remainder is one multiply-add.
    std::uint32_t negated;
    std::uint32_t shift = 0;
    std::uint32_t reciprocal;

    explicit divisor(std::uint64_t by) : value(static_cast<std::uint32_t>(by)), negated(0U - value) {
        while (std::uint64_t{1} << shift < by) shift++;
        reciprocal = static_cast<std::uint32_t>(((std::uint64_t{1} << (31 + shift)) + by - 1) / by);
    }

    // Returns the remainder, and leaves the quotient in `number`.
    GRIDSTRIDE_FUNCTION std::uint32_t divide(std::uint32_t& number) const {
        const std::uint32_t whole = number;
#ifdef __CUDA_ARCH__
        number = __umulhi(whole << 1, reciprocal) >> shift;
#else
        number = static_cast<std::uint32_t>(std::uint64_t{whole << 1} * reciprocal >> 32) >> shift;
#endif
        return whole + number * negated;
    }
};

// The part of a region that one launch covers.
struct box {
    point origin;
    point steps;
    std::uint32_t items;
    // The lengths of all axes but the first.
    divisor lens[most_axes - 1];
};

// Halves a region that is not empty until each part has at most `most` items.
template <class Visit>
void for_each_box(const region& whole, std::uint64_t most, const Visit& visit) {  // NOLINT(misc-no-recursion)
    const auto& lens = whole.lens.on;
    if (whole.items() <= most) {
        visit(box{whole.origin,
                  whole.steps,
                  static_cast<std::uint32_t>(whole.items()),
                  {divisor(lens[1]), divisor(lens[2]), divisor(lens[3])}});
        return;
    }
    unsigned at = 0;
    while (lens[at] == 1) at++;
    region front = whole, back = whole;
    // A row is cut at a multiple of `most`, so that both halves stay aligned.
    front.lens.on[at] = at == last_axis ? (lens[at] / 2 + most - 1) / most * most : lens[at] / 2;
    back.origin.on[at] += front.lens.on[at] * whole.steps.on[at];
    back.lens.on[at] -= front.lens.on[at];
    for_each_box(front, most, visit);
    for_each_box(back, most, visit);
}

struct located {
    point index;
    // Items before it in its row.
    std::uint32_t col;
};

template <unsigned Rank, bool IsAdjacent>
GRIDSTRIDE_FUNCTION inline located locate(const box& part, std::uint32_t item) {
    located found{};
    GRIDSTRIDE_ON_GPU(unroll)
    for (unsigned done = 0; done < Rank; done++) {
        const unsigned at = last_axis - done;
        const std::uint32_t place = done == Rank - 1 ? item : part.lens[at - 1].divide(item);
        if (done == 0) found.col = place;
        found.index.on[at] = part.origin.on[at] + place * (IsAdjacent && done == 0 ? 1 : part.steps.on[at]);
    }
    return found;
}

// A warp takes `Items` × 32 neighbouring items a step. Each thread's are a fixed 32 apart whatever the
// block size, so the compiler can start all of their loads before the first store. `threads` is a
// multiple of 32. With several `Items`, the last axis has a step of 1.
template <std::uint32_t Items, class Body>
GRIDSTRIDE_FUNCTION inline void run_thread(const Body& body, const box& part, std::uint32_t thread,
                                           std::uint32_t threads) {
    constexpr unsigned rank = indices_of<Body>::rank;
    constexpr bool is_adjacent = Items > 1;
    const std::uint32_t start = Items == 1 ? thread : thread / warp * warp * Items + thread % warp;
    GRIDSTRIDE_ON_GPU(unroll 1)
    for (std::uint32_t first = start; first < part.items; first += threads * Items) {
        const located at = locate<rank, is_adjacent>(part, first);
        if (Items == 1 || at.col + (Items - 1) * warp < part.lens[last_axis - 1].value) {
            GRIDSTRIDE_ON_GPU(unroll)
            for (std::uint32_t step = 0; step < Items; step++) {
                call_at(body, at.index, static_cast<typename indices_of<Body>::offset>(step) * int{warp});
            }
        } else {
            GRIDSTRIDE_ON_GPU(unroll 1)
            for (std::uint32_t item = first; item < first + Items * warp && item < part.items; item += warp) {
                call_at(body, locate<rank, is_adjacent>(part, item).index, 0);
            }
        }
    }
}

#ifdef __CUDACC__
template <std::uint32_t Items, class Body>
__global__ void loop_kernel(const Body body, const box part) {
    follow_previous_kernel();
    run_thread<Items>(body, part, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}
#endif

}  // namespace gridstride::detail
