/* An elementwise pass moves one vector a thread, 16 bytes on its wider side, as the copy kernel
 * does. Its arithmetic is the epilogue of this project's own kernels. */
#include "cuda/epilogue.cuh"
#include "cuda/runtime.h"
#include "providers/cudnn/passes.h"

#include <algorithm>

namespace {

constexpr unsigned THREADS = 256;

struct elementwise_pass {
    operation op;
    int64_t count;
};

__device__ int64_t thread_index() {
    return int64_t{blockIdx.x} * THREADS + threadIdx.x;
}

template <class Pass>
innorm_status launch(void (*kernel)(Pass), Pass pass, int64_t threads, void *stream,
                     innorm_message *why) {
    gpu_grid grid = {};
    grid.kernel = reinterpret_cast<const void *>(kernel);
    grid.blocks = innorm_ceil_div(threads, THREADS);
    grid.threads = THREADS;
    return gpu_launch(&grid, &pass, stream, why);
}

template <class In, class Residual, class Out, int V>
__device__ __forceinline__ void map_vector(const operation &op, int64_t at) {
    Packed<In, V> in = load_packed<V>(static_cast<const In *>(op.x) + at);
    float y[V];
#pragma unroll
    for (int j = 0; j < V; j++)
        y[j] = element(in, j, op.signed_input) * (sizeof(In) == 1 ? op.input_scale : 1.0f);
    if (op.residual)
        add_residual(op, load_packed<V>(static_cast<const Residual *>(op.residual) + at), y);
    store_packed(static_cast<Out *>(op.y) + at, finish<Out, true>(op, y, 0));
}

template <class In, class Residual, class Out, int V>
__global__ void __launch_bounds__(THREADS) elementwise_kernel(elementwise_pass pass) {
    int64_t at = thread_index() * V;
    if (at + V <= pass.count) {
        map_vector<In, Residual, Out, V>(pass.op, at);
        return;
    }
#pragma unroll 1
    for (; at < pass.count; at++)
        map_vector<In, Residual, Out, 1>(pass.op, at);
}

template <class T> bool holds_vectors(const void *pointer, int lanes) {
    return reinterpret_cast<uintptr_t>(pointer) % (lanes * sizeof(T)) == 0;
}

template <class In, class Residual, class Out>
innorm_status map(const operation &op, int64_t count, void *stream, innorm_message *why) {
    constexpr int V = 16 / std::max(sizeof(In), sizeof(Out));
    if (holds_vectors<In>(op.x, V) && holds_vectors<Residual>(op.residual, V) &&
        holds_vectors<Out>(op.y, V))
        return launch(elementwise_kernel<In, Residual, Out, V>, {op, count},
                      innorm_ceil_div(count, V), stream, why);
    return launch(elementwise_kernel<In, Residual, Out, 1>, {op, count}, count, stream, why);
}

using mapper = innorm_status (*)(const operation &, int64_t, void *, innorm_message *);

mapper same_type_mapper(innorm_dtype dtype) {
    if (dtype == INNORM_FP32)
        return map<float, float, float>;
    if (dtype == INNORM_FP16)
        return map<__half, __half, __half>;
    return map<__nv_bfloat16, __nv_bfloat16, __nv_bfloat16>;
}

mapper finishing_mapper(const innorm_problem *problem) {
    bool to_bytes = innorm_is_8bit(problem->output_dtype);
    if (innorm_is_8bit(problem->dtype))
        return to_bytes ? map<float, uint8_t, uint8_t> : map<float, uint8_t, __half>;
    return to_bytes ? map<__half, __half, uint8_t> : same_type_mapper(problem->dtype);
}

__global__ void spread_kernel(spread_pass pass) {
    int64_t i = thread_index(), c = i % pass.run.padded;
    if (i >= pass.run.count)
        return;
    bool real = c < pass.run.c;
    int64_t weight = pass.own ? i / pass.run.padded * pass.run.c + c : c;
    pass.scales[i] = real && pass.scale ? pass.scale[weight] : real;
    pass.biases[i] = real && pass.bias ? pass.bias[weight] : 0;
}

__global__ void gather_kernel(gather_pass pass) {
    int64_t i = thread_index(), c = i % pass.run.padded;
    if (i >= pass.run.count || c >= pass.run.c)
        return;
    int64_t instance = i / pass.run.padded * pass.run.c + c;
    float spread = pass.spreads[i];
    if (pass.mean)
        pass.mean[instance] = pass.means[i];
    if (pass.rstd)
        pass.rstd[instance] =
            pass.to_variance == 0 ? spread : rsqrt(spread * pass.to_variance + pass.epsilon);
}

__global__ void add_samples_kernel(gradients_pass pass) {
    int64_t weight = thread_index(), apart = pass.weights / pass.run.c * pass.run.padded;
    if (weight >= pass.weights)
        return;
    double dscale = 0, dbias = 0;
#pragma unroll 16
    for (int64_t i = weight / pass.run.c * pass.run.padded + weight % pass.run.c;
         i < pass.run.count; i += apart) {
        dscale += pass.dscales[i];
        dbias += pass.dbiases[i];
    }
    if (pass.dscale)
        pass.dscale[weight] = dscale;
    if (pass.dbias)
        pass.dbias[weight] = dbias;
}

} // namespace

innorm_status pass_stage(const innorm_problem *problem, const void *x, void *staged, void *stream,
                         innorm_message *why) {
    operation op = operation_of(problem);
    op.activation = ACTIVATION_NONE;
    op.x = x;
    op.y = staged;
    mapper run = innorm_is_8bit(problem->dtype) ? map<uint8_t, uint8_t, float>
                                                : same_type_mapper(problem->dtype);
    return run(op, innorm_stored_elements(problem), stream, why);
}

innorm_status pass_finish(const innorm_problem *problem, const void *normalized,
                          const void *residual, void *y, void *stream, innorm_message *why) {
    operation op = operation_of(problem);
    op.x = normalized;
    op.residual = residual;
    op.y = y;
    return finishing_mapper(problem)(op, innorm_stored_elements(problem), stream, why);
}

innorm_status pass_spread(spread_pass pass, void *stream, innorm_message *why) {
    return launch(spread_kernel, pass, pass.run.count, stream, why);
}

innorm_status pass_gather(gather_pass pass, void *stream, innorm_message *why) {
    return launch(gather_kernel, pass, pass.run.count, stream, why);
}

innorm_status pass_add_samples(gradients_pass pass, void *stream, innorm_message *why) {
    return launch(add_samples_kernel, pass, pass.weights, stream, why);
}
