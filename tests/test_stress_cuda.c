/* The exchange between blocks, which no sanitizer sees. A workspace has two boards and a word two
 * phases, so the launches rotate over three inputs: a stale partial is then another input's. The
 * first is sparse, on which some teams find their pivot poor and sum twice. */
#include "classic/classic.h"
#include "support/host_case.h"
#include "support/runs.h"
#include "support/stress_cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MUST(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

enum { INPUTS = 3, STREAMS = 2, BUSY_CYCLES = 40000, DEADLOCK_SECONDS = 90 };

/* The pinned shape has two teams, so it takes one round or several on any GPU. The classic planner
 * takes several only on large tensors, which get a share of the launches. */
static const struct shape {
    const char *extents, *format;
    int lanes, share;
    const char *groups;
} SHAPES[] = {
    {"1x2x262144", "nchw", 0, 1, "null"},   {"1x5x131072", "nchw", 0, 1, "null"},
    {"1x32x16384", "nhwc", 4, 1, "null"},   {"3x64x8192", "nhwc", 4, 1, "null"},
    {"2x67x4001", "nhwc", 8, 1, "null"},    {"2x3x80001", "nhwc", 0, 1, "null"},
    {"1x80x5000", "nhwc", 5, 1, "null"},    {"1x53x334144", "nchw", 0, 20, "null"},
    {"30x64x10368", "nhwc", 4, 20, "null"}, {"3x80x4096", "nhwc", 10, 2, "8"},
    {"1x30x16384", "nchw", 0, 2, "3"},      {"1x70x8192", "chw32", 4, 4, "7"},
};

/* A pin that ends in "=" gets half the multiprocessors. It is left out where
 * it does not fit. */
static const struct kernel {
    const char *name;
    bool classic;
    const char *pin;
} KERNELS[] = {
    {.name = "16x2", .classic = true},
    {.name = "8x4", .classic = true},
    {.name = "tuned"},
    {.name = "a ring", .pin = "ring:threads=256:held=4:per_sm=1:parts="},
    {.name = "a relay", .pin = "ring:threads=256:held=8:per_sm=1:relay=1:parts="},
    {.name = "a ring of 8", .pin = "ring:threads=256:held=8:per_sm=1:parts="},
    {.name = "a cluster", .pin = "resident:threads=512:held=16:parts=8"},
    {.name = "a board", .pin = "resident:threads=256:held=8:cooperative=1:parts=32"},
};

/* A stream, and all that it writes. */
struct queue {
    cudaStream_t stream;
    void *workspace, *y[INPUTS];
    int *differs;
};

struct rig {
    const struct shape *shape;
    const struct kernel *kernel;
    struct host_case *cases[INPUTS];
    innorm_tensors inputs[INPUTS];
    void *judged[INPUTS];
    size_t bytes; /* of a tensor */
    classic_plan *classic;
    innorm_plan *tuned;
    struct queue queues[STREAMS];
};

struct ordeal {
    int launches, streams;
    bool busy;
};

static int multiprocessors;

static void *on_device(const void *host, size_t bytes) {
    void *data;
    MUST(cudaMalloc(&data, bytes));
    MUST(host ? cudaMemcpy(data, host, bytes, cudaMemcpyHostToDevice) : cudaMemset(data, 0, bytes));
    MUST(cudaDeviceSynchronize());
    return data;
}

static void open_inputs(struct rig *rig) {
    for (int k = 0; k < INPUTS; k++) {
        rig->cases[k] = host_case_open(
            "{'shape': '%s', 'format': '%s', 'seed': %d, 'data': '%s', 'groups': %s}",
            rig->shape->extents, rig->shape->format, k + 1, k ? "varied" : "sparse",
            rig->shape->groups);
        const struct inputs *in = &rig->cases[k]->inputs;
        size_t weights = (size_t)in->problem.c * sizeof(float);
        rig->bytes = stored_input_bytes(&in->problem);
        rig->inputs[k] = (innorm_tensors){.size = sizeof(innorm_tensors),
                                          .x = on_device(in->x, rig->bytes),
                                          .scale = on_device(in->scale, weights),
                                          .bias = on_device(in->bias, weights)};
        rig->judged[k] = on_device(NULL, rig->bytes);
    }
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        MUST(cudaStreamCreateWithFlags(&q->stream, cudaStreamNonBlocking));
        q->differs = on_device(NULL, sizeof *q->differs);
        for (int k = 0; k < INPUTS; k++)
            q->y[k] = on_device(NULL, rig->bytes);
    }
}

static void close_inputs(struct rig *rig) {
    for (int k = 0; k < INPUTS; k++) {
        const innorm_tensors *t = &rig->inputs[k];
        const void *owned[] = {t->x, t->scale, t->bias, rig->judged[k]};
        for (size_t i = 0; i < COUNT(owned); i++)
            MUST(cudaFree((void *)owned[i]));
        host_case_close(rig->cases[k]);
    }
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        MUST(cudaStreamDestroy(q->stream));
        MUST(cudaFree(q->differs));
        for (int k = 0; k < INPUTS; k++)
            MUST(cudaFree(q->y[k]));
    }
}

static void expect(const struct rig *rig, bool ok, const char *fault) {
    if (!ok)
        fail_msg("%s on %s %s: %s", rig->kernel->name, rig->shape->extents, rig->shape->format,
                 fault);
}

