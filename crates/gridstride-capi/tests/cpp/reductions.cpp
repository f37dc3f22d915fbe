// Wrapped reductions, under any compiler and on any device.
#include <algorithm>
#include <cmath>

#include "check.hpp"

using gridstride::reduce_auto;
using gridstride::several;
using gridstride::sum;

// The documented order, written without the library: groups of `width` values become one each.
std::vector<float> fold_groups(const std::vector<float>& values, size_t width) {
    std::vector<float> results;
    for (size_t first = 0; first < values.size(); first += width) {
        float lanes[32] = {};
        for (size_t at = first; at < std::min(first + width, values.size()); at++)
            lanes[at % 32] += values[at];
        for (int distance = 16; distance > 0; distance /= 2) {
            for (int lane = 0; lane < distance; lane++) lanes[lane] += lanes[lane + distance];
        }
        results.push_back(lanes[0]);
    }
    return results;
}

float sum_in_order(std::vector<float> values, size_t strip) {
    values = fold_groups(values, strip);
    while (values.size() > 1) values = fold_groups(values, 1024);
    return values[0];
}

void a_sum_has_the_same_bits_whatever_is_chosen() {
    const size_t cases[][3] = {{1, 1, 32}, {3, 11, 32}, {37, 1001, 32}, {1031, 1021, 64}, {2, 32, 32}};
    for (const auto& [rows, width, strip] : cases) {
        const size_t cols = width;
        const std::vector<float> values = random_values<float>(rows * cols);
        const gridstride::vector<float> shared(values.begin(), values.end());
        std::vector<float> thirds = values;
        for (float& value : thirds) value *= 0.3F;
        const float* x = shared.data();
        const float expected = sum_in_order(values, strip), expected_thirds = sum_in_order(thirds, strip);
        // On a GPU, these are enough for every candidate to have its turn.
        const int rounds = contains(gridstride::device_name(), "cuda") ? 100 : 1;
        for (int round = 0; round < rounds; round++) {
            CHECK(reduce_auto(rows * cols, sum<float>{}, [=] GRIDSTRIDE_LOOP(size_t i) { return x[i]; }) ==
                  expected);
            const auto third = [=] GRIDSTRIDE_LOOP(size_t row, size_t col) {
                return x[row * cols + col] * 0.3F;
            };
            CHECK(reduce_auto("thirds", {rows, cols}, sum<float>{}, third) == expected_thirds);
        }
    }
}

