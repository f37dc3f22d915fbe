// Shares work among the CPU's threads: the program's own where it uses OpenMP, and else gridstride's.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <gridstride/error.hpp>
#include <string>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace gridstride::detail {

// Work that threads share. Its first exception stops it.
class shared_work {
public:
    // Returns whether to go on.
    bool run(std::uint64_t first, std::uint64_t end) noexcept {
        if (has_thrown_.load(std::memory_order_relaxed)) return false;
        try {
            call_(*this, first, end);
            return true;
        } catch (...) {
            if (!has_thrown_.exchange(true)) thrown_ = std::current_exception();
            return false;
        }
    }

    void rethrow() const {
        if (thrown_) std::rethrow_exception(thrown_);
    }

protected:
    using call = void (*)(const shared_work&, std::uint64_t first, std::uint64_t end);

    explicit shared_work(call each) : call_(each) {}

private:
    call call_;
    std::atomic<bool> has_thrown_{false};
    std::exception_ptr thrown_;
};

// All that a thread reads before it starts, in cache lines that hold nothing else. The caller has just
// written it, so each pointer that a thread had to follow would cost one more trip between cores.
template <class Work>
class alignas(std::max<std::size_t>(128, alignof(Work))) packed_work : public shared_work {
public:
    explicit packed_work(const Work& work) : shared_work(call_own), work_(work) {}

private:
    static void call_own(const shared_work& self, std::uint64_t first, std::uint64_t end) {
        static_cast<const packed_work&>(self).work_(first, end);
    }

    Work work_;
};

// The two kinds have different names, so that files with and without OpenMP can link together.
#ifdef _OPENMP
inline namespace with_openmp {

inline int team_size() {
    std::int32_t threads = 0;
    check(gridstride_cpu_threads(&threads));
    return threads > 0 ? threads : omp_get_max_threads();
}

inline std::string threads_name() { return std::to_string(team_size()) + " OpenMP threads"; }

// Pieces have `len` units, and the first `longer` of them have one more.
inline void run_piece(shared_work& work, std::uint64_t piece, std::uint64_t len, std::uint64_t longer) {
    const std::uint64_t first = piece * len + std::min(piece, longer);
    work.run(first, first + len + (piece < longer ? 1 : 0));
}

// A thread takes the same part as in a plain `omp for`, so it finds its data in its own cache and
// NUMA node. `schedule(runtime)` alone would not do: GCC's default for it is dynamic.
inline void share(std::uint64_t units, shared_work& work, std::uint64_t& /*history*/) {
    static const bool has_schedule = std::getenv("OMP_SCHEDULE") != nullptr;
    // A thread looks for another's exception between pieces.
    constexpr std::uint64_t most_piece_units = 1 << 16, scheduled_pieces = 64;
    const int threads = team_size();
    const auto team = static_cast<std::uint64_t>(threads);
    const std::uint64_t each = has_schedule ? scheduled_pieces : 1 + units / team / most_piece_units;
    const std::uint64_t pieces = std::min(units, team * each), len = units / pieces, longer = units % pieces;
    if (has_schedule) {  // NOLINT(bugprone-branch-clone): the directives differ.
#pragma omp parallel for schedule(runtime) num_threads(threads) firstprivate(len, longer)
        for (std::uint64_t piece = 0; piece < pieces; piece++) run_piece(work, piece, len, longer);
    } else {
#pragma omp parallel for schedule(static) num_threads(threads) firstprivate(len, longer)
        for (std::uint64_t piece = 0; piece < pieces; piece++) run_piece(work, piece, len, longer);
    }
    work.rethrow();
}

}  // namespace with_openmp
#else
inline namespace without_openmp {

inline std::string threads_name() { return "the CPU's threads"; }

inline void share(std::uint64_t units, shared_work& work, std::uint64_t& history) {
    const auto part = [](void* context, std::int64_t first, std::int64_t end) noexcept {
        return static_cast<shared_work*>(context)->run(static_cast<std::uint64_t>(first),
                                                       static_cast<std::uint64_t>(end));
    };
    const auto status = gridstride_parallel_for(static_cast<std::int64_t>(units), part, &work, &history);
    work.rethrow();
    check(status);
}

}  // namespace without_openmp
#endif

// Calls `work(first, end)` on disjoint parts of at least one unit, and throws its first exception again.
// It should capture by value.
template <class Work>
void parallel_for(std::uint64_t units, const Work& work) {
    static std::uint64_t history = 0;
    packed_work<Work> shared(work);
    share(units, shared, history);
}

}  // namespace gridstride::detail
