/* Times launch shapes of the tuned kernels on the cases of some configs, for fit.c. It checks no
 * output, which makes it many times quicker than `tune`. measurements.h has the form of what it
 * prints.
 *
 * Usage: measure MOST CONFIG...     MOST is the number of shapes for each case and path */
#include "backward/calls.h"
#include "config/config.h"
#include "op/inputs.h"
#include "providers/copy/copy.h"
#include "tensor/dtype.h"
#include "tuned/device.h"
#include "tuned/plan/candidates.h"
#include "tuned/plan/cost.h"
#include "tuned/plan/shape.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>

enum { MOST_SHAPES = 4096, REPLAYS = 2, FEWEST_LAUNCHES = 3, MOST_LAUNCHES = 400 };
/* A few shapes of a path that is rated that many times the best keep it so, and more take long. */
enum { HOPELESS = 3, MOST_HOPELESS = 2 };
enum { ROTATION_BYTES = 256 << 20, WORKSPACE_BYTES = 64 << 20, PATTERN = 1 << 20 };

struct shape {
    union {
        struct tuned_launch forward;
        struct backward_launch backward;
    };
    double cost;
};

static struct {
    cudaStream_t stream;
    cudaEvent_t start, stop;
    char *workspace, *tensors;
    float *weights;
    size_t pitch; /* from one tensor to the next; a set is x, the residual or dy, and y or dx */
    int sets;
    const struct bench_case *of;
    struct tuned_task task;
    struct backward_calls calls;
    struct shape shapes[MOST_SHAPES];
    int shape_count;
    char timed[160]; /* the shape, or "copy" */
} rig;

