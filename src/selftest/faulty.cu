#include "problem.h"
#include "selftest/faulty_family.h"

namespace {

constexpr int kThreads = 32;

__global__ void faulty_kernel(faulty_call call) {
    int64_t instance = int64_t{blockIdx.x} * kThreads + threadIdx.x;
    if (instance < call.problem.n * call.problem.c)
        faulty_run(&call, instance);
}

} // namespace

innorm_status faulty_launch(const faulty_call *call, void *stream, innorm_message *why) {
    auto blocks =
        static_cast<unsigned>(innorm_ceil_div(call->problem.n * call->problem.c, kThreads));
    faulty_call argument = *call;
    void *arguments[] = {&argument};
    cudaError_t error =
        cudaLaunchKernel(reinterpret_cast<const void *>(faulty_kernel), dim3(blocks),
                         dim3(kThreads), arguments, 0, static_cast<cudaStream_t>(stream));
    if (error != cudaSuccess)
        return innorm_fail(why, INNORM_DEVICE_ERROR, "%s", cudaGetErrorString(error));
    return INNORM_OK;
}

void faulty_fetch(void *to, const void *from_gpu, size_t bytes) {
    cudaMemcpy(to, from_gpu, bytes, cudaMemcpyDeviceToHost); /* a failure leaves it wrong */
}
