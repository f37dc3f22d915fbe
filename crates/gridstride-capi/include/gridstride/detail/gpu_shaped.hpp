// What one GPU thread does when blocks cover rectangles of the last two axes, so that a stencil finds its
// neighbours in the cache, and a transpose uses whole sectors on both sides.
#pragma once

#include <gridstride/detail/gpu_loop.hpp>

namespace gridstride::detail {

// The squares of 32 × 32 items that cover a box. Eight warps take each, whatever the block size.
struct tiling {
    static constexpr std::uint32_t side = 32, threads_per_tile = side * side / unrolled_items;

    divisor across;
    divisor down;
    std::uint32_t threads;
    // Threads across a warp, which the tuner sets: a power of two.
    std::uint32_t width = warp;

    // The region is one box.
    explicit tiling(const region& whole)
        : across(parts_of(whole.lens.on[3], side)),
          down(parts_of(whole.lens.on[2], side)),
          threads(static_cast<std::uint32_t>(count(whole) * threads_per_tile)) {}

    static std::uint64_t count(const region& whole) {
        const auto& lens = whole.lens.on;
        return lens[0] * lens[1] * parts_of(lens[2], side) * parts_of(lens[3], side);
    }

    // Whether a region is one box that fills a GPU with four items a thread, and nearly fills its tiles.
    static bool suits(const region& whole) {
        const std::uint64_t items = whole.items();
        return items >= 1 << 20 && items <= most_box_items && count(whole) * side * side <= items + items / 4;
    }
};

// A thread takes an item from each of four rows. `threads` is a multiple of 32.
template <class Body>
GRIDSTRIDE_FUNCTION inline void run_shaped(const Body& body, const box& part, const tiling& tiles,
                                           std::uint32_t thread, std::uint32_t threads) {
    constexpr unsigned rank = indices_of<Body>::rank;
    // A warp has 2^across columns and 2^down rows of threads. The tuner offers these two shapes.
    const std::uint32_t across = tiles.width <= 8 ? 3 : 5, down = 5 - across;
    GRIDSTRIDE_ON_GPU(unroll 1)
    for (; thread < tiles.threads; thread += threads) {
        const std::uint32_t lane = thread % warp, own_warp = thread % tiling::threads_per_tile / warp;
        std::uint32_t tile = thread / tiling::threads_per_tile;
        const std::uint32_t left = tiles.across.divide(tile),
                            top = rank == 2 ? tile : tiles.down.divide(tile);
        const std::uint32_t col =
            left * tiling::side + (own_warp << across) % tiling::side + (lane & ((1U << across) - 1));
        const std::uint32_t row =
            top * tiling::side + (own_warp >> down << down) * unrolled_items + (lane >> across);
        if (col >= part.lens[2].value) continue;

        point index{};
        if constexpr (rank >= 3) {
            index.on[1] =
                part.origin.on[1] + (rank == 3 ? tile : part.lens[0].divide(tile)) * part.steps.on[1];
            index.on[0] = part.origin.on[0] + tile * part.steps.on[0];
        }
        index.on[3] = part.origin.on[3] + col * part.steps.on[3];
        GRIDSTRIDE_ON_GPU(unroll)
        for (std::uint32_t step = 0; step < unrolled_items; step++) {
            const std::uint32_t own_row = row + (step << down);
            if (own_row >= part.lens[1].value) break;
            index.on[2] = part.origin.on[2] + own_row * part.steps.on[2];
            call_at(body, index, 0);
        }
    }
}

#ifdef __CUDACC__
template <class Body>
__global__ void shaped_kernel(const Body body, const box part, const tiling tiles) {
    follow_previous_kernel();
    run_shaped(body, part, tiles, blockIdx.x * blockDim.x + threadIdx.x, gridDim.x * blockDim.x);
}
#endif

}  // namespace gridstride::detail