static bool open_plan(struct rig *rig) {
    const innorm_problem *problem = &rig->cases[0]->inputs.problem;
    const char *pin = rig->kernel->pin;
    char tuning[128] = "", parts[16] = "";
    if (pin && pin[strlen(pin) - 1] == '=')
        snprintf(parts, sizeof parts, "%d", multiprocessors / 2);
    if (pin)
        snprintf(tuning, sizeof tuning, "path=%s%s:pixel_vectors=%d", pin, parts,
                 rig->shape->lanes);
    innorm_options options = {
        .size = sizeof options, .device = INNORM_CUDA, .tuning = pin ? tuning : NULL};
    innorm_message why;
    innorm_status status =
        rig->kernel->classic ? classic_plan_create(rig->kernel->name, problem, &rig->classic, &why)
                             : innorm_plan_create(problem, &options, &rig->tuned, &why);
    if ((pin || rig->kernel->classic) && status == INNORM_UNSUPPORTED)
        return false;
    expect(rig, status == INNORM_OK, why.text);
    size_t bytes =
        rig->classic ? classic_workspace_size(rig->classic) : innorm_workspace_size(rig->tuned);
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++)
        q->workspace = bytes ? on_device(NULL, bytes) : NULL;
    return true;
}

static void close_plan(struct rig *rig) {
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++)
        MUST(cudaFree(q->workspace));
    if (rig->classic)
        classic_plan_destroy(rig->classic);
    else
        innorm_plan_destroy(rig->tuned);
    rig->classic = NULL;
    rig->tuned = NULL;
}

static void launch(const struct rig *rig, const struct queue *q, int input, void *y) {
    innorm_tensors tensors = rig->inputs[input];
    tensors.y = y;
    tensors.workspace = q->workspace;
    innorm_message why;
    innorm_status status = rig->classic ? classic_run(rig->classic, &tensors, q->stream, &why)
                                        : innorm_run(rig->tuned, &tensors, q->stream, &why);
    expect(rig, status == INNORM_OK, why.text);
}

static void judge_first_outputs(const struct rig *rig) {
    for (int k = 0; k < INPUTS; k++) {
        launch(rig, rig->queues, k, rig->judged[k]);
        MUST(cudaDeviceSynchronize());
        MUST(cudaMemcpy(rig->cases[k]->y, rig->judged[k], rig->bytes, cudaMemcpyDeviceToHost));
        struct verdict verdict = host_case_judge(rig->cases[k]);
        expect(rig, verdict.ok, verdict.reason);
    }
}

/* The launches go back to back, and each stream begins with another input. */
static void enqueue_rotation(const struct rig *rig, int streams) {
    for (int k = 0; k < INPUTS; k++)
        for (int s = 0; s < streams; s++)
            launch(rig, &rig->queues[s], (k + s) % INPUTS, rig->queues[s].y[(k + s) % INPUTS]);
    for (const struct queue *q = rig->queues; q < rig->queues + streams; q++)
        for (int k = 0; k < INPUTS; k++)
            MUST(stress_compare(q->y[k], rig->judged[k], rig->bytes, q->differs, q->stream));
}

static void endure(const struct rig *rig, const struct ordeal *ordeal) {
    for (int done = 0; done < ordeal->launches / rig->shape->share; done += INPUTS) {
        if (ordeal->busy)
            MUST(stress_occupy(1 + done * 7 % (2 * multiprocessors), BUSY_CYCLES,
                               rig->queues[1].stream));
        enqueue_rotation(rig, ordeal->streams);
    }
    MUST(cudaDeviceSynchronize());
    for (const struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        int differs;
        MUST(cudaMemcpy(&differs, q->differs, sizeof differs, cudaMemcpyDeviceToHost));
        expect(rig, !differs, "an output differs from the first for that input");
    }
}

static void endure_shapes(const struct ordeal *ordeal, size_t shapes) {
    skip_without_gpu();
    alarm(DEADLOCK_SECONDS);
    int runs[COUNT(KERNELS)] = {0};
    MUST(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    for (const struct shape *shape = SHAPES; shape < SHAPES + shapes; shape++) {
        struct rig rig = {.shape = shape};
        open_inputs(&rig);
        for (rig.kernel = KERNELS; rig.kernel < KERNELS + COUNT(KERNELS); rig.kernel++) {
            if (!open_plan(&rig))
                continue;
            runs[rig.kernel - KERNELS]++;
            judge_first_outputs(&rig);
            endure(&rig, ordeal);
            close_plan(&rig);
        }
        close_inputs(&rig);
    }
    int clusters;
    MUST(cudaDeviceGetAttribute(&clusters, cudaDevAttrClusterLaunch, 0));
    for (size_t k = 0; clusters && k < COUNT(KERNELS); k++)
        assert_true(runs[k] > 0);
}

static void one_workspace_serves_ten_thousand_launches(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 10000, .streams = 1}, COUNT(SHAPES));
}

static void a_busy_neighbour_changes_nothing(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 1500, .streams = 1, .busy = true}, COUNT(SHAPES));
}

static void two_streams_share_a_plan(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 600, .streams = 2}, COUNT(SHAPES));
}

/* Loading kernels, and other processes, move the free memory too: one steady attempt is enough. */
static void no_device_memory_leaks(void **state) {
    (void)state;
    enum { ATTEMPTS = 4, SMALL_SHAPES = 4 };
    skip_without_gpu();
    size_t before = 1, after = 0, total = 0;
    for (int attempt = 0; attempt < ATTEMPTS && after < before; attempt++) {
        MUST(cudaMemGetInfo(&before, &total));
        endure_shapes(&(struct ordeal){.launches = 90, .streams = 2}, SMALL_SHAPES);
        MUST(cudaMemGetInfo(&after, &total));
    }
    assert_in_range(after, before, total);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_workspace_serves_ten_thousand_launches),
        cmocka_unit_test(a_busy_neighbour_changes_nothing),
        cmocka_unit_test(two_streams_share_a_plan),
        cmocka_unit_test(no_device_memory_leaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
