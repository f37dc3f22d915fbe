// What the host does for a GPU's loops, on a fake driver and runtime. Its argument names one case.
//
// No GPU code runs here, so this shows only what is launched, with which memory, and what is refused.
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <test_kernels.hpp>

#include "../check.hpp"

extern "C" {
long fake_count(const char* what);
extern void (*fake_on_launch)(const char* function, unsigned grid, unsigned block, void** parameters);
extern char fake_ranges[];
extern long fake_lookups;
int cuDevicePrimaryCtxReset_v2(int gpu);
}

using gridstride::launch_auto;
namespace detail = gridstride::detail;

struct scaler {
    float* x;

    void through_this() {
        launch_auto(4, [this] GRIDSTRIDE_LOOP(int i) { x[i] *= 2; });
    }
    void through_a_copy() {
        launch_auto(
            4, GRIDSTRIDE_MEMBER_LOOP(int i) { x[i] *= 2; });
    }
};

void add_into(float* x, const gridstride::view<float, 1> more, std::uintptr_t number) {
    launch_auto("add", 4, [=] GRIDSTRIDE_LOOP(int i) { x[i] += more(i) + number; });
}

void captures() {
    gridstride::vector<float> shared(4);
    std::vector<float> host(4);
    const auto number = reinterpret_cast<std::uintptr_t>(host.data());
    REFUSED("GRIDSTRIDE_MEMBER_LOOP", scaler{shared.data()}.through_this());
    REFUSED("the loop `add`", add_into(host.data(), {shared, 4}, 0));
    REFUSED("std::vector", add_into(shared.data(), {host, 4}, 0));
    const auto one = [] GRIDSTRIDE_LOOP(int /*i*/) { return 1; };
    REFUSED("cannot reach", gridstride::reduce_auto(4, gridstride::sum<float>{}, one, host.data()));
    CHECK(fake_count("launches") == 0);

    scaler{shared.data()}.through_a_copy();
    add_into(shared.data(), {shared, 4}, number);
    add_into(nullptr, {reinterpret_cast<float*>(4096), 4}, 0);
    CHECK(fake_count("launches") == 3);
}

void pageable() {
    std::vector<float> host(4);
    add_into(host.data(), {host, 4}, 0);
    CHECK(fake_count("launches") == 1);
}

void fault() {
    gridstride::vector<float> shared(4);
    REFUSED("through `this`", scaler{shared.data()}.through_a_copy());
}

void names() {
    const auto one = [] GRIDSTRIDE_LOOP(int /*i*/) {};
    const auto other = [] GRIDSTRIDE_LOOP(int /*i*/) {};
    gridstride::buffer<float> x(4);
    launch_auto("flux/x", 1 << 24, one);
    launch_auto(kernels::double_f32(x), 4);
    CHECK(std::string(fake_ranges) == "(flux/x)(double<f32>)");

    gridstride::queue queue;
    for (int round = 0; round < 200; round++) {
        launch_auto("flux/x", 1 << 24, one, queue);
        launch_auto(1 << 24, one, queue);
        launch_auto(1 << 24, other, queue);
        queue.wait();
    }
    const std::string report = gridstride::explain("flux/x", 1 << 24, one);
    CHECK(report.find("flux/x over") == 0 && contains(report, "of 128 threads") &&
          contains(report, ", finished"));
    std::string cache;
    for (const auto& file :
         std::filesystem::recursive_directory_iterator(std::getenv("GRIDSTRIDE_CACHE_DIR"))) {
        if (file.is_regular_file())
            cache.append(std::istreambuf_iterator<char>(std::ifstream(file.path()).rdbuf()), {});
    }
    for (const char* name : {"flux/x", "host_side.cu:names#1", "host_side.cu:names#2"})
        CHECK(contains(cache, name));
}

std::set<std::string> tried;

void shapes() {
    fake_on_launch = [](const char* function, unsigned /*grid*/, unsigned /*block*/, void** parameters) {
        tried.insert(contains(function, "shaped")
                         ? std::to_string(static_cast<detail::tiling*>(parameters[2])->width)
                     : contains(function, "loop_kernelILj4") ? "unrolled"
                                                             : "scalar");
    };
    const auto body = [] GRIDSTRIDE_LOOP(int /*row*/, int /*col*/) {};
    const auto loops_for = [&](const gridstride::range& indices) {
        for (int round = 0; round < 100; round++) launch_auto(indices, body);
        return std::exchange(tried, {});
    };
    using names = std::set<std::string>;
    CHECK(loops_for({4096, 4096}) == names{"8", "32", "unrolled", "scalar"});
    CHECK(loops_for({1 << 22, 4}) == names{"unrolled", "scalar"});
    CHECK(loops_for({4096, {0, 8192, step_by(2)}}) == names{"scalar"});
}

std::uint64_t threads_launched;

__global__ void one_each(int /*len*/) {}