static void need(bool ok, const char *what) {
    if (!ok) {
        if (rig.of)
            fprintf(stderr, "measure: %s, %s: %s\n", rig.of->id, rig.timed, what);
        else
            fprintf(stderr, "measure: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

static void must(cudaError_t status) {
    need(status == cudaSuccess, cudaGetErrorString(status));
}

static innorm_tensors tensors_of(int set) {
    const innorm_problem *p = &rig.of->problem;
    char *first = rig.tensors + 3 * rig.pitch * set;
    const float *given = rig.of->stats == STATS_GIVEN ? rig.weights : NULL;
    if (rig.of->pass == PASS_BACKWARD)
        return (innorm_tensors){
            .x = first,
            .dy = first + rig.pitch,
            .dx = first + 2 * rig.pitch,
            .scale = rig.weights,
            .bias = rig.weights,
            .pre_bias = rig.of->pre_bias ? rig.weights : NULL,
            .mean = rig.weights,
            .rstd = rig.weights,
            .dscale = rig.weights + p->n * p->c,
            .dbias = rig.weights + 2 * p->n * p->c,
            .workspace = rig.workspace,
        };
    return (innorm_tensors){
        .x = first + rig.of->offset * innorm_dtype_bytes(p->dtype),
        .residual = rig.of->residual ? first + rig.pitch : NULL,
        .y = first + 2 * rig.pitch + rig.of->offset * innorm_dtype_bytes(p->output_dtype),
        .scale = rig.weights,
        .bias = rig.weights,
        .pre_bias = rig.of->pre_bias ? rig.weights : NULL,
        .given_mean = given,
        .given_variance = given,
    };
}

/* Bell-shaped values, so that pivots are as good as in real data. */
static void fill_tensors(void) {
    static float pattern[PATTERN];
    innorm_dtype dtype = rig.of->problem.dtype;
    size_t bytes = 3 * rig.pitch * rig.sets,
           filled = (size_t)(PATTERN - 3) * innorm_dtype_bytes(dtype);
    static innorm_dtype held = -1;
    for (int i = 0; held != dtype && i < PATTERN; i++)
        dtype_store(dtype, pattern, i, 30 * (drand48() + drand48() + drand48() + drand48()));
    held = dtype;
    must(cudaMalloc((void **)&rig.tensors, bytes + filled));
    must(cudaMemcpy(rig.tensors, pattern, filled, cudaMemcpyDefault));
    for (; filled < bytes; filled *= 2)
        must(cudaMemcpy(rig.tensors + filled, rig.tensors,
                        2 * filled < bytes ? filled : bytes - filled, cudaMemcpyDefault));
}

static innorm_status launch_copy(const struct copy_method *copy, int set, innorm_message *why) {
    const innorm_problem *p = &rig.of->problem;
    char *first = rig.tensors + 3 * rig.pitch * set;
    size_t moved = stored_input_bytes(p) * (1 + rig.of->residual) + stored_output_bytes(p);
    struct copy_call call = {first + 3 * rig.pitch / 2, first, moved / 2, 0, rig.stream, NULL, 0};
    if (copy->sources == 2)
        call =
            (struct copy_call){first + 2 * rig.pitch, first, stored_input_bytes(p), 0, rig.stream,
                               first + rig.pitch,     0};
    return copy->run(&call, why);
}

static innorm_status launch_timed(const struct shape *shape, int set, innorm_message *why) {
    innorm_tensors t = tensors_of(set);
    if (rig.of->pass == PASS_FORWARD)
        return launch_run(shape->forward, &rig.of->problem, &t, rig.workspace, rig.stream, why);
    rig.calls.of[BACKWARD_PLAIN].launch = shape->backward;
    return backward_run(&rig.calls, &t, rig.stream, why);
}

static size_t workspace_of(const struct shape *shape) {
    return rig.of->pass == PASS_FORWARD
               ? shape->forward.workspace_bytes
               : rig.calls.of[BACKWARD_PLAIN].board_offset + shape->backward.board_bytes;
}

/* Of one launch, or of a copy of as many bytes if that is NULL. As in the tool, an untimed replay
 * keeps the GPU busy while the host queues the timed one. */
static double time_of(const struct shape *shape, const struct copy_method *copy) {
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    innorm_message why;
    must(cudaStreamBeginCapture(rig.stream, cudaStreamCaptureModeThreadLocal));
    for (int set = 0; set < rig.sets; set++)
        need((shape ? launch_timed(shape, set, &why) : launch_copy(copy, set, &why)) == INNORM_OK,
             why.text);
    must(cudaStreamEndCapture(rig.stream, &graph));
    must(cudaGraphInstantiateWithFlags(&replay, graph, 0));
    must(cudaGraphUpload(replay, rig.stream));
    must(cudaMemsetAsync(rig.workspace, 0, shape ? workspace_of(shape) : 0, rig.stream));
    float least_ms = INFINITY, ms;
    for (int i = 0; i < REPLAYS; i++) {
        must(cudaGraphLaunch(replay, rig.stream));
        must(cudaEventRecord(rig.start, rig.stream));
        must(cudaGraphLaunch(replay, rig.stream));
        must(cudaEventRecord(rig.stop, rig.stream));
        must(cudaEventSynchronize(rig.stop));
        must(cudaEventElapsedTime(&ms, rig.start, rig.stop));
        least_ms = fminf(least_ms, ms);
    }
    must(cudaGraphExecDestroy(replay));
    must(cudaGraphDestroy(graph));
    return 1e3 * least_ms / rig.sets;
}

static void collect(struct shape shape) {
    if (rig.shape_count < MOST_SHAPES && workspace_of(&shape) <= WORKSPACE_BYTES)
        rig.shapes[rig.shape_count++] = shape;
}

static void collect_forward(const struct tuned_launch *launch, void *context) {
    (void)context;
    collect((struct shape){.forward = *launch, .cost = launch_cost(&rig.task, launch)});
}

static void collect_backward(const struct backward_launch *launch, void *context) {
    (void)context;
    collect((struct shape){.backward = *launch, .cost = backward_cost(&rig.calls.task, launch)});
}

static int by_cost(const void *a, const void *b) {
    double gap = ((const struct shape *)a)->cost - ((const struct shape *)b)->cost;
    return (gap > 0) - (gap < 0);
}

static void print_time(const struct shape *s, struct launch_shape spelt, int blocks_per_sm,
                       long capacity) {
    shape_format(&spelt, rig.timed, sizeof rig.timed);
    printf("%s %d %ld %.2f\n", rig.timed, blocks_per_sm, capacity, time_of(s, NULL));
}

/* Lone blocks, clusters and boards each count as a path, for words and the backward pass.
 * Runs, flat blocks and wide ones share out that path's shapes. */
static int team_of(const struct gpu_grid *grid) {
    return grid->clustered + 2 * grid->cooperative;
}

static void measure_forward(long most) {
    innorm_message why;
    long taken[PATH_COUNT][3][WORDS_LAYOUTS] = {0};
    candidates_visit(&rig.task, collect_forward, NULL);
    qsort(rig.shapes, (size_t)rig.shape_count, sizeof *rig.shapes, by_cost);
    for (struct shape *s = rig.shapes; s < rig.shapes + rig.shape_count; s++) {
        int registers;
        bool is_hopeless = s->cost > HOPELESS * rig.shapes->cost;
        struct kernel_key key = s->forward.key;
        bool words = key.path == PATH_WORDS;
        if (taken[key.path][words ? team_of(&s->forward.grid) : 0][key.layout]++ >=
            (is_hopeless ? MOST_HOPELESS
             : words     ? (most + 2) / 3
                         : most))
            continue;
        need(launch_load(&rig.task, &s->forward, &registers, &why) == INNORM_OK, why.text);
        print_time(s, s->forward.shape, s->forward.blocks_per_sm, s->forward.capacity);
    }
}

static void measure_backward(long most) {
    innorm_message why;
    long taken[3] = {0};
    need(backward_plan(&rig.calls, &rig.of->problem, tuned_backward_kernels(), NULL, NULL, &why) ==
             INNORM_OK,
         why.text);
    backward_candidates(&rig.calls.task, collect_backward, NULL);
    qsort(rig.shapes, (size_t)rig.shape_count, sizeof *rig.shapes, by_cost);
    for (const struct shape *s = rig.shapes; s < rig.shapes + rig.shape_count; s++) {
        const struct backward_launch *launch = &s->backward;
        if (taken[team_of(&launch->grid)]++ < most)
            print_time(s, shape_of_backward(launch->shape), launch->blocks_per_sm,
                       launch->capacity);
    }
}

static void measure_case(const struct bench_case *c, long most) {
    const innorm_problem *p = &c->problem;
    innorm_message why;
    size_t in = stored_input_bytes(p), out = stored_output_bytes(p);
    bool backward = c->pass == PASS_BACKWARD;
    need(innorm_post_op_count(p) == 0 && !(backward && (c->residual || c->offset)),
         "it takes no post-ops, and in the backward pass no residual or offset");
    rig.of = c;
    snprintf(rig.timed, sizeof rig.timed, "copy");
    rig.pitch = ((in > out ? in : out) + 4 * c->offset + 4095) / 4096 * 4096;
    rig.sets = (int)innorm_min(
        innorm_max(ROTATION_BYTES / (int64_t)(in * (1 + backward) + out), FEWEST_LAUNCHES),
        MOST_LAUNCHES);
    fill_tensors();
    must(cudaMalloc((void **)&rig.weights, 3 * sizeof(float) * p->n * p->c));
    must(cudaMemset(rig.weights, 0x3f, sizeof(float) * p->n * p->c));
    need(task_open(&rig.task, p, &why) == INNORM_OK, why.text);
    innorm_tensors first = tensors_of(0);
    enum alignment alignment = alignment_of(p, &first);
    task_prepare(&rig.task, alignment, c->residual);
    const struct gpu_properties *gpu = &rig.task.gpu;
    if (rig.shape_count == 0)
        printf("gpu %d %d %d %d %d %d\n", gpu->multiprocessors, gpu->shared_per_multiprocessor,
               gpu->shared_per_block, gpu->shared_reserved_per_block, gpu->l2_bytes,
               gpu->largest_cluster);
    double copy_us = INFINITY;
    for (const struct copy_method *copy = copy_methods_cuda; copy->name; copy++)
        copy_us = copy->sources == 1 + backward ? fmin(copy_us, time_of(NULL, copy)) : copy_us;
    printf("case %s %lld %lld %lld %d %d %d %d %d %d %.2f %lld %d\n", c->id, (long long)p->n,
           (long long)p->c, (long long)p->spatial, p->dtype, p->output_dtype, p->format,
           p->activation, alignment, c->residual, copy_us, (long long)p->groups, (int)p->flags);
    rig.shape_count = 0;
    (backward ? measure_backward : measure_forward)(most);
    fflush(stdout);
    must(cudaFree(rig.tensors));
    must(cudaFree(rig.weights));
    rig.of = NULL;
}

int main(int argc, char **argv) {
    long most = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
    need(most > 0, "usage: measure MOST CONFIG...");
    must(cudaStreamCreate(&rig.stream));
    must(cudaEventCreate(&rig.start));
    must(cudaEventCreate(&rig.stop));
    must(cudaMalloc((void **)&rig.workspace, WORKSPACE_BYTES));
    for (int i = 2; i < argc; i++) {
        struct config config;
        struct error err;
        need(config_load(&config, argv[i], NULL, &err), err.text);
        for (size_t c = 0; c < config.case_count; c++)
            measure_case(&config.cases[c], most);
        config_free(&config);
    }
    return 0;
}
