/* Digests of device memory, so that unchanged inputs, intact guards and repeated outputs are
 * recognized without a copy to the host. One row of the grid works on each span. */
#include "device/backends.h"
#include "device/digest.h"

#include <algorithm>

namespace {

constexpr unsigned THREADS = 256;
constexpr size_t WORDS_PER_THREAD = 8, MAX_BLOCKS = 1024;

constexpr int SPANS_AT_ONCE = 64;

/* Those that are not empty, and the place of each one's sum. */
struct span_list {
    device_span spans[SPANS_AT_ONCE];
    int places[SPANS_AT_ONCE];
};

__global__ void digest_kernel(span_list list, unsigned long long *sums) {
    device_span span = list.spans[blockIdx.y];
    size_t words = digest_words(span);
    size_t stride = size_t{gridDim.x} * THREADS;
    unsigned long long sum = 0;
    for (size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x; i < words; i += stride)
        sum += digest_term(span, i);
    for (int lanes = 16; lanes > 0; lanes /= 2)
        sum += __shfl_xor_sync(~0U, sum, lanes);
    if (threadIdx.x % 32 == 0 && sum != 0)
        atomicAdd(&sums[list.places[blockIdx.y]], sum);
}

} // namespace

int device_digest_cuda(const device_span *spans, int count, uint64_t *sums, void *stream) {
    cudaError_t status = cudaSuccess;
    for (int next = 0; next < count && status == cudaSuccess;) {
        span_list list = {};
        size_t words = 0;
        int taken = 0;
        for (; next < count && taken < SPANS_AT_ONCE; next++) {
            list.spans[taken] = spans[next];
            list.places[taken] = next;
            words = std::max(words, digest_words(spans[next]));
            taken += spans[next].bytes > 0;
        }
        dim3 grid(std::min(words / (THREADS * WORDS_PER_THREAD) + 1, MAX_BLOCKS),
                  std::max(taken, 1));
        void *arguments[] = {&list, &sums};
        status = cudaLaunchKernel(reinterpret_cast<const void *>(digest_kernel), grid,
                                  dim3(THREADS), arguments, 0, static_cast<cudaStream_t>(stream));
    }
    return status;
}