void extremes_skip_nan_and_take_the_first_of_equals() {
    gridstride::vector<double> values(100'000, 1);
    values[0] = values[99'999] = NAN;
    values[70'000] = values[300] = 5;
    values[40] = values[90'001] = 0.0;
    values[41] = -0.0;
    const double* x = values.data() + 100;
    const auto all = several(gridstride::minimum<double>{}, gridstride::maximum<double>{},
                             gridstride::arg_min<double>{}, gridstride::arg_max<double>{});
    const auto value = [=] GRIDSTRIDE_LOOP(int i) { return x[i]; };

    const auto [least, most, lowest, highest] = reduce_auto({{-100, 99'900}}, all, value);
    CHECK(least == 0 && std::signbit(least) && most == 5);
    CHECK(lowest.value == 0 && lowest.index == -60 && highest.value == 5 && highest.index == 200);
    CHECK(reduce_auto({{69'903, 0, step_by(-3)}}, all, value).get<3>().index == 69'900);

    for (const int count : {0, 1}) {
        const auto none = reduce_auto({{-100, -100 + count}}, all, value);
        CHECK(none.get<0>() == INFINITY && none.get<1>() == -INFINITY);
        CHECK(none.get<2>().index == gridstride::indexed<double>::nowhere);
    }
}

struct box {
    short least, most;
    bool has_odd;
};

struct enclose {
    [[nodiscard]] GRIDSTRIDE_FUNCTION box identity() const { return {32767, -32768, false}; }
    GRIDSTRIDE_FUNCTION box operator()(box a, box b) const {
        return {a.least < b.least ? a.least : b.least, a.most > b.most ? a.most : b.most,
                a.has_odd || b.has_odd};
    }
};

void several_at_once_and_the_users_own() {
    const unsigned modulus = 1'000'003;
    const gridstride::reducer product(
        std::uint64_t{1}, [=] GRIDSTRIDE_LOOP(std::uint64_t a, std::uint64_t b) { return a * b % modulus; });
    const auto each = [] GRIDSTRIDE_LOOP(int row, int col) {
        const auto at = static_cast<short>(row * col);
        return several(INT32_MAX, col + 100, box{at, at, at % 2 != 0}, -row * col);
    };
    const auto [wrapped, factorials, bounds, peak] =
        reduce_auto({{-4, 5, step_by(2)}, {-50, 60}},
                    several(sum<int>{}, product, enclose{}, gridstride::arg_max<int>{}), each);
    std::uint64_t expected = 1;
    for (int item = 0; item < 550; item++) expected = expected * (item % 110 + 50) % modulus;
    CHECK(wrapped == -550 && factorials == expected);
    CHECK(bounds.least == -236 && bounds.most == 236 && !bounds.has_odd);
    CHECK(peak.value == 236 && peak.index == 109);
}

void a_result_stays_where_loops_run() {
    gridstride::vector<long> results(3, -1);
    long* at = results.data();
    const auto index = [] GRIDSTRIDE_LOOP(long i) { return i; };
    gridstride::queue queue;
    reduce_auto(100'000, sum<long>{}, index, at, queue);
    reduce_auto("none", 0, sum<long>{}, index, at + 1, queue);
    gridstride::launch_auto(
        1, [=] GRIDSTRIDE_LOOP(int /*i*/) { at[2] = at[0] + at[1] + 1; }, queue);
    queue.wait();
    CHECK(results[0] == 4'999'950'000 && results[1] == 0 && results[2] == 4'999'950'001);
    CHECK(reduce_auto(10, sum<long>{}, index, queue) == 45);
    CHECK(gridstride::explain("indices", 10, sum<long>{}, index).find("indices") == 0);
    REFUSED("is null", reduce_auto(10, sum<long>{}, index, static_cast<long*>(nullptr)));
}

#ifndef __CUDACC__
// Runs the lanes that a GPU runs. The strips are made long, as those of a huge range are.
void the_gpus_lanes_fold_in_the_same_order() {
    namespace detail = gridstride::detail;
    for (const int cols : {1, 31, 257, 5000}) {
        for (const int step : {1, -2}) {
            const std::vector<float> values = random_values<float>(size_t{6} * cols);
            const auto body = [&](int a, int b, int c) {
                return values.at(((a + 1) * 3 + b) * cols + (c + 7) / step);
            };
            detail::strips cut(detail::region_of({{-1, 1}, 3, {-7, -7 + cols * step, step_by(step)}}));
            cut.len = 1024;
            std::vector<float> partials(detail::parts_of(cut.items, cut.len));
            for (size_t strip = 0; strip < partials.size(); strip++) {
                float lanes[32];
                for (unsigned lane = 0; lane < 32; lane++)
                    lanes[lane] = fold_lane(sum<float>{}, body, cut, strip, lane);
                partials[strip] = detail::fold_lanes(sum<float>{}, lanes);
            }
            CHECK(partials == fold_groups(values, 1024));
            std::vector<float> on_cpu(partials.size());
            detail::fold_strips(sum<float>{}, body, cut, 0, on_cpu.size(), on_cpu.data());
            CHECK(on_cpu == partials);
        }
    }
}
#endif

int main() {
    a_sum_has_the_same_bits_whatever_is_chosen();
    extremes_skip_nan_and_take_the_first_of_equals();
    several_at_once_and_the_users_own();
    a_result_stays_where_loops_run();
#ifndef __CUDACC__
    the_gpus_lanes_fold_in_the_same_order();
#endif
    return verdict();
}