// Launches whose tuning has ended skip the planner, and must still follow their size, pins and context.
void repeats() {
    fake_on_launch = [](const char* /*function*/, unsigned grid, unsigned block, void** /*parameters*/) {
        threads_launched = std::uint64_t{grid} * block;
    };
    for (int round = 0; round < 100; round++) {
        for (const int n : {1 << 20, 3 << 19}) {
            launch_auto(gridstride::thread_per_item(one_each, n), n);
            CHECK(threads_launched == std::uint64_t(n));
            launch_auto(gridstride::thread_per_item(one_each, n).block(100), n);
            CHECK(threads_launched == detail::parts_of(n, 100) * 100);
        }
    }

    const auto body = [] GRIDSTRIDE_LOOP(int /*i*/) {};
    const auto lookups_for_many = [&] {
        const long lookups = fake_lookups, launches = fake_count("launches");
        for (int round = 0; round < 100; round++) launch_auto(1000, body);
        CHECK(fake_count("launches") == launches + 100);
        return fake_lookups - lookups;
    };
    CHECK(lookups_for_many() == 2);
    CHECK(lookups_for_many() == 0);
    CHECK(cuDevicePrimaryCtxReset_v2(0) == 0);
    CHECK(lookups_for_many() == 2);
}

struct element {
    const float* x;
    GRIDSTRIDE_FUNCTION float operator()(size_t i) const { return x[i]; }
};

std::set<unsigned> blocks;

// Does on the host what the kernels of a sum of `element` do, with a launch's own parameters.
void emulate(const char* function, unsigned grid, unsigned block, void** parameters) {
    const gridstride::sum<float> by;
    float lanes[32];
    float* const to = *static_cast<float**>(parameters[3]);
    if (contains(function, "strip_kernel")) {
        const auto& cut = *static_cast<detail::strips*>(parameters[2]);
        CHECK(block % 32 == 0 && std::uint64_t{grid - 1} * (block / 32) < cut.count);
        blocks.insert(block);
        for (std::uint64_t strip = 0; strip < cut.count; strip++) {
            for (unsigned lane = 0; lane < 32; lane++) {
                lanes[lane] = fold_lane(by, *static_cast<element*>(parameters[1]), cut, strip, lane);
            }
            to[strip] = detail::fold_lanes(by, lanes);
        }
        return;
    }
    const auto count = *static_cast<std::uint64_t*>(parameters[2]);
    for (unsigned group = 0; group < grid; group++) {
        for (unsigned lane = 0; lane < 32; lane++) {
            lanes[lane] =
                detail::fold_partials(by, *static_cast<float**>(parameters[1]), count, group * 1024 + lane);
        }
        to[group] = detail::fold_lanes(by, lanes);
    }
}

void reductions() {
    fake_on_launch = emulate;
    const std::vector<float> values = random_values<float>(1'100'000);
    const gridstride::vector<float> shared(values.begin(), values.end());
    gridstride::vector<float> stored(1);
    const element body{shared.data()};
    const gridstride::sum<float> by;
    const long allocations = fake_count("allocations");
    gridstride::queue queue;
    for (const size_t n : {0, 1, 32, 33, 32'769, 1'100'000}) {
        const float expected = detail::reduce_on_cpu(by, body, detail::region_of(n));
        stored[0] = -1;
        gridstride::reduce_auto(n, by, body, stored.data(), queue);
        queue.wait();
        CHECK(stored[0] == expected && gridstride::reduce_auto(n, by, body) == expected);
    }
    for (int round = 0; round < 30; round++) (void)gridstride::reduce_auto(32'769, by, body);
    // Returned results share one workspace, which is kept, and need no copy.
    CHECK(blocks.size() > 1 && fake_count("allocations") == allocations + 1);
    CHECK(fake_count("host copies") == 0);
}

void exclusive_managed() {
    gridstride::vector<float> x(1 << 16), y(1 << 16);
    gridstride::buffer<float> held(x.size());
    gridstride::queue queue;
    launch_auto(kernels::double_f32(held), x.size());
    const long copies = fake_count("host copies");
    launch_auto(kernels::saxpy(2, x, y), x.size(), queue);
    x[5] = 7;
    held.copy_from(x);
    gridstride::span(y).copy_from(held);
    CHECK(y[5] == 7 && fake_count("host copies") == copies);
    REFUSED("overlaps", launch_auto(kernels::saxpy(2, x, x), x.size()));
}

void reset() {
    gridstride::buffer<float> x(4);
    launch_auto(kernels::double_f32(x), 4);
    CHECK(cudaSetDevice(0) == cudaSuccess && cuDevicePrimaryCtxReset_v2(0) == 0);
    REFUSED("cudaDeviceReset", detail::check(gridstride_stream_synchronize(nullptr)));
    REFUSED("cudaDeviceReset", launch_auto(kernels::double_f32(x), 4));
    REFUSED("cudaDeviceReset", x.to_vector());
    REFUSED("cudaDeviceReset", gridstride::buffer<float>(4));
    REFUSED("cudaDeviceReset", gridstride::synchronize());
}

int main(int argc, char** argv) {
    const std::map<std::string, void (*)()> cases{
        {"captures", captures}, {"shapes", shapes},         {"pageable", pageable},
        {"fault", fault},       {"names", names},           {"repeats", repeats},
        {"reset", reset},       {"reductions", reductions}, {"exclusive_managed", exclusive_managed}};
    if (argc != 2) return 2;
    char cache[] = "cache-XXXXXX";
    setenv("GRIDSTRIDE_CACHE_DIR", std::filesystem::absolute(mkdtemp(cache)).c_str(), 1);
    cases.at(argv[1])();
    std::filesystem::remove_all(cache);
    return failures == 0 ? 0 : 1;
}
