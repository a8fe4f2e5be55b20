// Just enough of CUDA to run the kernels' own source on the host, one block after the other.
// Each thread is a fiber that runs until its next barrier, so a missing barrier shows on every run.
#include <ucontext.h>

#include <cmath>
#include <functional>
#include <utility>

using std::copysign, std::exp, std::expm1, std::fabs, std::fmax, std::fmin, std::isinf, std::isnan,
    std::log, std::log1p, std::pow, std::sqrt, std::tanh;

#define __device__
#define __global__
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static
#define __expf std::exp
#define __logf std::log
#define CHECK(condition) if (!(condition)) host::fail(host::OUT_OF_BOUNDS)

static struct { unsigned x; } threadIdx, blockIdx;

namespace host {

enum Status { FINE, OUT_OF_BOUNDS, SPLIT_AT_A_BARRIER, WRONG_ARGUMENTS };
constexpr unsigned MOST = 256;

static Status status;
static unsigned finished;
static ucontext_t scheduler, fibers[MOST];
static char stacks[MOST][1 << 16];
static std::function<void()> body;

static void fail(Status why) {
    status = why;
    setcontext(&scheduler);
}

static void run_block(unsigned threads, bool backwards) {
    for (unsigned t = 0; t < threads; t++) {
        getcontext(&fibers[t]);
        fibers[t].uc_stack = {stacks[t], 0, sizeof stacks[t]};
        fibers[t].uc_link = &scheduler;
        makecontext(&fibers[t], [] { body(), finished++; }, 0);
    }
    for (finished = 0; !finished && !status;) {
        for (unsigned t = 0; t < threads && !status; t++) {
            threadIdx.x = backwards ? threads - 1 - t : t;
            swapcontext(&scheduler, &fibers[threadIdx.x]);
        }
    }
    if (!status && finished < threads) status = SPLIT_AT_A_BARRIER;
}

// As cuLaunchKernel, but it knows the size of each argument too.
template <class... Arguments>
int launch(void (*kernel)(Arguments...), unsigned blocks, unsigned threads, int count,
           void** values, long long* sizes) {
    status = FINE;
    [&]<std::size_t... i>(std::index_sequence<i...>) {
        if (count != sizeof...(i) || ((sizes[i] != sizeof(Arguments)) || ...) || threads > MOST) {
            status = WRONG_ARGUMENTS;
        }
        body = [=] { kernel(*static_cast<Arguments*>(values[i])...); };
    }(std::index_sequence_for<Arguments...>{});
    for (blockIdx.x = 0; blockIdx.x < blocks && !status; blockIdx.x++) {
        run_block(threads, blockIdx.x % 2);
    }
    return status;
}

}  // namespace host

static void __syncthreads() { swapcontext(&host::fibers[threadIdx.x], &host::scheduler); }

#define LAUNCHER(kernel)                                                                      \
    extern "C" int launch_##kernel(unsigned blocks, unsigned threads, int count, void** values, \
                                   long long* sizes) {                                        \
        return host::launch(kernel, blocks, threads, count, values, sizes);                   \
    }
